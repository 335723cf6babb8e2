# The nearest texton to each pixel's Gabor responses.

cimport cython
from libc.stdint cimport int32_t, uint8_t

from common.arrays cimport Arrays
from common.scratch cimport Scratch
from common.simd cimport vi16
from papers.gabor cimport GaborBank, Plane


@cython.final
cdef class TextonLabeller:
    cdef Arrays arrays
    cdef GaborBank bank
    cdef const int32_t* axes
    cdef const int32_t* weights
    cdef const int32_t* bias
    cdef Py_ssize_t groups

    cdef void label_16_bits(self, const vi16* terms, int32_t* out) noexcept nogil
    cdef int label_plane(self, Plane plane, const uint8_t* mask, Scratch scratch, int32_t* out) except -1 nogil
    cdef int count_plane(self, Plane plane, const uint8_t* mask, const int32_t* first_bins, size_t bins,
                         Scratch scratch, int32_t* counts) except -1 nogil
