# Qiu's filter bank, a tile at a time. gabor.pyx explains the method.

cimport cython
from libc.stdint cimport int32_t

from common.arrays cimport Arrays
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


cdef struct Plane:
    const float* pixels
    Py_ssize_t height, width
    Py_ssize_t step  # only every step-th row and column is filtered
    Py_ssize_t rows, columns  # their numbers


cdef struct GaborAxis:
    # An axis with its margins, stored as [position % step][position // step], so that the outputs lie side by side.
    Py_ssize_t margin, phase_size  # in steps
    Py_ssize_t size
    Py_ssize_t* place  # where each position is stored, from −LARGEST_RADIUS on


cdef struct GaborTiles:  # the working memory for one plane
    Plane plane
    GaborAxis across, down
    void* source  # samples[row, place across]
    void* halfway  # vectors[term, place down], after the pass along the angle
    void* terms  # vectors[row, scale, term]


@cython.final
cdef class GaborBank:
    cdef Arrays arrays
    cdef const int32_t* taps
    cdef const int32_t* radii
    cdef bint in_16_bits
    cdef float level, gain

    cdef int prepare(self, Plane plane, Scratch scratch, GaborTiles* tiles) except -1 nogil


cdef Plane borrow_plane(Arrays arrays, pixels, Py_ssize_t step) except *
cdef void filter_tile(GaborBank bank, const GaborTiles* tiles, Py_ssize_t x, Py_ssize_t rows,
                      gabor_samples* terms) noexcept nogil
