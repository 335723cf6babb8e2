# Which slices a probe adds up. Where its bit is a valid 1, the rows' valid 1s agree and their valid 0s differ; where it
# is a valid 0, the other way round.
#
# Variants go in threes, which share the work. Write a variant's bit as +1 or −1, or 0 if it is masked: a position then
# has one of 27 patterns, which are 13 if a pattern and its negative count as one and the empty one is left out. The
# slices of a pattern's positions are added up once, and that sum goes to each variant that is valid in the pattern.
#
# Patterns go in chains, along which one variant after another is masked, and a chain has one running sum. A variant
# gets that sum only after the last pattern in which it is valid, so three variants take 16 sums and not 27.
#
# A plan has, for each chunk, any number of lists and then a 0. A list is a ListHeader and the offsets of its slices.

cimport cython
from libc.stdint cimport int8_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.simd cimport count_set_bits, lowest_bit
from matching.slices cimport CHUNK_BITS, CHUNK_BYTES


cdef enum:
    CHUNK_WORDS = CHUNK_BITS // 64
    MOST_SUMMED = (1 << SUM_PLANES) - 1
    MOST_LISTS = PATTERNS + CHUNK_BITS // MOST_SUMMED  # of three variants in one chunk
    OFFSET_GROUP = 4  # a word's offsets are written so many at a time, which spares most mispredicted branches

# The chains, one a line; the empty pattern ends the last. They are of about equal size for iris codes.
cdef int8_t[PATTERNS + 1][3] DIGITS = [
    [1, 1, 1], [1, 0, 1], [0, 0, 1],
    [1, 1, -1], [1, 1, 0], [1, 0, 0],
    [-1, 1, 1], [0, 1, 1], [0, 1, 0],
    [1, -1, 1], [1, -1, 0],
    [0, 1, -1],
    [1, 0, -1], [0, 0, 0],
]


cdef struct Digits:
    Py_ssize_t variant
    uint64_t at[3][CHUNK_WORDS]  # the positions of a chunk where it is −1, 0 and +1
    uint16_t offsets[CHUNK_BITS]  # at each position, of the slice that agrees with it


cdef inline Py_ssize_t variant_at(Py_ssize_t rank, Py_ssize_t variants) noexcept nogil:
    """The variants in the order of their angles, if they come as 0, −1, 1, −2, ... Neighbours have similar masks."""
    cdef Py_ssize_t shift = rank - variants // 2
    return 2 * shift if shift >= 0 else -2 * shift - 1


cdef inline void list_four_offsets(uint64_t bits, Py_ssize_t first, uint16_t* offsets) noexcept nogil:
    """offsets[position] = (2 · position + its bit) · SLICE_WORDS, for four positions at once."""
    cdef uint64_t ones = 0x0001000100010001ULL
    cdef uint64_t spread_bits = (bits * 0x0000200040008001ULL) & ones
    cdef uint64_t positions = first * ones + 0x0003000200010000ULL
    cdef uint64_t four = (2 * positions + spread_bits) * SLICE_WORDS
    memcpy(offsets + first, &four, 8)


cdef void split_by_digit(const uint8_t* code, const uint8_t* mask, Py_ssize_t length, Digits* digits) noexcept nogil:
    cdef uint64_t code_words[CHUNK_WORDS]
    cdef uint64_t mask_words[CHUNK_WORDS]
    cdef Py_ssize_t word, i
    memset(code_words, 0, CHUNK_BYTES)
    memset(mask_words, 0, CHUNK_BYTES)
    memcpy(code_words, code, length)
    memcpy(mask_words, mask, length)
    for word in range(CHUNK_WORDS):
        digits.at[0][word] = ~code_words[word] & mask_words[word]
        digits.at[1][word] = ~mask_words[word]
        digits.at[2][word] = code_words[word] & mask_words[word]
        for i in range(16):
            list_four_offsets(code_words[word] >> (4 * i) & 15, 64 * word + 4 * i, digits.offsets)


cdef Py_ssize_t find_offsets(const Digits* three, int pattern, volatile uint16_t* offsets) noexcept nogil:
    """List the slices that agree with a pattern, and return their number. Up to OFFSET_GROUP more are written.

    The offsets are volatile since GCC would otherwise merge the stores of a group, which takes twice as long.
    """
    cdef uint64_t either[CHUNK_WORDS]
    cdef const int8_t* digit = DIGITS[pattern]
    cdef const uint16_t* agreeing = NULL  # the offsets of a variant that is +1 in the pattern
    cdef uint64_t left, positive, negative
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t word, at, j
    for j in range(3):
        if digit[j] > 0:
            agreeing = &three[j].offsets[0]
    for word in range(CHUNK_WORDS):
        positive = negative = ~0ULL
        for j in range(3):
            positive &= three[j].at[1 + digit[j]][word]
            negative &= three[j].at[1 - digit[j]][word]
        either[word] = positive | negative
    for word in range(CHUNK_WORDS):
        left = either[word]
        at = count
        count += count_set_bits(left)
        while True:
            for j in range(OFFSET_GROUP):
                offsets[at + j] = agreeing[<uint8_t>lowest_bit(left | 1ULL << 63)]
                left &= left - 1
            at += OFFSET_GROUP
            if not left:
                break
        agreeing += 64
    return count


