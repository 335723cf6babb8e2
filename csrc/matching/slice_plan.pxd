# Which slices a probe adds up. slice_plan.pyx explains the method.

cimport cython
from libc.stdint cimport uint16_t

from common.scratch cimport Scratch
from common.simd cimport VBYTES


cdef enum:
    PATTERNS = 13
    SUM_PLANES = 9  # of the running sum, which holds most chains of patterns whole
    HEADER_WORDS = 6  # of 16 bits, in a ListHeader
    LOOKAHEAD_WORDS = 16  # a plan is read this far ahead, for prefetching
    SLICE_WORDS = VBYTES // 8  # offsets are in 8-byte words, which an address can scale for free


cdef struct ListHeader:
    uint16_t users  # how many variants get the running sum after this list; never 0
    uint16_t tallies[3]  # for each of them: 2 · variant, + 1 if its bits are the opposite ones
    uint16_t eights  # the list's length, in eights of slices
    uint16_t keeps_sum  # whether the next list adds to the running sum, which otherwise starts again


@cython.final
cdef class SlicedPlan:
    cdef Scratch scratch
    cdef uint16_t* lists
    cdef Py_ssize_t variants, length
