# Which slices a probe adds up. slice_plan.pyx explains the method.

cimport cython
from libc.stdint cimport uint16_t

from common.scratch cimport Scratch
from common.simd cimport VBYTES
from matching.slices cimport CHUNK_BITS


cdef enum:
    PATTERNS = 13
    CHUNK_WORDS = CHUNK_BITS // 64
    LIST_SLICES = 248  # a multiple of eight whose sum fits eight bits
    HEADER_WORDS = 5  # of 16 bits, in a ListHeader
    LOOKAHEAD_WORDS = 16  # a plan is read this far ahead, for prefetching
    SLICE_WORDS = VBYTES // 8  # offsets are in 8-byte words, which an address can scale for free


cdef struct ListHeader:
    uint16_t eights  # the list's length, in eights of slices
    uint16_t users  # how many of the three variants are valid in its pattern
    uint16_t tallies[3]  # for each variant that uses the list: 2 · variant, + 1 if its bits are the opposite ones


@cython.final
cdef class SlicedPlan:
    cdef Scratch scratch
    cdef uint16_t* lists
    cdef Py_ssize_t variants, length
