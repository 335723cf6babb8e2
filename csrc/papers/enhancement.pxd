# Ma's enhancement.

cimport cython
from libc.stdint cimport uint8_t

from common.arrays cimport Arrays
from common.scratch cimport Scratch


@cython.final
cdef class Enhancer:
    cdef Arrays arrays
    cdef Py_ssize_t height, width, block_side, region_side
    cdef const float* down
    cdef const float* across

    cdef int subtract_background(self, const uint8_t* pixels, Scratch scratch, uint8_t* out) except -1 nogil
    cdef int enhance_pixels(self, const uint8_t* pixels, Scratch scratch, uint8_t* out) except -1 nogil
