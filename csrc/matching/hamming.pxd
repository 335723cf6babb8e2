# The masked Hamming distance of one pair. Each is a code of `size` bytes, followed by its mask.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from common.simd cimport (
    FAST_POPCOUNT, VBYTES, add_pair, add_pairs, all_u64, load_bits, pair, pair_of, partial_counts, popcount, prefetch,
    sum_u64, vu64, word_counts,
)
from matching.scoring cimport ScoreRule, halves_score, whole_score


cdef struct BitCounts:
    uint32_t differing, valid


cdef struct Upcoming:  # the pair that is compared next
    const uint8_t* a
    const uint8_t* b


cdef inline void prefetch_lines(const Upcoming* upcoming, Py_ssize_t size, Py_ssize_t at, int lines) noexcept nogil:
    cdef int line
    for line in range(lines if upcoming else 0):
        prefetch(upcoming.a + at + 64 * line)
        prefetch(upcoming.a + at + 64 * line + size)
        prefetch(upcoming.b + at + 64 * line)
        prefetch(upcoming.b + at + 64 * line + size)


cdef inline void compare_vector(const uint8_t* a, const uint8_t* b, Py_ssize_t size, vu64* differing,
                                vu64* valid) noexcept nogil:
    valid[0] = load_bits(a + size) & load_bits(b + size)
    differing[0] = (load_bits(a) ^ load_bits(b)) & valid[0]


cdef inline void compare_four(const uint8_t* a, const uint8_t* b, Py_ssize_t size, vu64* differing, vu64* valid,
                              pair* differing_carry, pair* valid_carry) noexcept nogil:
    """Add four vectors to the ones of both counts, and give the carries into the twos."""
    cdef vu64 differing_bits[2]
    cdef vu64 valid_bits[2]
    cdef pair differing_pairs[2]
    cdef pair valid_pairs[2]
    cdef int i, j, at
    for i in range(2):
        for j in range(2):
            at = (2 * i + j) * VBYTES
            compare_vector(a + at, b + at, size, &differing_bits[j], &valid_bits[j])
        differing_pairs[i] = pair_of(differing_bits[0], differing_bits[1])
        valid_pairs[i] = pair_of(valid_bits[0], valid_bits[1])
    differing_carry[0] = add_pairs(differing, differing_pairs[0], differing_pairs[1])
    valid_carry[0] = add_pairs(valid, valid_pairs[0], valid_pairs[1])


cdef inline BitCounts count_bits(const uint8_t* a, const uint8_t* b, Py_ssize_t size, Py_ssize_t end,
                                 const Upcoming* upcoming) noexcept nogil:
    """Compare `end` bytes. Where counting is slow, adders first reduce eight vectors to one (Harley and Seal)."""
    cdef vu64 differing[3]  # the adders' ones, twos and fours
    cdef vu64 valid[3]
    cdef pair differing_twos[2]  # the carries into the twos
    cdef pair valid_twos[2]
    cdef pair fours
    cdef vu64 differing_total = all_u64(0)
    cdef vu64 valid_total = all_u64(0)
    cdef vu64 differing_bits, valid_bits, differing_line, valid_line
    cdef Py_ssize_t at = 0
    cdef Py_ssize_t j
    if not FAST_POPCOUNT and end >= 16 * VBYTES:
        for j in range(3):
            differing[j] = valid[j] = all_u64(0)
        while at + 8 * VBYTES <= end:
            for j in range(2):
                prefetch_lines(upcoming, size, at + 4 * j * VBYTES, VBYTES // 16)
                compare_four(a + at + 4 * j * VBYTES, b + at + 4 * j * VBYTES, size, differing, valid,
                             &differing_twos[j], &valid_twos[j])
            fours = add_pairs(&differing[1], differing_twos[0], differing_twos[1])
            differing_total += popcount(add_pair(&differing[2], fours))
            fours = add_pairs(&valid[1], valid_twos[0], valid_twos[1])
            valid_total += popcount(add_pair(&valid[2], fours))
            at += 8 * VBYTES
        for j in range(3):  # the totals are in eights: double them, and add the fours, the twos and the ones
            differing_total = differing_total + differing_total + popcount(differing[2 - j])
            valid_total = valid_total + valid_total + popcount(valid[2 - j])
    while at < end:  # a cache line at a time
        prefetch_lines(upcoming, size, at, 1)
        differing_line = valid_line = all_u64(0)
        for j in range(64 // VBYTES):
            compare_vector(a + at + j * VBYTES, b + at + j * VBYTES, size, &differing_bits, &valid_bits)
            differing_line += partial_counts(differing_bits)
            valid_line += partial_counts(valid_bits)
        differing_total += word_counts(differing_line)
        valid_total += word_counts(valid_line)
        at += 64
    cdef uint64_t both = sum_u64(differing_total + (valid_total << 32))  # one sum across the vector serves both
    return BitCounts(differing=<uint32_t>both, valid=both >> 32)


cdef inline double score_pair(const uint8_t* a, const uint8_t* b, Py_ssize_t size, const ScoreRule* rule,
                              const Upcoming* upcoming) noexcept nogil:
    """The score. Any `upcoming` pair is asked for meanwhile."""
    cdef Py_ssize_t part = size // 2 if rule.by_halves else size
    cdef BitCounts first = count_bits(a, b, size, part, upcoming)
    if not rule.by_halves:
        return whole_score(rule, first.differing, first.valid)
    cdef BitCounts second = count_bits(a + part, b + part, size, part, NULL)
    cdef uint32_t differing = first.differing + second.differing
    cdef uint32_t valid = first.valid + second.valid
    return halves_score(rule, differing, valid, first.differing, first.valid)
