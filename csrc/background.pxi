# The first step of Ma's enhancement: take away a smooth surface through the means of square blocks.
# Needs support.pxi, separable.pxi (weigh_lines).

def subtract_background(const uint8_t[:, ::1] pixels, Py_ssize_t side, const float[:, ::1] down,
                        const float[:, ::1] across, uint8_t[:, ::1] out):
    """out = 128 + pixels − down @ means @ across, rounded and clipped. The means are whole grey levels."""
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1], rows = down.shape[1], columns = across.shape[0]
    cdef Py_ssize_t row, column, y, x, bottom, right, count, total
    cdef Scratch scratch = Scratch()
    cdef int32_t* sums = <int32_t*>scratch.take(width * sizeof(int32_t))
    cdef float* means = scratch.floats(columns)
    cdef float* wide = scratch.floats(rows * width)  # means @ across
    cdef float* background = scratch.floats(width)
    cdef const float** lines = <const float**>scratch.take((rows + columns) * sizeof(void*))
    cdef const uint8_t* source
    cdef uint8_t* target
    with nogil:
        for column in range(columns):
            lines[rows + column] = &across[column, 0]
        for row in range(rows):
            bottom = min((row + 1) * side, height)
            memset(sums, 0, width * sizeof(int32_t))
            for y in range(row * side, bottom):
                source = &pixels[y, 0]
                for x in range(width):
                    sums[x] += source[x]
            for column in range(columns):
                right, total = min((column + 1) * side, width), 0
                for x in range(column * side, right):
                    total += sums[x]
                count = (bottom - row * side) * (right - column * side)
                means[column] = (total + count // 2) // count
            lines[row] = wide + row * width
            weigh_lines(lines + rows, means, columns, width, wide + row * width)
        for y in range(height):
            weigh_lines(lines, &down[y, 0], rows, width, background)
            source, target = &pixels[y, 0], &out[y, 0]
            for x in range(width):
                target[x] = <int32_t>clamped(source[x] - background[x] + <float>128.5, 0, 255)
