# Bilinear sampling along straight rays: polar views, the rubber sheet (Yu's equation 5) and upright patches.
# Needs support.pxi.

cdef enum:
    RAY_BLOCK = 128  # held in local arrays, which the compiler knows to overlap nothing, so that it can use vectors


def sample_rays(const uint8_t[:, ::1] image, const float[:, ::1] start, const float[:, ::1] course,
                const float[::1] along, float[:, ::1] out):
    """out[i, j] is the image at start[:, j] + along[i] · course[:, j], as (x, y); the edge pixels go on for ever."""
    cdef Py_ssize_t block, first, count, i, j
    cdef int32_t width = image.shape[1], column, row
    cdef float right = image.shape[1] - 1, bottom = image.shape[0] - 1, t, x, y, above, below
    cdef int32_t last_column = image.shape[1] - 2, last_row = image.shape[0] - 2
    cdef float across[RAY_BLOCK]
    cdef float down[RAY_BLOCK]
    cdef uint32_t corners[RAY_BLOCK]  # first an offset, then the four pixels found there
    cdef const uint8_t* pixels = &image[0, 0]
    cdef const uint8_t* at
    cdef const float* x0
    cdef const float* y0
    cdef const float* dx
    cdef const float* dy
    cdef float* line
    with nogil:
        for block in range(round_up(out.shape[1], RAY_BLOCK) // RAY_BLOCK):
            first = block * RAY_BLOCK
            count = min(<Py_ssize_t>RAY_BLOCK, out.shape[1] - first)
            x0, y0, dx, dy = &start[0, first], &start[1, first], &course[0, first], &course[1, first]
            for i in range(out.shape[0]):
                t, line = along[i], &out[i, first]
                for j in range(count):
                    x, y = clamped(x0[j] + t * dx[j], 0, right), clamped(y0[j] + t * dy[j], 0, bottom)
                    column, row = min(<int32_t>x, last_column), min(<int32_t>y, last_row)
                    across[j], down[j], corners[j] = x - column, y - row, row * width + column
                for j in range(count):
                    at = pixels + corners[j]
                    corners[j] = (at[0] | at[1] << 8) | <uint32_t>(at[width] | at[width + 1] << 8) << 16
                for j in range(count):
                    above, below = <int32_t>(corners[j] & 255), <int32_t>(corners[j] >> 16 & 255)
                    above += across[j] * (<int32_t>(corners[j] >> 8 & 255) - above)
                    below += across[j] * (<int32_t>(corners[j] >> 24) - below)
                    line[j] = above + down[j] * (below - above)
