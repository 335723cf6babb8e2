# Counting bits for many rows at once. slice_sums.pyx explains the method.

from libc.stdint cimport uint8_t, uint16_t

from common.simd cimport vu64
from matching.slice_plan cimport SUM_PLANES


cdef enum:
    PLANES = 16  # so a code has fewer than 65,536 bits


cdef struct Tally:  # a variant has two: of the bits that agree, and of those that differ
    vu64 planes[PLANES]


cdef struct Lookahead:  # memory to ask for while the adders are busy: equally long runs of codes, and their masks
    const uint8_t* run
    Py_ssize_t runs  # that are left
    Py_ssize_t length  # of a run
    Py_ssize_t pitch  # from a run to the next
    Py_ssize_t to_mask  # from a run to its mask
    Py_ssize_t done  # the bytes of this run that have been asked for


cdef const uint16_t* add_chunk(Tally* tallies, int high_planes, const vu64* slices, const uint16_t* plan,
                               Lookahead* ahead) noexcept nogil
cdef void take_counts(Tally* tallies, Py_ssize_t count, uint16_t* counts) noexcept nogil


cdef inline int high_planes_for(Py_ssize_t bits) noexcept nogil:
    """The planes beyond SUM_PLANES that a sum of so many bits needs."""
    cdef int planes = 0
    while bits >> (SUM_PLANES + planes):
        planes += 1
    return planes
