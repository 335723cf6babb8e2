# Yu's strip, and its two fractal dimensions (equation 6).

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, require
from common.scratch cimport Scratch
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE
from papers.box cimport box_dimensions
from papers.enhancement cimport Enhancer


cdef void cut_yu_rows(const uint8_t* strip, const float* heights, uint8_t* out) noexcept nogil:
    """The last columns of a strip, interpolated at each of the `heights`."""
    cdef const uint8_t* lower_half = strip + STRIP_COLUMNS - YU_COLUMNS
    cdef const uint8_t* above
    cdef float place, share, shade
    cdef Py_ssize_t row, y, x
    for y in range(YU_ROWS):
        place = clamped(heights[y], 0, STRIP_ROWS - 1)
        row = min(<Py_ssize_t>place, <Py_ssize_t>STRIP_ROWS - 2)
        share = place - row
        above = lower_half + row * STRIP_COLUMNS
        for x in range(YU_COLUMNS):
            shade = above[x]
            out[y * YU_COLUMNS + x] = <int32_t>(shade + share * (above[STRIP_COLUMNS + x] - shade) + <float>0.5)


cdef double group_dimension(const uint8_t* rows) noexcept nogil:
    """The mean dimension of the blocks in YU_BLOCK_SIDE rows."""
    cdef uint8_t blocks[YU_GROUP][YU_BLOCK_SIDE][YU_BLOCK_SIDE]
    cdef double dimensions[YU_GROUP]
    cdef double total = 0
    cdef Py_ssize_t block, y
    for block in range(YU_GROUP):
        for y in range(YU_BLOCK_SIDE):
            memcpy(blocks[block][y], rows + y * YU_COLUMNS + block * YU_BLOCK_SIDE, YU_BLOCK_SIDE)
    box_dimensions(&blocks[0][0][0], YU_GROUP, dimensions)
    for block in range(YU_GROUP):
        total += dimensions[block]
    return total / YU_GROUP


cdef int require_yu_shape(Enhancer enhancer) except -1:
    return require(enhancer.height == YU_ROWS and enhancer.width == YU_COLUMNS, "an enhancer for Yu's strip")


cdef int find_dimensions(const uint8_t* yu_strip, Enhancer enhancer, Scratch scratch, Dimensions* out) except -1 nogil:
    """Of the upper and the lower group, after enhancement."""
    cdef uint8_t* enhanced = <uint8_t*>scratch.take(YU_ROWS * YU_COLUMNS)
    enhancer.enhance_pixels(yu_strip, scratch, enhanced)
    out.upper = group_dimension(enhanced)
    out.lower = group_dimension(enhanced + YU_BLOCK_SIDE * YU_COLUMNS)
    return 0


def cut_yu_strip(pixels, heights, out):
    """`cut_yu_rows`, for Python."""
    cdef Arrays arrays = Arrays()
    cut_yu_rows(arrays.octets(pixels, STRIP_SIZE), arrays.floats(heights, YU_ROWS),
                arrays.octets_to_fill(out, YU_ROWS * YU_COLUMNS))


def group_dimensions(yu_strip, Enhancer enhancer not None):
    """`find_dimensions`, for Python."""
    require_yu_shape(enhancer)
    cdef Arrays arrays = Arrays()
    cdef Scratch scratch = Scratch()
    cdef const uint8_t* pixels = arrays.octets(yu_strip, YU_ROWS * YU_COLUMNS)
    cdef Dimensions dimensions
    with nogil:
        find_dimensions(pixels, enhancer, scratch, &dimensions)
    return dimensions.upper, dimensions.lower
