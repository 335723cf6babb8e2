# Which slices a probe adds up. Where its bit is a valid 1, the rows' valid 1s agree and their valid 0s differ; where it
# is a valid 0, the other way round.
#
# Variants go in threes, which share the work. Write a variant's bit as +1 or −1, or 0 if it is masked: a position then
# has one of 27 patterns, which are 13 if a pattern and its negative count as one and the empty one is left out. The
# slices of a pattern's positions are added up once, and that sum goes to each variant that is valid in the pattern.
#
# A plan has, for each chunk, any number of lists and then a 0. A list is a ListHeader and the offsets of its slices.

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.simd cimport lowest_bit
from matching.slices cimport CHUNK_BITS, CHUNK_BYTES


cdef struct Digits:
    Py_ssize_t variant
    uint64_t at[3][CHUNK_WORDS]  # the positions of a chunk where it is −1, 0 and +1


cdef inline Py_ssize_t variant_at(Py_ssize_t rank, Py_ssize_t variants) noexcept nogil:
    """The variants in the order of their angles, if they come as 0, −1, 1, −2, ... Neighbours have similar masks."""
    cdef Py_ssize_t shift = rank - variants // 2
    return 2 * shift if shift >= 0 else -2 * shift - 1


cdef void split_by_digit(const uint8_t* code, const uint8_t* mask, Py_ssize_t length, Digits* digits) noexcept nogil:
    cdef uint64_t code_words[CHUNK_WORDS]
    cdef uint64_t mask_words[CHUNK_WORDS]
    cdef int word
    memset(code_words, 0, CHUNK_BYTES)
    memset(mask_words, 0, CHUNK_BYTES)
    memcpy(code_words, code, length)
    memcpy(mask_words, mask, length)
    for word in range(CHUNK_WORDS):
        digits.at[0][word] = ~code_words[word] & mask_words[word]
        digits.at[1][word] = ~mask_words[word]
        digits.at[2][word] = code_words[word] & mask_words[word]


cdef uint16_t* write_lists(uint16_t* plan, ListHeader header, const uint16_t* offsets,
                           Py_ssize_t count) noexcept nogil:
    """Append as many lists as the offsets take, and return the plan's new end."""
    cdef Py_ssize_t taken, i
    while count:
        taken = min(count, <Py_ssize_t>LIST_SLICES)
        header.eights = ceil_div(taken, 8)
        memcpy(plan, &header, sizeof(ListHeader))
        memcpy(plan + HEADER_WORDS, offsets, 2 * taken)
        for i in range(taken, 8 * header.eights):
            plan[HEADER_WORDS + i] = 2 * CHUNK_BITS * SLICE_WORDS  # the slice at which no row is valid
        plan = plan + HEADER_WORDS + 8 * header.eights
        offsets += taken
        count = count - taken
    return plan


cdef uint16_t* plan_pattern(uint16_t* plan, Digits* three, int pattern) noexcept nogil:
    """Write the lists of one pattern: a number from 1 to 13, whose digits in balanced ternary are the three's bits."""
    cdef uint16_t offsets[CHUNK_BITS]
    cdef const uint64_t* same[3]
    cdef const uint64_t* opposite[3]
    cdef uint64_t positive, negative, either
    cdef ListHeader header
    cdef int digits = pattern + PATTERNS
    cdef int count = 0
    cdef int digit, word, bit, side, j
    memset(&header, 0, sizeof(header))
    for j in range(3):
        digit = digits % 3  # 0, 1 and 2 stand for −1, 0 and +1
        digits //= 3
        same[j] = three[j].at[digit]
        opposite[j] = three[j].at[2 - digit]
        if digit != 1:
            header.tallies[header.users] = 2 * three[j].variant + (1 if digit == 0 else 0)
            header.users += 1
    for word in range(CHUNK_WORDS):
        positive = same[0][word] & same[1][word] & same[2][word]
        negative = opposite[0][word] & opposite[1][word] & opposite[2][word]
        either = positive | negative
        while either:
            bit = lowest_bit(either)
            side = (positive >> bit) & 1
            offsets[count] = (2 * (64 * word + bit) + side) * SLICE_WORDS
            count += 1
            either &= either - 1
    return write_lists(plan, header, offsets, count)


@cython.final
cdef class SlicedPlan:
    """The plan for the first `length` bytes of the variants' codes."""

    def __init__(self, const uint8_t[:, ::1] variants, Py_ssize_t length):
        cdef Py_ssize_t size = variants.shape[1] // 2
        cdef Py_ssize_t n = variants.shape[0]
        cdef Py_ssize_t threes = ceil_div(n, 3)
        cdef Py_ssize_t chunks = ceil_div(length, CHUNK_BYTES)
        cdef Py_ssize_t chunk, three, count, rank, j
        cdef Py_ssize_t most_words = CHUNK_BITS + (PATTERNS + CHUNK_BITS // LIST_SLICES + 1) * (HEADER_WORDS + 8)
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
                    for j in range(PATTERNS):
                        end = plan_pattern(end, digits, j + 1)
                end[0] = 0
                end += 1
            memset(end, 0, 2 * LOOKAHEAD_WORDS)
