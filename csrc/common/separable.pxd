# Weighted sums of lines, and separable filters. separable.pyx explains the method.

cimport cython

from common.scratch cimport Scratch


cdef void weigh_lines(const float** lines, const float* taps, Py_ssize_t count, Py_ssize_t width,
                      float* out) noexcept nogil


@cython.final
cdef class Separable:
    cdef const float[::1] down, across
    cdef Py_ssize_t width, column_step, phase_size
    cdef bint wrap
    cdef Scratch scratch
    cdef float* line  # one row, filtered downwards, with a margin at either side
    cdef float* phases  # the line again, as [column % step][column // step]
    cdef const float** rows  # what each tap of `down` reads
    cdef const float** shifted  # what each tap of `across` reads

    cdef void one_row(self, const float* source, Py_ssize_t height, Py_ssize_t y, float* out) noexcept nogil
    cdef void all_rows(self, const float* source, Py_ssize_t height, float* out) noexcept nogil
