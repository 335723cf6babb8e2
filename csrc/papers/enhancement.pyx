# Ma's enhancement: take away a smooth surface through the means of square blocks, then equalise each region.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from common.arithmetic cimport ceil_div, clamped
from common.scratch cimport Scratch
from common.separable cimport weigh_lines


def subtract_background(const uint8_t[:, ::1] pixels, Py_ssize_t side, const float[:, ::1] down,
                        const float[:, ::1] across, uint8_t[:, ::1] out):
    """out = 128 + pixels − down @ means @ across, rounded and clipped. The means are whole grey levels."""
    cdef Py_ssize_t height = pixels.shape[0]
    cdef Py_ssize_t width = pixels.shape[1]
    cdef Py_ssize_t rows = down.shape[1]
    cdef Py_ssize_t columns = across.shape[0]
    cdef Py_ssize_t row, column, y, x, bottom, right, count, total
    cdef Scratch scratch = Scratch()
    cdef int32_t* sums = <int32_t*>scratch.take(width * sizeof(int32_t))  # down each column of a row of blocks
    cdef float* means = scratch.floats(columns)
    cdef float* wide = scratch.floats(rows * width)  # means @ across
    cdef float* background = scratch.floats(width)
    cdef const float** wide_lines = <const float**>scratch.take((rows + columns) * sizeof(void*))
    cdef const float** across_lines = wide_lines + rows
    cdef const uint8_t* source
    cdef uint8_t* target
    with nogil:
        for column in range(columns):
            across_lines[column] = &across[column, 0]
        for row in range(rows):
            bottom = min((row + 1) * side, height)
            memset(sums, 0, width * sizeof(int32_t))
            for y in range(row * side, bottom):
                source = &pixels[y, 0]
                for x in range(width):
                    sums[x] += source[x]
            for column in range(columns):
                right = min((column + 1) * side, width)
                total = 0
                for x in range(column * side, right):
                    total += sums[x]
                count = (bottom - row * side) * (right - column * side)
                means[column] = (total + count // 2) // count
            wide_lines[row] = wide + row * width
            weigh_lines(across_lines, means, columns, width, wide + row * width)
        for y in range(height):
            weigh_lines(wide_lines, &down[y, 0], rows, width, background)
            source = &pixels[y, 0]
            target = &out[y, 0]
            for x in range(width):
                target[x] = <int32_t>clamped(source[x] - background[x] + <float>128.5, 0, 255)


cdef inline void equalizing_table(int32_t* counts) noexcept nogil:
    """Replace a histogram of the grey levels by what each level becomes."""
    cdef int32_t total = 0
    cdef Py_ssize_t level
    for level in range(256):
        total += counts[level]
        counts[level] = total
    cdef float scale = <float>255 / total
    for level in range(256):
        counts[level] = <int32_t>(counts[level] * scale + <float>0.5)


def equalize(const uint8_t[:, ::1] pixels, Py_ssize_t side, uint8_t[:, ::1] out):
    """Histogram equalisation in each side×side region: a pixel becomes 255 times the share that is no brighter."""
    cdef int32_t table[256]
    cdef Py_ssize_t row, column, y, x, top, left, bottom, right
    with nogil:
        for row in range(ceil_div(pixels.shape[0], side)):
            for column in range(ceil_div(pixels.shape[1], side)):
                top = row * side
                left = column * side
                bottom = min(top + side, pixels.shape[0])
                right = min(left + side, pixels.shape[1])
                memset(table, 0, sizeof(table))
                for y in range(top, bottom):
                    for x in range(left, right):
                        table[pixels[y, x]] += 1
                equalizing_table(table)
                for y in range(top, bottom):
                    for x in range(left, right):
                        out[y, x] = table[pixels[y, x]]
