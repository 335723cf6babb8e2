# Bilinear sampling along straight rays: views for the networks, polar views, and the rubber sheet (Yu's equation 5).

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t

from common.arithmetic cimport ceil_div, clamped
from common.arrays cimport Arrays, extent, require
from eye.geometry cimport Placement, read_placement


cdef enum:
    RAY_BLOCK = 128  # held in local arrays, which the compiler knows to overlap nothing, so that it can use vectors


cdef void sample_along(const Picture* picture, Rays rays, const float* along, Py_ssize_t rows,
                       float* out) noexcept nogil:
    """out[i, j] is the picture at start[j] + along[i] · course[j]; its edge pixels go on for ever."""
    cdef Py_ssize_t block, first, count, i, j
    cdef const uint8_t* pixels = picture.pixels
    cdef int32_t width = picture.width
    cdef int32_t last_column = picture.width - 2
    cdef int32_t last_row = picture.height - 2
    cdef int32_t column, row
    cdef float right = picture.width - 1
    cdef float bottom = picture.height - 1
    cdef float a = picture.at.axis.real
    cdef float b = picture.at.axis.imag
    cdef float origin_x = picture.at.origin.real
    cdef float origin_y = picture.at.origin.imag
    cdef float t, x, y, above, below
    cdef float x0[RAY_BLOCK]
    cdef float y0[RAY_BLOCK]
    cdef float dx[RAY_BLOCK]
    cdef float dy[RAY_BLOCK]
    cdef float across[RAY_BLOCK]
    cdef float down[RAY_BLOCK]
    cdef uint32_t corners[RAY_BLOCK]  # first an offset, then the 2×2 pixels there, the upper left in the lowest byte
    cdef const uint8_t* at
    cdef float* line
    for block in range(ceil_div(rays.count, RAY_BLOCK)):
        first = block * RAY_BLOCK
        count = min(<Py_ssize_t>RAY_BLOCK, rays.count - first)
        for j in range(count):  # the rays in pixels of the picture
            x = rays.start[first + j]
            y = rays.start[rays.count + first + j]
            x0[j] = a * x - b * y + origin_x
            y0[j] = b * x + a * y + origin_y
            x = rays.course[first + j]
            y = rays.course[rays.count + first + j]
            dx[j] = a * x - b * y
            dy[j] = b * x + a * y
        for i in range(rows):
            t = along[i]
            line = out + i * rays.count + first
            # Three loops, so that the first and the last use vectors: locate, fetch, interpolate.
            for j in range(count):
                x = clamped(x0[j] + t * dx[j], 0, right)
                y = clamped(y0[j] + t * dy[j], 0, bottom)
                column = min(<int32_t>x, last_column)
                row = min(<int32_t>y, last_row)
                across[j] = x - column
                down[j] = y - row
                corners[j] = row * width + column
            for j in range(count):
                at = pixels + corners[j]
                corners[j] = (at[0] | at[1] << 8) | <uint32_t>(at[width] | at[width + 1] << 8) << 16
            for j in range(count):
                above = <int32_t>(corners[j] & 255)
                below = <int32_t>(corners[j] >> 16 & 255)
                above += across[j] * (<int32_t>(corners[j] >> 8 & 255) - above)
                below += across[j] * (<int32_t>(corners[j] >> 24) - below)
                line[j] = above + down[j] * (below - above)


cdef void sample_cover(const Picture* cover, Rays rays, const float* along, Py_ssize_t rows, float* out) noexcept nogil:
    """`sample_along` for each of the maps of a cover, which follow each other, into out[map, i, j]."""
    cdef Picture one_map = cover[0]
    cdef int k
    for k in range(COVER_MAPS):
        sample_along(&one_map, rays, along, rows, out + k * rows * rays.count)
        one_map.pixels += cover.height * cover.width


cdef Picture borrow_planes(Arrays arrays, pixels, Py_ssize_t planes, Py_ssize_t height, Py_ssize_t width,
                           Placement at) except *:
    require(height >= 2 and width >= 2, "a picture of at least 2 rows and 2 columns, to interpolate between")
    require(height * width <= INT32_MAX, "a picture of fewer than 2^31 pixels")
    return Picture(pixels=arrays.octets(pixels, planes * height * width), height=height, width=width, at=at)


cdef Picture borrow_picture(Arrays arrays, pixels, Placement at) except *:
    return borrow_planes(arrays, pixels, 1, extent(pixels, 0), extent(pixels, 1), at)


cdef Picture borrow_cover(Arrays arrays, cover) except *:
    """The first map of a Python `Placed`, which has COVER_MAPS of them."""
    maps = cover.pixels
    return borrow_planes(arrays, maps, COVER_MAPS, extent(maps, 1), extent(maps, 2), read_placement(cover.at))


def sample_rays(image, at, start, course, along, out):
    """`sample_along`, for Python."""
    cdef Arrays arrays = Arrays()
    cdef Picture picture = borrow_picture(arrays, image, read_placement(at))
    cdef Py_ssize_t count = extent(start, 1)
    cdef Py_ssize_t rows = extent(along, 0)
    cdef Rays rays = Rays(start=arrays.floats(start, 2 * count), course=arrays.floats(course, 2 * count), count=count)
    cdef const float* shares = arrays.floats(along, rows)
    cdef float* samples = arrays.floats_to_fill(out, rows * count)
    with nogil:
        sample_along(&picture, rays, shares, rows, samples)
