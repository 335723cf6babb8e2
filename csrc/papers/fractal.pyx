# Yu's strip, and its two fractal dimensions (equation 6).

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, require
from common.scratch cimport Scratch
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE
from papers.box cimport box_dimensions
from papers.enhancement cimport Enhancer


cdef enum:
    YU_BLOCK_SIDE = 32
    YU_GROUP = 8  # blocks side by side; the upper group lies above the lower
    YU_ROWS = 2 * YU_BLOCK_SIDE
    YU_COLUMNS = YU_GROUP * YU_BLOCK_SIDE


def cut_yu_strip(pixels, heights, out):
    """The last columns of a strip, interpolated at each of the `heights`."""
    cdef Arrays arrays = Arrays()
    cdef const uint8_t* lower_half = arrays.octets(pixels, STRIP_SIZE) + STRIP_COLUMNS - YU_COLUMNS
    cdef const float* places = arrays.floats(heights, YU_ROWS)
    cdef uint8_t* cut = arrays.octets_to_fill(out, YU_ROWS * YU_COLUMNS)
    cdef const uint8_t* above
    cdef float place, share, shade
    cdef Py_ssize_t row, y, x
    for y in range(YU_ROWS):
        place = clamped(places[y], 0, STRIP_ROWS - 1)
        row = min(<Py_ssize_t>place, <Py_ssize_t>STRIP_ROWS - 2)
        share = place - row
        above = lower_half + row * STRIP_COLUMNS
        for x in range(YU_COLUMNS):
            shade = above[x]
            cut[y * YU_COLUMNS + x] = <int32_t>(shade + share * (above[STRIP_COLUMNS + x] - shade) + <float>0.5)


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


def group_dimensions(yu_strip, Enhancer enhancer not None):
    """Of the upper and the lower group, after enhancement."""
    require(enhancer.height == YU_ROWS and enhancer.width == YU_COLUMNS, "an enhancer for Yu's strip")
    cdef Arrays arrays = Arrays()
    cdef Scratch scratch = Scratch()
    cdef const uint8_t* pixels = arrays.octets(yu_strip, YU_ROWS * YU_COLUMNS)
    cdef uint8_t* enhanced = <uint8_t*>scratch.take(YU_ROWS * YU_COLUMNS)
    cdef double upper, lower
    with nogil:
        enhancer.enhance_pixels(pixels, scratch, enhanced)
        upper = group_dimension(enhanced)
        lower = group_dimension(enhanced + YU_BLOCK_SIDE * YU_COLUMNS)
    return upper, lower
