# Work on a strip[radius, angle]: what hides it, and its local detail. The angle wraps around.
# Needs support.pxi, pyramid.pxi (extreme_3x3).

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


cdef enum:
    CELL_ROWS = 4
    CELL_COLUMNS = 8


def cell_sums(const float[:, ::1] values, const uint8_t[:, ::1] mask, float[:, ::1] sums, float[:, ::1] counts):
    """The sum and the number of the valid values in each cell."""
    cdef Py_ssize_t width = values.shape[1], row, y, x, cell
    cdef Scratch scratch = Scratch()
    cdef float* total = scratch.floats(2 * width)
    cdef float* number = total + width
    cdef const float* line
    cdef const uint8_t* valid
    with nogil:
        for row in range(sums.shape[0]):
            memset(total, 0, 2 * width * sizeof(float))
            for y in range(row * CELL_ROWS, (row + 1) * CELL_ROWS):
                line, valid = &values[y, 0], &mask[y, 0]
                for x in range(width):
                    total[x] += line[x] * valid[x]
                    number[x] += valid[x]
            for cell in range(sums.shape[1]):
                sums[row, cell] = sum_cell(total + cell * CELL_COLUMNS)
                counts[row, cell] = sum_cell(number + cell * CELL_COLUMNS)


cdef inline float sum_cell(const float* v) noexcept nogil:
    return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]))


def subtract_cells(const float[:, ::1] values, const float[:, ::1] cells, float[:, ::1] out):
    """Subtract the bilinear surface through the cells' centres."""
    cdef Py_ssize_t width = values.shape[1], rows = cells.shape[0], columns = cells.shape[1], row, cell, y, x
    cdef Scratch scratch = Scratch()
    cdef float* wide = scratch.floats(rows * width)
    cdef float centre, before, after, share
    cdef const float* above
    cdef const float* below
    cdef const float* line
    cdef float* target
    with nogil:
        for row in range(rows):
            for cell in range(columns):
                centre = cells[row, cell]
                before, after = cells[row, wrapped(cell - 1, columns)], cells[row, wrapped(cell + 1, columns)]
                for x in range(CELL_COLUMNS):
                    share = (2 * x + 1 - CELL_COLUMNS) / <float>(2 * CELL_COLUMNS)
                    wide[row * width + cell * CELL_COLUMNS + x] = centre + share * (
                        centre - before if share < 0 else after - centre)
        for y in range(values.shape[0]):
            share = clamped((y + <float>0.5) / CELL_ROWS - <float>0.5, 0, rows - 1)
            row = <Py_ssize_t>share
            share -= row
            above, below = wide + row * width, wide + min(row + 1, rows - 1) * width
            line, target = &values[y, 0], &out[y, 0]
            for x in range(width):
                target[x] = line[x] - (above[x] + share * (below[x] - above[x]))


def mask_outliers(const float[:, ::1] detail, float low, float high, const uint8_t[:, ::1] mask, uint8_t[:, ::1] out):
    """The mask, less every pixel that is outside [low, high] or next to one that is."""
    cdef Py_ssize_t height = detail.shape[0], width = detail.shape[1], size = height * width, i
    cdef Scratch scratch = Scratch()
    cdef uint8_t* usual = <uint8_t*>scratch.take(size + width + 2)
    cdef const float* values = &detail[0, 0]
    cdef const uint8_t* valid = &mask[0, 0]
    cdef uint8_t* target = &out[0, 0]
    with nogil:
        for i in range(size):
            usual[i] = (values[i] >= low) & (values[i] <= high)
        extreme_3x3(usual, height, width, False, usual + size, target)
        for i in range(size):
            target[i] &= valid[i]


def equalize(const uint8_t[:, ::1] pixels, Py_ssize_t side, uint8_t[:, ::1] out):
    """Histogram equalisation in each side×side region: a pixel becomes 255 times the share that is no brighter."""
    cdef int32_t counts[256]
    cdef Py_ssize_t row, column, y, x, top, left, bottom, right, level
    cdef int32_t total
    cdef float scale
    with nogil:
        for row in range(round_up(pixels.shape[0], side) // side):
            for column in range(round_up(pixels.shape[1], side) // side):
                top, left = row * side, column * side
                bottom, right = min(top + side, pixels.shape[0]), min(left + side, pixels.shape[1])
                memset(counts, 0, sizeof(counts))
                for y in range(top, bottom):
                    for x in range(left, right):
                        counts[pixels[y, x]] += 1
                total = 0
                for level in range(256):
                    total += counts[level]
                    counts[level] = total
                scale = <float>255 / total
                for level in range(256):
                    counts[level] = <int32_t>(counts[level] * scale + <float>0.5)
                for y in range(top, bottom):
                    for x in range(left, right):
                        out[y, x] = counts[pixels[y, x]]
