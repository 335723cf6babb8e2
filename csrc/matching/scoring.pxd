# From bit counts to a score: D bits differ among the V that are valid in both masks.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t


cdef struct ScoreRule:
    # The score is table[V, 0] + D / table[V, 1]. A true division gives D / V every digit that other systems print.
    const double* table
    int32_t least  # fewer valid bits score 1
    double floor  # no score is below floor · D
    bint by_halves  # whether halves_score applies, in place of whole_score
    double no_second_half  # stands in for the halves' score where the second has no valid bit


@cython.final
cdef class Scoring:
    cdef const double[:, ::1] table
    cdef ScoreRule rule


# These have no branches, so that a loop over many rows can use vectors. They add no inexact product, which a compiler
# might fuse in one kernel and not in another: a score is the same to the last bit wherever it is computed.


cdef inline double table_score(const ScoreRule* rule, int32_t differing, int32_t valid) noexcept nogil:
    cdef double offset = rule.table[2 * valid]
    cdef double divisor = rule.table[2 * valid + 1]
    return max(offset + differing / divisor, rule.floor * differing)


cdef inline double if_enough(const ScoreRule* rule, double score, int32_t valid) noexcept nogil:
    """The score, or 1 if too few bits are valid."""
    return max(score, -INFINITY if valid >= rule.least else 1)


cdef inline double whole_score(const ScoreRule* rule, int32_t differing, int32_t valid) noexcept nogil:
    return if_enough(rule, table_score(rule, differing, valid), valid)


cdef inline double halves_score(const ScoreRule* rule, int32_t differing, int32_t valid, int32_t first_differing,
                                int32_t first_valid) noexcept nogil:
    """The mean of the whole code's score and of its halves' scores, weighted by their valid bits."""
    cdef int32_t second_valid = valid - first_valid
    cdef double first = table_score(rule, first_differing, first_valid)
    cdef double second = table_score(rule, differing - first_differing, second_valid)
    cdef double halves = first + (second - first) / (<double>max(valid, 1) / max(second_valid, 1))
    cdef double has_second = min(second_valid, 1)
    halves = has_second * halves + (1 - has_second) * rule.no_second_half
    return if_enough(rule, (table_score(rule, differing, valid) + halves) / 2, valid)


cdef inline void keep_lowest(const double* scores, Py_ssize_t count, Py_ssize_t variant, double* lowest,
                             double* which) noexcept nogil:
    """Keep each row's lowest score, and its variant: as a double, so that one vector loop serves both."""
    cdef Py_ssize_t i
    for i in range(count):  # variants only rise, so the latest that improves is the largest
        which[i] = max(which[i], <double>variant if scores[i] < lowest[i] else 0)
        lowest[i] = min(scores[i], lowest[i])
