# Counting agreeing and differing bits for VBITS rows at once.
#
# Once rows are sliced (slices.pyx), a probe needs no XOR and no AND: it only says which slices to add up
# (slice_plan.pyx), at one full adder each. The sums are kept as bit planes, and become integers at the end.

from libc.stdint cimport uint8_t, uint16_t, uint64_t

from common.simd cimport VBITS, VBYTES, add_pair, add_pairs, all_u64, pair, pair_of, prefetch, vu64
from matching.slice_plan cimport HEADER_WORDS, LOOKAHEAD_WORDS, SLICE_WORDS, ListHeader
from matching.slices cimport transpose_bits


cdef inline vu64 slice_at(const vu64* slices, Py_ssize_t offset, int side) noexcept nogil:
    """The slice at an offset of a plan or, on side 1, its partner at the same position."""
    cdef const uint64_t* words = <uint64_t*>slices + (offset ^ (side * SLICE_WORDS))
    return (<vu64*>words)[0]


cdef inline pair add_eight(vu64* planes, const vu64* slices, const uint16_t* at, int side) noexcept nogil:
    """Add eight slices, or their partners, to the ones and the twos; return the two carries into the fours."""
    cdef pair ones[2]
    cdef pair twos[2]
    cdef int i, j
    for i in range(2):
        for j in range(2):
            if side:  # slices come from the second-level cache, later than the core can look ahead
                prefetch(<uint64_t*>slices + at[LOOKAHEAD_WORDS])
                prefetch(<uint64_t*>slices + at[LOOKAHEAD_WORDS + 1])
            ones[j] = pair_of(slice_at(slices, at[0], side), slice_at(slices, at[1], side))
            at += 2
        twos[i] = add_pairs(&planes[0], ones[0], ones[1])
    return add_pairs(&planes[1], twos[0], twos[1])


cdef inline void add_carry(vu64* planes, int count, vu64 carry) noexcept nogil:
    """Let a carry ripple through `count` planes."""
    cdef vu64 plane
    cdef int i
    for i in range(count):
        plane = planes[i]
        planes[i] = plane ^ carry
        carry &= plane


cdef inline void add_fours(vu64* planes, pair first, pair second) noexcept nogil:
    """Add four carries to the fours of an 8-bit sum."""
    cdef pair eights = add_pairs(&planes[2], first, second)
    cdef vu64 sixteens = add_pair(&planes[3], eights)
    add_carry(planes + 4, 4, sixteens)


cdef inline void add_sum(Tally* tally, int high_planes, const vu64* planes) noexcept nogil:
    """Add an 8-bit sum to a tally."""
    cdef vu64 carry = tally.planes[0] & planes[0]
    cdef int i
    tally.planes[0] ^= planes[0]
    for i in range(1, 8):
        carry = add_pair(&tally.planes[i], pair_of(carry, planes[i]))
    add_carry(tally.planes + 8, high_planes, carry)


cdef const uint16_t* add_chunk(Tally* tallies, int high_planes, const vu64* slices, const uint16_t* plan,
                               Lookahead* ahead) noexcept nogil:
    """Carry out one chunk of a plan, and return the next. The sums must fit 8 + `high_planes` bits."""
    cdef vu64 same[8]  # the planes of the sum of a list's slices
    cdef vu64 opposite[8]  # and of their partners
    cdef const ListHeader* header
    cdef pair same_fours, opposite_fours
    cdef const uint8_t* wanted = ahead.next
    cdef const uint8_t* end = ahead.end
    cdef int i, line
    while plan[0]:
        header = <ListHeader*>plan
        plan += HEADER_WORDS
        for i in range(8):
            same[i] = opposite[i] = all_u64(0)
        if header.eights % 2:
            same[3] = add_pair(&same[2], add_eight(same, slices, plan, 0))
            opposite[3] = add_pair(&opposite[2], add_eight(opposite, slices, plan, 1))
            plan += 8
        for i in range(header.eights // 2):
            if wanted < end:
                for line in range(VBYTES // 8):
                    prefetch(wanted + 64 * line)
                wanted += 8 * VBYTES
            same_fours = add_eight(same, slices, plan, 0)
            opposite_fours = add_eight(opposite, slices, plan, 1)
            add_fours(same, same_fours, add_eight(same, slices, plan + 8, 0))
            add_fours(opposite, opposite_fours, add_eight(opposite, slices, plan + 8, 1))
            plan += 16
        for i in range(header.users):
            add_sum(&tallies[header.tallies[i]], high_planes, same)
            add_sum(&tallies[header.tallies[i] ^ 1], high_planes, opposite)
    ahead.next = wanted
    return plan + 1


cdef void read_tallies(const Tally* tallies, Py_ssize_t count, uint16_t* counts) noexcept nogil:
    """The sums as integers: that of bit k of byte g of the slices is counts[tally, VBYTES · k + g]."""
    cdef Tally turned
    cdef const uint8_t* bytes = <uint8_t*>&turned
    cdef Py_ssize_t t, i
    for t in range(count):
        turned = tallies[t]
        transpose_bits(turned.planes)
        transpose_bits(turned.planes + 8)
        for i in range(VBITS):
            counts[t * VBITS + i] = bytes[i] | bytes[VBITS + i] << 8
