# Qiu's filter bank, a tile at a time. gabor.pyx explains the method.

cimport cython
from libc.stdint cimport int32_t

from common.scratch cimport Scratch
from common.simd cimport vf32, vi16


cdef enum:
    SCALES = 5
    TERMS = 8
    EVEN_TERMS = 5
    FILTERS = 40
    LARGEST_RADIUS = 21  # of a filter, in pixels
    ROW_BLOCK = 8  # rows that are summed side by side


ctypedef fused gabor_samples:
    vf32
    vi16


cdef struct GaborAxis:
    # An axis with its margins, stored as [position % step][position // step], so that the outputs lie side by side.
    Py_ssize_t size
    Py_ssize_t end  # positions run from −LARGEST_RADIUS to end + LARGEST_RADIUS
    Py_ssize_t* place  # where each position is stored
    Py_ssize_t* origin  # the row or column of the strip that it shows


@cython.final
cdef class GaborTiles:
    cdef Scratch scratch
    cdef const float[:, ::1] pixels
    cdef const int32_t[:, :, :, ::1] taps
    cdef const int32_t[::1] radii
    cdef float level, gain
    cdef Py_ssize_t rows, columns, padded_rows
    cdef GaborAxis across, down
    cdef void* source  # samples[row, place across]
    cdef void* halfway  # vectors[term, place down], after the pass along the angle
    cdef void* terms  # vectors[row, scale, term]

    cdef void read_samples(self, bint in_16_bits) noexcept nogil


cdef void filter_tile(GaborTiles tiles, Py_ssize_t x, gabor_samples* terms) noexcept nogil
