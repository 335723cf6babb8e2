# From bit counts to a score: D bits differ among the V that are valid in both masks.
# Needs no other file.

cdef struct Rule:
    const double* table  # [V, 0] + D / [V, 1]; a true division, so that D / V has every digit that other systems print
    int32_t least
    double floor  # no score is below floor · D
    bint by_halves
    double no_second_half


@cython.final
cdef class Scoring:
    cdef const double[:, ::1] table
    cdef Rule rule

    def __init__(self, table, least, floor, halves):
        self.table = table
        self.rule = Rule(&self.table[0, 0], least, floor, halves is not None, halves or 0)


# These have no branches, so that a loop over many rows can use vectors. They add no inexact product, which a compiler
# might fuse in one kernel and not in another: a score is the same to the last bit wherever it is computed.

cdef inline double table_score(const Rule* rule, int32_t differing, int32_t valid) noexcept nogil:
    return max(rule.table[2 * valid] + differing / rule.table[2 * valid + 1], rule.floor * differing)


cdef inline double if_enough(const Rule* rule, double score, int32_t valid) noexcept nogil:
    return max(score, -INFINITY if valid >= rule.least else 1)


cdef inline double whole_score(const Rule* rule, int32_t differing, int32_t valid) noexcept nogil:
    return if_enough(rule, table_score(rule, differing, valid), valid)


cdef inline double halves_score(const Rule* rule, int32_t differing, int32_t valid, int32_t first_differing,
                                int32_t first_valid) noexcept nogil:
    """The mean of the whole code's score and of its halves' scores, weighted by their valid bits."""
    cdef double first = table_score(rule, first_differing, first_valid)
    cdef double second = table_score(rule, differing - first_differing, valid - first_valid)
    cdef double halves = first + (second - first) / (<double>max(valid, 1) / max(valid - first_valid, 1))
    cdef double has_second = min(valid - first_valid, 1)
    halves = has_second * halves + (1 - has_second) * rule.no_second_half
    return if_enough(rule, (table_score(rule, differing, valid) + halves) / 2, valid)
