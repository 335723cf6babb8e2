# Bilinear sampling along straight rays: views for the networks, polar views, and the rubber sheet (Yu's equation 5).

from libc.stdint cimport int32_t, uint8_t, uint32_t

from common.arithmetic cimport ceil_div, clamped


cdef enum:
    RAY_BLOCK = 128  # held in local arrays, which the compiler knows to overlap nothing, so that it can use vectors


cdef void sample_along(Picture picture, Rays rays, const float* along, Py_ssize_t rows, float* out) noexcept nogil:
    """out[i, j] is the picture at start[j] + along[i] · course[j]; its edge pixels go on for ever."""
    cdef Py_ssize_t block, first, count, i, j
    cdef int32_t width = picture.width
    cdef int32_t last_column = picture.width - 2
    cdef int32_t last_row = picture.height - 2
    cdef int32_t column, row
    cdef float right = picture.width - 1
    cdef float bottom = picture.height - 1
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
            x0[j] = picture.a * x - picture.b * y + picture.x
            y0[j] = picture.b * x + picture.a * y + picture.y
            x = rays.course[first + j]
            y = rays.course[rays.count + first + j]
            dx[j] = picture.a * x - picture.b * y
            dy[j] = picture.b * x + picture.a * y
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
                at = picture.pixels + corners[j]
                corners[j] = (at[0] | at[1] << 8) | <uint32_t>(at[width] | at[width + 1] << 8) << 16
            for j in range(count):
                above = <int32_t>(corners[j] & 255)
                below = <int32_t>(corners[j] >> 16 & 255)
                above += across[j] * (<int32_t>(corners[j] >> 8 & 255) - above)
                below += across[j] * (<int32_t>(corners[j] >> 24) - below)
                line[j] = above + down[j] * (below - above)


def sample_rays(const uint8_t[:, ::1] image, Placement at, const float[:, ::1] start, const float[:, ::1] course,
                const float[::1] along, float[:, ::1] out):
    """`sample_along`, for Python."""
    cdef Picture picture = placed(&image[0, 0], image.shape[0], image.shape[1], at)
    cdef Rays rays = Rays(start=&start[0, 0], course=&course[0, 0], count=out.shape[1])
    with nogil:
        sample_along(picture, rays, &along[0], out.shape[0], &out[0, 0])


cdef struct Lid:  # a parabola through (x, y)
    float x, y, slope, bend


cdef inline float lid_height(Lid lid, float x) noexcept nogil:
    cdef float run = x - lid.x
    return lid.y + run * (lid.slope + run * lid.bend)


def clear_rays(const float[:, ::1] start, const float[:, ::1] course, const float[::1] along, float right,
               float bottom, const float[:, ::1] lids, uint8_t[:, ::1] out):
    """Which points of `sample_rays` lie in the frame and between the lids. Each row of `lids` is a Lid."""
    cdef Py_ssize_t count = out.shape[1]
    cdef Py_ssize_t i, j
    cdef float t, x, y, top_limit, bottom_limit
    cdef Lid upper_lid = (<const Lid*>&lids[0, 0])[0]
    cdef Lid lower_lid = (<const Lid*>&lids[1, 0])[0]
    cdef const float* x0 = &start[0, 0]
    cdef const float* y0 = &start[1, 0]
    cdef const float* dx = &course[0, 0]
    cdef const float* dy = &course[1, 0]
    cdef uint8_t* line
    with nogil:
        for i in range(out.shape[0]):
            t = along[i]
            line = &out[i, 0]
            for j in range(count):
                x = x0[j] + t * dx[j]
                y = y0[j] + t * dy[j]
                top_limit = max(lid_height(upper_lid, x), <float>0)
                bottom_limit = min(lid_height(lower_lid, x), bottom)
                line[j] = (x >= 0) & (x <= right) & (y >= top_limit) & (y <= bottom_limit)
