# The power spectrum of a small complex image.

cimport cython
from libc.stdint cimport int32_t

from common.arrays cimport Arrays
from common.scratch cimport Scratch


cdef struct TransformPass:  # each row of its result is a weighted sum of `taps` rows
    const int32_t* sources  # [row, tap]
    const float* weights
    Py_ssize_t taps


@cython.final
cdef class Transform:
    cdef Arrays arrays
    cdef Py_ssize_t points
    cdef TransformPass first, second

    cdef TransformPass borrow_pass(self, sources, weights) except *
    cdef int apply(self, float* values, Py_ssize_t width, Scratch scratch) except -1 nogil


cdef int find_power(float* image, Transform down, Transform across, Py_ssize_t inner, Py_ssize_t outer,
                    Scratch scratch, float* power, float* around) except -1 nogil