cdef inline bint chain_goes_on(int pattern) noexcept nogil:
    """Whether the next pattern is this one with a variant masked."""
    cdef int j
    for j in range(3):
        if DIGITS[pattern + 1][j] and DIGITS[pattern + 1][j] != DIGITS[pattern][j]:
            return False
    return pattern + 1 < PATTERNS


cdef uint16_t* write_list(uint16_t* plan, const Digits* three, int pattern, const uint16_t* offsets,
                          Py_ssize_t count, bint keeps_sum) noexcept nogil:
    """Append a list of some of a pattern's offsets, and return the plan's new end."""
    cdef ListHeader* header = <ListHeader*>plan
    cdef Py_ssize_t j
    header.users = 0
    header.eights = ceil_div(count, 8)
    header.keeps_sum = keeps_sum
    for j in range(3):
        if DIGITS[pattern][j] and not (keeps_sum and DIGITS[pattern + 1][j]):
            header.tallies[header.users] = 2 * three[j].variant + (1 if DIGITS[pattern][j] < 0 else 0)
            header.users += 1
    memcpy(plan + HEADER_WORDS, offsets, 2 * count)
    for j in range(8):
        plan[HEADER_WORDS + count + j] = 2 * CHUNK_BITS * SLICE_WORDS  # the slice at which no row is valid
    return plan + HEADER_WORDS + 8 * header.eights


cdef uint16_t* write_lists(uint16_t* plan, const Digits* three) noexcept nogil:
    """Append the lists of three variants, and return the plan's new end."""
    cdef uint16_t found[CHUNK_BITS + OFFSET_GROUP]
    cdef Py_ssize_t summed = 0  # the slices in the running sum
    cdef Py_ssize_t count
    cdef const uint16_t* offsets
    cdef int pattern
    for pattern in range(PATTERNS):
        count = find_offsets(three, pattern, found)
        offsets = found
        while summed + count > MOST_SUMMED:
            plan = write_list(plan, three, pattern, offsets, MOST_SUMMED - summed, False)
            offsets += MOST_SUMMED - summed
            count -= MOST_SUMMED - summed
            summed = 0
        if summed + count:
            plan = write_list(plan, three, pattern, offsets, count, chain_goes_on(pattern))
        summed = summed + count if chain_goes_on(pattern) else 0
    return plan


@cython.final
cdef class SlicedPlan:
    """The plan for the first `length` bytes of the variants' codes."""

    def __init__(self, const uint8_t[:, ::1] variants, Py_ssize_t length):
        cdef Py_ssize_t size = variants.shape[1] // 2
        cdef Py_ssize_t n = variants.shape[0]
        cdef Py_ssize_t threes = ceil_div(n, 3)
        cdef Py_ssize_t chunks = ceil_div(length, CHUNK_BYTES)
        cdef Py_ssize_t chunk, three, count, rank, j
        cdef Py_ssize_t most_words = CHUNK_BITS + MOST_LISTS * (HEADER_WORDS + 8) + 1  # of three variants in one chunk
        cdef Digits digits[3]
        cdef const uint8_t* code
        self.scratch = Scratch()
        self.variants = n
        self.length = length
        self.lists = <uint16_t*>self.scratch.take(2 * (chunks * threes * most_words + LOOKAHEAD_WORDS))
        cdef uint16_t* end = self.lists
        with nogil:
            for chunk in range(chunks):
                count = min(<Py_ssize_t>CHUNK_BYTES, length - chunk * CHUNK_BYTES)
                for three in range(threes):
                    for j in range(3):  # a variant beyond the last has no valid bit
                        rank = 3 * three + j
                        digits[j].variant = variant_at(rank, n) if rank < n else 0
                        code = &variants[digits[j].variant, chunk * CHUNK_BYTES]
                        split_by_digit(code, code + size, count if rank < n else 0, &digits[j])
                    end = write_lists(end, digits)
                end[0] = 0
                end += 1
            memset(end, 0, 2 * LOOKAHEAD_WORDS)
