# Ma's enhancement: take away a smooth surface through the means of square blocks, then equalise each region.

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from common.arithmetic cimport ceil_div, clamped
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.separable cimport weigh_lines


cdef void block_means(const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, Py_ssize_t side, int32_t* sums,
                      float* means) noexcept nogil:
    """The means, in whole grey levels, of one row of blocks that is `height` high. `sums` has room for a row."""
    cdef Py_ssize_t column, y, x, right, count, total
    memset(sums, 0, width * sizeof(int32_t))
    for y in range(height):
        for x in range(width):
            sums[x] += pixels[y * width + x]
    for column in range(ceil_div(width, side)):
        right = min((column + 1) * side, width)
        total = 0
        for x in range(column * side, right):
            total += sums[x]
        count = height * (right - column * side)
        means[column] = (total + count // 2) // count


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


cdef void equalize_region(uint8_t* corner, Py_ssize_t height, Py_ssize_t width, Py_ssize_t pitch) noexcept nogil:
    """A pixel becomes 255 times the share of the region that is no brighter."""
    cdef int32_t table[256]
    cdef Py_ssize_t y, x
    memset(table, 0, sizeof(table))
    for y in range(height):
        for x in range(width):
            table[corner[y * pitch + x]] += 1
    equalizing_table(table)
    for y in range(height):
        for x in range(width):
            corner[y * pitch + x] = table[corner[y * pitch + x]]


@cython.final
cdef class Enhancer:
    """For pictures of one shape. The surface is down[y, row] @ means[row, column] @ across[column, x]."""

    def __cinit__(self, down, across, Py_ssize_t block_side, Py_ssize_t region_side):
        self.arrays = Arrays()
        self.height = extent(down, 0)
        self.width = extent(across, 1)
        require(block_side > 0 and region_side > 0, "blocks and regions with a positive side")
        self.block_side = block_side
        self.region_side = region_side
        self.down = self.arrays.floats(down, self.height * ceil_div(self.height, block_side))
        self.across = self.arrays.floats(across, ceil_div(self.width, block_side) * self.width)

    cdef int subtract_background(self, const uint8_t* pixels, Scratch scratch, uint8_t* out) except -1 nogil:
        """out = 128 + pixels − the surface, rounded and clipped."""
        cdef Py_ssize_t width = self.width
        cdef Py_ssize_t side = self.block_side
        cdef Py_ssize_t rows = ceil_div(self.height, side)
        cdef Py_ssize_t columns = ceil_div(width, side)
        cdef int32_t* sums = <int32_t*>scratch.take(width * sizeof(int32_t))
        cdef float* means = scratch.floats(columns)
        cdef float* wide = scratch.floats(rows * width)  # means @ across
        cdef float* background = scratch.floats(width)
        cdef const float** wide_lines = <const float**>scratch.take(rows * sizeof(void*))
        cdef const float** across_lines = <const float**>scratch.take(columns * sizeof(void*))
        cdef Py_ssize_t row, column, y, x
        for column in range(columns):
            across_lines[column] = self.across + column * width
        for row in range(rows):
            block_means(pixels + row * side * width, min(side, self.height - row * side), width, side, sums, means)
            wide_lines[row] = wide + row * width
            weigh_lines(across_lines, means, columns, width, wide + row * width)
        for y in range(self.height):
            weigh_lines(wide_lines, self.down + y * rows, rows, width, background)
            for x in range(width):
                out[y * width + x] = <int32_t>clamped(pixels[y * width + x] - background[x] + <float>128.5, 0, 255)
        return 0

    cdef int enhance_pixels(self, const uint8_t* pixels, Scratch scratch, uint8_t* out) except -1 nogil:
        cdef Py_ssize_t side = self.region_side
        cdef Py_ssize_t row, column, top, left
        self.subtract_background(pixels, scratch, out)
        for row in range(ceil_div(self.height, side)):
            for column in range(ceil_div(self.width, side)):
                top = row * side
                left = column * side
                equalize_region(out + top * self.width + left, min(side, self.height - top),
                                min(side, self.width - left), self.width)
        return 0

    def enhance(self, pixels, out):
        """`enhance_pixels`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef const uint8_t* grey = arrays.octets(pixels, self.height * self.width)
        cdef uint8_t* enhanced = arrays.octets_to_fill(out, self.height * self.width)
        with nogil:
            self.enhance_pixels(grey, scratch, enhanced)
