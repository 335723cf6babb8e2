# Counting agreeing and differing bits for VBITS rows at once.
#
# Once rows are sliced (slices.pyx), a probe needs no XOR and no AND: it only says which slices to add up
# (slice_plan.pyx), at one full adder each. The sums are kept as bit planes, and become integers at the end.

from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from common.simd cimport (
    LANES, VBITS, VBYTES, add_bits, add_pair, add_pairs, all_u64, pair, pair_of, pinned, prefetch, vu64, widened,
    zip_bytes,
)
from matching.slice_plan cimport HEADER_WORDS, LOOKAHEAD_WORDS, SLICE_WORDS, SUM_PLANES, ListHeader
from matching.slices cimport transpose_bits


cdef inline vu64 slice_at(const vu64* slices, size_t offset, int side) noexcept nogil:
    """The slice at an offset of a plan or, on side 1, its partner at the same position."""
    cdef const uint64_t* words = <uint64_t*>slices + (widened(offset) ^ (side * SLICE_WORDS))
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
    """Add four carries to the fours of a running sum."""
    cdef pair eights = add_pairs(&planes[2], first, second)
    cdef vu64 sixteens = add_pair(&planes[3], eights)
    add_carry(planes + 4, SUM_PLANES - 4, sixteens)


cdef inline void add_sums(vu64* tally, const vu64* planes, vu64* other_tally, const vu64* other_planes,
                          int high_planes) noexcept nogil:
    """Add two running sums to a tally each. They go side by side, since each step of one waits for its carry."""
    cdef vu64 carry = all_u64(0)
    cdef vu64 other_carry = all_u64(0)
    cdef int i
    for i in range(SUM_PLANES):
        carry = add_bits(&tally[i], planes[i], carry)
        other_carry = add_bits(&other_tally[i], other_planes[i], other_carry)
    for i in range(high_planes):
        carry = add_bits(&tally[SUM_PLANES + i], all_u64(0), carry)
        other_carry = add_bits(&other_tally[SUM_PLANES + i], all_u64(0), other_carry)


cdef inline void look_ahead(Lookahead* ahead) noexcept nogil:
    """Ask for a few more lines. Asking for many at once would stall the adders."""
    cdef int line
    if ahead.runs:
        for line in range(LANES):
            prefetch(ahead.run + ahead.done + 64 * line)
            prefetch(ahead.run + ahead.done + 64 * line + ahead.to_mask)
        ahead.done += 64 * LANES
        if ahead.done >= ahead.length:
            ahead.run += ahead.pitch
            ahead.runs -= 1
            ahead.done = 0


cdef const uint16_t* add_chunk(Tally* tallies, int high_planes, const vu64* slices, const uint16_t* plan,
                               Lookahead* ahead) noexcept nogil:
    """Carry out one chunk of a plan, and return the next. The sums must fit SUM_PLANES + `high_planes` bits."""
    cdef vu64 same[SUM_PLANES]  # the running sum of the lists' slices
    cdef vu64 opposite[SUM_PLANES]  # and of their partners
    cdef const ListHeader* header
    cdef pair same_fours, opposite_fours
    cdef int i
    while plan[0]:
        for i in range(SUM_PLANES):
            same[i] = opposite[i] = all_u64(0)
        while True:
            header = <ListHeader*>plan
            plan += HEADER_WORDS
            if header.eights % 2:
                add_carry(same + 3, SUM_PLANES - 3, add_pair(&same[2], add_eight(same, slices, plan, 0)))
                add_carry(opposite + 3, SUM_PLANES - 3, add_pair(&opposite[2], add_eight(opposite, slices, plan, 1)))
                plan += 8
            for i in range(header.eights // 2):
                look_ahead(ahead)
                same_fours = add_eight(same, slices, plan, 0)
                opposite_fours = add_eight(opposite, slices, plan, 1)
                add_fours(same, same_fours, add_eight(same, slices, plan + 8, 0))
                add_fours(opposite, opposite_fours, add_eight(opposite, slices, plan + 8, 1))
                plan += 16
            for i in range(header.users):
                add_sums(tallies[header.tallies[i]].planes, same, tallies[header.tallies[i] ^ 1].planes, opposite,
                         high_planes)
            if not header.keeps_sum:
                break
    return plan + 1


cdef void take_counts(Tally* tallies, Py_ssize_t count, uint16_t* counts) noexcept nogil:
    """Empty the tallies into integers: the sum of bit k of byte g of the slices is counts[tally, VBYTES · k + g]."""
    cdef vu64 low[8]
    cdef vu64 high[8]
    cdef vu64 words
    cdef uint16_t* target
    cdef Py_ssize_t t
    cdef int k, half, lane
    for t in range(count):
        for k in range(8):
            low[k] = tallies[t].planes[k]
            high[k] = tallies[t].planes[8 + k]
            tallies[t].planes[k] = tallies[t].planes[8 + k] = pinned(all_u64(0))  # pinned, or it becomes a slow memset
        transpose_bits(low)
        transpose_bits(high)
        for k in range(8):
            for half in range(2):
                words = zip_bytes(low[k], high[k], half)
                target = counts + t * VBITS + k * VBYTES + 8 * half
                for lane in range(LANES):
                    memcpy(target + 16 * lane, <uint8_t*>&words + 16 * lane, 16)
