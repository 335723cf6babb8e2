# Which slices a probe adds up. Where its bit is a valid 1, the rows' valid 1s agree and their valid 0s differ; where it
# is a valid 0, the other way round.
#
# Variants go in threes, which share the work. Write a variant's bit as +1 or −1, or 0 if it is masked: a position then
# has one of 27 patterns, which are 13 if a pattern and its negative count as one and the empty one is left out. The
# slices of a pattern's positions are added up once, and that sum goes to each variant that is valid in the pattern.
#
# A plan has, for each chunk, any number of lists and then a 0. A list is a Header and the offsets of its slices.
#
# Needs simd.pxi, support.pxi, slices.pxi (CHUNK_BITS, CHUNK_BYTES).

cdef enum:
    PATTERNS = 13
    CHUNK_WORDS = CHUNK_BITS // 64
    LIST_SLICES = 248  # a multiple of eight whose sum fits eight bits
    HEADER_WORDS = 5
    LOOKAHEAD_WORDS = 16  # a plan is read this far ahead, for prefetching
    STRIDE = VBYTES // 8  # offsets are in 8-byte words, which an address can scale for free

cdef struct Digits:
    Py_ssize_t variant
    uint64_t at[3][CHUNK_WORDS]  # the positions of a chunk where it is −1, 0 and +1

cdef struct Header:
    uint16_t eights
    uint16_t users
    uint16_t tallies[3]  # for each variant that uses the list: 2 · variant, + 1 if its bits are the opposite ones


cdef inline Py_ssize_t variant_at(Py_ssize_t rank, Py_ssize_t variants) noexcept nogil:
    """The variants in the order of their angles, if they come as 0, −1, 1, −2, ... Neighbours have similar masks."""
    cdef Py_ssize_t shift = rank - variants // 2
    return 2 * shift if shift >= 0 else -2 * shift - 1


cdef void split_by_digit(const uint8_t* code, const uint8_t* mask, Py_ssize_t length, Digits* digits) noexcept nogil:
    cdef uint64_t c[CHUNK_WORDS]
    cdef uint64_t m[CHUNK_WORDS]
    cdef int word
    memset(c, 0, CHUNK_BYTES)
    memset(m, 0, CHUNK_BYTES)
    memcpy(c, code, length)
    memcpy(m, mask, length)
    for word in range(CHUNK_WORDS):
        digits.at[0][word], digits.at[1][word], digits.at[2][word] = ~c[word] & m[word], ~m[word], c[word] & m[word]


cdef uint16_t* write_lists(uint16_t* plan, Header header, const uint16_t* offsets, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t taken, i
    while count:
        taken = min(count, <Py_ssize_t>LIST_SLICES)
        header.eights = round_up(taken, 8) // 8
        memcpy(plan, &header, sizeof(Header))
        memcpy(plan + HEADER_WORDS, offsets, 2 * taken)
        for i in range(taken, 8 * header.eights):
            plan[HEADER_WORDS + i] = 2 * CHUNK_BITS * STRIDE
        plan, offsets, count = plan + HEADER_WORDS + 8 * header.eights, offsets + taken, count - taken
    return plan


cdef uint16_t* plan_pattern(uint16_t* plan, Digits* three, int pattern) noexcept nogil:
    """Write the lists of one pattern: a number from 1 to 13, whose digits in balanced ternary are the three's bits."""
    cdef uint16_t offsets[CHUNK_BITS]
    cdef const uint64_t* same[3]
    cdef const uint64_t* opposite[3]
    cdef uint64_t positive, either
    cdef Header header
    cdef int digits = pattern + PATTERNS, count = 0, word, bit, j
    header.users = 0
    for j in range(3):
        same[j], opposite[j] = three[j].at[digits % 3], three[j].at[2 - digits % 3]
        header.tallies[header.users] = 2 * three[j].variant + (digits % 3 == 0)
        header.users += digits % 3 != 1
        digits //= 3
    for word in range(CHUNK_WORDS):
        positive = same[0][word] & same[1][word] & same[2][word]
        either = positive | opposite[0][word] & opposite[1][word] & opposite[2][word]
        while either:
            bit = lowest_bit(either)
            offsets[count] = (2 * (64 * word + bit) + (positive >> bit & 1)) * STRIDE
            count += 1
            either &= either - 1
    return write_lists(plan, header, offsets, count)


@cython.final
cdef class SlicedPlan:
    """The plan for the first `length` bytes of the variants' codes."""
    cdef Scratch scratch
    cdef uint16_t* lists
    cdef Py_ssize_t variants, length

    def __init__(self, const uint8_t[:, ::1] variants, Py_ssize_t length):
        cdef Py_ssize_t size = variants.shape[1] // 2, n = variants.shape[0], threes = round_up(n, 3) // 3
        cdef Py_ssize_t chunks = round_up(length, CHUNK_BYTES) // CHUNK_BYTES, chunk, three, count, rank, j
        cdef Py_ssize_t most_words = CHUNK_BITS + (PATTERNS + CHUNK_BITS // LIST_SLICES + 1) * (HEADER_WORDS + 8)
        cdef Digits digits[3]
        cdef const uint8_t* code
        self.scratch, self.variants, self.length = Scratch(), n, length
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
