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
    LIST_SLICES = 248  # a multiple of eight whose sum fits eight bits
    HEADER_WORDS = 5
    LOOKAHEAD_WORDS = 16  # a plan is read this far ahead, for prefetching
    STRIDE = VBYTES // 8  # offsets are in 8-byte words, which an address can scale for free

cdef struct Header:
    uint16_t eights
    uint16_t users
    uint16_t tallies[3]  # for each variant that uses the list: 2 · variant, + 1 if its bits are the opposite ones


cdef inline Py_ssize_t variant_at(Py_ssize_t rank, Py_ssize_t variants) noexcept nogil:
    """The variants in the order of their angles, if they come as 0, −1, 1, −2, ... Neighbours have similar masks."""
    cdef Py_ssize_t shift = rank - variants // 2
    return 2 * shift if shift >= 0 else -2 * shift - 1


cdef inline uint64_t spread_bits(uint8_t byte) noexcept nogil:
    """Bit i becomes byte i."""
    return (((byte * 0x0101010101010101ULL) & 0x8040201008040201ULL) + 0x7f7f7f7f7f7f7f7fULL) >> 7 & 0x0101010101010101ULL


cdef void add_digit(const uint8_t* code, const uint8_t* mask, Py_ssize_t length, uint64_t weight,
                    uint64_t* patterns) noexcept nogil:
    """Add a variant's +1, −1 or 0, times `weight`, to the byte of each position."""
    cdef Py_ssize_t i
    for i in range(length):
        patterns[i] += weight * (spread_bits(code[i] & mask[i]) - spread_bits(~code[i] & mask[i]))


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


cdef uint16_t* plan_three(uint16_t* plan, const uint8_t* patterns, Py_ssize_t positions, const Py_ssize_t* members,
                          uint16_t* sorted_offsets) noexcept nogil:
    """Write the lists of three variants. `patterns` holds 13 + a number in balanced ternary for each position."""
    cdef uint16_t* ends[PATTERNS + 1]
    cdef Header header
    cdef int pattern, digits, j
    cdef Py_ssize_t at
    for pattern in range(PATTERNS + 1):
        ends[pattern] = sorted_offsets + pattern * (CHUNK_BITS + 32)
    for at in range(positions):
        pattern = patterns[at] - PATTERNS
        j = max(pattern, -pattern)
        ends[j][0] = (2 * at + (pattern > 0)) * STRIDE
        ends[j] += 1
    for pattern in range(1, PATTERNS + 1):
        header.users, digits = 0, pattern + PATTERNS
        for j in range(3):
            header.tallies[header.users] = 2 * members[j] + (digits % 3 == 0)
            header.users += digits % 3 != 1
            digits //= 3
        at = pattern * (CHUNK_BITS + 32)
        plan = write_lists(plan, header, sorted_offsets + at, ends[pattern] - sorted_offsets - at)
    return plan


@cython.final
cdef class SlicedPlan:
    """The plan for the first `length` bytes of the variants' codes."""
    cdef Scratch scratch
    cdef uint16_t* lists
    cdef Py_ssize_t variants, length

    def __init__(self, const uint8_t[:, ::1] variants, Py_ssize_t length):
        cdef Py_ssize_t size = variants.shape[1] // 2, n = variants.shape[0], threes = round_up(n, 3) // 3
        cdef Py_ssize_t chunks = round_up(length, CHUNK_BYTES) // CHUNK_BYTES, chunk, three, count, j
        cdef Py_ssize_t most_words = CHUNK_BITS + (PATTERNS + CHUNK_BITS // LIST_SLICES + 1) * (HEADER_WORDS + 8)
        cdef Py_ssize_t members[3]
        cdef uint64_t patterns[CHUNK_BYTES]
        cdef uint64_t weight
        cdef const uint8_t* code
        cdef Scratch passing = Scratch()
        cdef uint16_t* sorted_offsets = <uint16_t*>passing.take(2 * (PATTERNS + 1) * (CHUNK_BITS + 32))
        self.scratch, self.variants, self.length = Scratch(), n, length
        self.lists = <uint16_t*>self.scratch.take(2 * (chunks * threes * most_words + LOOKAHEAD_WORDS))
        cdef uint16_t* end = self.lists
        with nogil:
            for chunk in range(chunks):
                count = min(<Py_ssize_t>CHUNK_BYTES, length - chunk * CHUNK_BYTES)
                for three in range(threes):
                    memset(patterns, PATTERNS, sizeof(patterns))
                    memset(members, 0, sizeof(members))
                    weight = 1
                    for j in range(min(3, n - 3 * three)):
                        members[j] = variant_at(3 * three + j, n)
                        code = &variants[members[j], chunk * CHUNK_BYTES]
                        add_digit(code, code + size, count, weight, patterns)
                        weight *= 3
                    end = plan_three(end, <uint8_t*>patterns, 8 * count, members, sorted_offsets)
                end[0] = 0
                end += 1
            memset(end, 0, 2 * LOOKAHEAD_WORDS)
