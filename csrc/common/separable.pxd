# Weighted sums of lines, and separable filters.

from common.arrays cimport Arrays
from common.scratch cimport Scratch


cdef struct Taps:
    const float* weights
    Py_ssize_t count


cdef Taps borrow_taps(Arrays arrays, weights) except *
cdef void weigh_lines(const float** lines, const float* taps, Py_ssize_t count, Py_ssize_t width,
                      float* out) noexcept nogil
cdef int filter_plane(const float* source, Py_ssize_t height, Py_ssize_t width, Taps down, Taps across, bint wrap,
                      Scratch scratch, float* out) except -1 nogil
