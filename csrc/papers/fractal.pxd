# Yu's strip, and its two fractal dimensions.

from libc.stdint cimport uint8_t

from common.scratch cimport Scratch
from papers.enhancement cimport Enhancer


cdef enum:
    YU_BLOCK_SIDE = 32
    YU_GROUP = 8  # blocks side by side; the upper group lies above the lower
    YU_ROWS = 2 * YU_BLOCK_SIDE
    YU_COLUMNS = YU_GROUP * YU_BLOCK_SIDE


cdef struct Dimensions:
    double upper, lower


cdef void cut_yu_rows(const uint8_t* strip, const float* heights, uint8_t* out) noexcept nogil
cdef int require_yu_shape(Enhancer enhancer) except -1
cdef int find_dimensions(const uint8_t* yu_strip, Enhancer enhancer, Scratch scratch, Dimensions* out) except -1 nogil
