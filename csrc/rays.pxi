# Bilinear sampling along straight rays: views for the networks, polar views, and the rubber sheet (Yu's equation 5).
# Needs support.pxi.

cdef enum:
    RAY_BLOCK = 128  # held in local arrays, which the compiler knows to overlap nothing, so that it can use vectors

ctypedef (float, float, float, float) Placement  # (a, b, x, y): the point z is the pixel (a + ib) · z + (x + iy)

cdef struct Picture:
    const uint8_t* pixels
    int32_t height, width
    float a, b, x, y

cdef struct Rays:
    const float* start  # x of each ray, then y of each
    const float* course
    Py_ssize_t count


cdef inline Picture placed(const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, Placement at) noexcept nogil:
    return Picture(pixels, height, width, at[0], at[1], at[2], at[3])


cdef void sample_along(Picture picture, Rays rays, const float* along, Py_ssize_t rows, float* out) noexcept nogil:
    """out[i, j] is the picture at start[j] + along[i] · course[j]; its edge pixels go on for ever."""
    cdef Py_ssize_t block, first, count, i, j
    cdef int32_t width = picture.width, last_column = picture.width - 2, last_row = picture.height - 2, column, row
    cdef float right = picture.width - 1, bottom = picture.height - 1, t, x, y, above, below
    cdef float x0[RAY_BLOCK]
    cdef float y0[RAY_BLOCK]
    cdef float dx[RAY_BLOCK]
    cdef float dy[RAY_BLOCK]
    cdef float across[RAY_BLOCK]
    cdef float down[RAY_BLOCK]
    cdef uint32_t corners[RAY_BLOCK]  # first an offset, then the four pixels found there
    cdef const uint8_t* at
    cdef float* line
    for block in range(round_up(rays.count, RAY_BLOCK) // RAY_BLOCK):
        first = block * RAY_BLOCK
        count = min(<Py_ssize_t>RAY_BLOCK, rays.count - first)
        for j in range(count):
            x, y = rays.start[first + j], rays.start[rays.count + first + j]
            x0[j], y0[j] = picture.a * x - picture.b * y + picture.x, picture.b * x + picture.a * y + picture.y
            x, y = rays.course[first + j], rays.course[rays.count + first + j]
            dx[j], dy[j] = picture.a * x - picture.b * y, picture.b * x + picture.a * y
        for i in range(rows):
            t, line = along[i], out + i * rays.count + first
            for j in range(count):
                x, y = clamped(x0[j] + t * dx[j], 0, right), clamped(y0[j] + t * dy[j], 0, bottom)
                column, row = min(<int32_t>x, last_column), min(<int32_t>y, last_row)
                across[j], down[j], corners[j] = x - column, y - row, row * width + column
            for j in range(count):
                at = picture.pixels + corners[j]
                corners[j] = (at[0] | at[1] << 8) | <uint32_t>(at[width] | at[width + 1] << 8) << 16
            for j in range(count):
                above, below = <int32_t>(corners[j] & 255), <int32_t>(corners[j] >> 16 & 255)
                above += across[j] * (<int32_t>(corners[j] >> 8 & 255) - above)
                below += across[j] * (<int32_t>(corners[j] >> 24) - below)
                line[j] = above + down[j] * (below - above)


def sample_rays(const uint8_t[:, ::1] image, Placement at, const float[:, ::1] start, const float[:, ::1] course,
                const float[::1] along, float[:, ::1] out):
    with nogil:
        sample_along(placed(&image[0, 0], image.shape[0], image.shape[1], at),
                     Rays(&start[0, 0], &course[0, 0], out.shape[1]), &along[0], out.shape[0], &out[0, 0])


def clear_rays(const float[:, ::1] start, const float[:, ::1] course, const float[::1] along, float right,
               float bottom, const float[:, ::1] lids, uint8_t[:, ::1] out):
    """Which points of `sample_rays` lie in the frame and between two parabolas, each given as (x, y, slope, bend)."""
    cdef Py_ssize_t i, j, count = out.shape[1]
    cdef float t, x, y, run, upper, lower
    cdef float a[8]
    cdef const float* x0 = &start[0, 0]
    cdef const float* y0 = &start[1, 0]
    cdef const float* dx = &course[0, 0]
    cdef const float* dy = &course[1, 0]
    cdef uint8_t* line
    with nogil:
        memcpy(a, &lids[0, 0], sizeof(a))
        for i in range(out.shape[0]):
            t, line = along[i], &out[i, 0]
            for j in range(count):
                x, y = x0[j] + t * dx[j], y0[j] + t * dy[j]
                run = x - a[0]
                upper = a[1] + run * (a[2] + run * a[3])
                run = x - a[4]
                lower = a[5] + run * (a[6] + run * a[7])
                line[j] = (x >= 0) & (x <= right) & (y >= max(upper, <float>0)) & (y <= min(lower, bottom))
