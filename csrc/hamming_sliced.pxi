# The scores of hamming.pxi for many rows at once, in about a quarter of the operations.
#
# Once rows are sliced (slices.pxi), a probe needs no XOR and no AND: it only says which slices to add up
# (slice_plan.pxi), at one full adder each. The sums are kept as bit planes, and become integers at the end.
#
# Needs simd.pxi, support.pxi, slices.pxi (CHUNK_BYTES, NOTHING, STAGED_BYTES, slice_chunk, stage_rows, transpose_bits),
# scoring.pxi (Rule, Scoring, halves_score, whole_score), slice_plan.pxi (SlicedPlan, rank_of, sums_of).

cdef enum:
    PLANES = 16  # so a code has fewer than 65,536 bits

cdef struct Tally:
    vu64 planes[PLANES]


cdef inline pair add_eight(vu64* planes, const uint64_t* slices, const uint16_t* at) noexcept nogil:
    """Add eight slices to the ones and the twos, and return the two carries into the fours."""
    cdef pair ones[2]
    cdef pair twos[2]
    cdef int i, j
    for i in range(2):
        for j in range(2):
            ones[j] = pair_of((<vu64*>(slices + at[4 * i + 2 * j]))[0], (<vu64*>(slices + at[4 * i + 2 * j + 1]))[0])
        twos[i] = add_pairs(&planes[0], ones[0], ones[1])
    return add_pairs(&planes[1], twos[0], twos[1])


cdef inline vu64 add_carry(vu64* planes, int count, vu64 carry) noexcept nogil:
    cdef vu64 plane
    cdef int i
    for i in range(count):
        plane = planes[i]
        planes[i] = plane ^ carry
        carry &= plane
    return carry


cdef inline const uint16_t* add_list(Tally* tally, int high_planes, const vu64* slices,
                                     const uint16_t* plan) noexcept nogil:
    """The low eight planes stay in registers. A list has at most 256 slices, so it carries out of them at most once."""
    cdef vu64 planes[8]
    cdef pair first, second
    cdef vu64 carry = all_u64(0)
    cdef int i, groups = plan[0]
    plan += 1
    if not groups:
        return plan
    for i in range(8):
        planes[i] = tally.planes[i]
    for i in range(groups // 2):
        first = add_eight(planes, <uint64_t*>slices, plan)
        second = add_eight(planes, <uint64_t*>slices, plan + 8)
        carry |= add_carry(planes + 4, 4, add_pair(&planes[3], add_pairs(&planes[2], first, second)))
        plan += 16
    if groups % 2:
        carry |= add_carry(planes + 3, 5, add_pair(&planes[2], add_eight(planes, <uint64_t*>slices, plan)))
        plan += 8
    for i in range(8):
        tally.planes[i] = planes[i]
    add_carry(tally.planes + 8, high_planes, carry)
    return plan


cdef void read_tallies(const Tally* tallies, Py_ssize_t sums, uint16_t* counts) noexcept nogil:
    """One probe's sums so far, as integers: that of row 8 g + k is counts[sum, VBYTES · k + g].

    What both variants of a couple wanted is added to the sums of each.
    """
    cdef Tally turned
    cdef const uint8_t* bytes = <uint8_t*>&turned
    cdef uint16_t* out
    cdef Py_ssize_t s, i
    for s in range(sums):
        turned, out = tallies[s], counts + s * VBITS
        transpose_bits(turned.planes)
        transpose_bits(turned.planes + 8)
        for i in range(VBITS):
            out[i] = bytes[i] | bytes[VBITS + i] << 8
        if s % 3 == 2:
            for i in range(VBITS):
                out[i - 2 * VBITS] += out[i]
                out[i - VBITS] += out[i]


cdef void score_counts(const uint16_t* counts, const uint16_t* halfway, Py_ssize_t variants, Rule rule,
                       Py_ssize_t count, double* scores, int32_t* best) noexcept nogil:
    cdef double score[VBITS]
    cdef double lowest[VBITS]
    cdef double which[VBITS]
    cdef Py_ssize_t variant, rank, i, differing, masked, whole = (sums_of(variants) - 1) * VBITS
    for i in range(VBITS):
        lowest[i], which[i] = 1, 0
    for variant in range(variants):
        rank = rank_of(variant, variants)
        differing = (rank // 2 * 6 + rank % 2) * VBITS
        masked = differing + 3 * VBITS
        if rule.by_halves:
            for i in range(VBITS):
                score[i] = halves_score(&rule, counts[differing + i], counts[whole + i] - counts[masked + i],
                                        halfway[differing + i], halfway[whole + i] - halfway[masked + i])
        else:
            for i in range(VBITS):
                score[i] = whole_score(&rule, counts[differing + i], counts[whole + i] - counts[masked + i])
        for i in range(VBITS):
            which[i] = max(which[i], <double>variant if score[i] < lowest[i] else 0)
            lowest[i] = min(score[i], lowest[i])
    for i in range(count):
        scores[i], best[i] = lowest[i % 8 * VBYTES + i // 8], <int32_t>which[i % 8 * VBYTES + i // 8]


def hamming_sliced(list plans, const uint8_t[:, :] rows, Scoring scoring, double[:, :] scores, int32_t[:, :] best):
    """Score the probes of `plans`, which have equally many variants; they share the transposition of the rows."""
    cdef Py_ssize_t probes = len(plans), variants = (<SlicedPlan>plans[0]).variants, sums = sums_of(variants)
    cdef Py_ssize_t size = (<SlicedPlan>plans[0]).size, pitch = rows.strides[0], n = rows.shape[0]
    cdef Py_ssize_t lines = VBITS * pitch // 64 // (size // CHUNK_BYTES * probes * sums) + 1
    cdef Py_ssize_t block, first, count, chunk, at, p, i, line, high_planes
    cdef Scratch scratch = Scratch()
    cdef Tally* tallies = <Tally*>scratch.take(probes * sums * sizeof(Tally))
    cdef uint16_t* counts = <uint16_t*>scratch.take((probes + 1) * sums * VBITS * sizeof(uint16_t))
    cdef uint16_t* halfway = counts + sums * VBITS
    cdef vu64* slices = <vu64*>scratch.take((NOTHING + 1) * VBYTES)
    cdef uint8_t* staged = <uint8_t*>scratch.take(VBYTES * STAGED_BYTES)
    cdef const uint16_t** starts = <const uint16_t**>scratch.take(2 * probes * sizeof(void*))
    cdef const uint16_t** cursors = starts + probes
    cdef const uint8_t* ahead
    for p in range(probes):
        starts[p] = (<SlicedPlan>plans[p]).lists
    with nogil:
        slices[NOTHING] = all_u64(0)
        for block in range(round_up(n, VBITS) // VBITS):
            first = block * VBITS
            count, ahead = min(<Py_ssize_t>VBITS, n - first), &rows[first, 0] + VBITS * pitch
            memset(tallies, 0, probes * sums * sizeof(Tally))
            memcpy(cursors, starts, probes * sizeof(void*))
            high_planes = 0
            for chunk in range(size // CHUNK_BYTES):
                at = chunk * CHUNK_BYTES
                high_planes += (chunk + 1) >> high_planes  # enough to count to chunk + 1
                if scoring.rule.by_halves and 2 * at == size:
                    for p in range(probes):
                        read_tallies(tallies + p * sums, sums, halfway + p * sums * VBITS)
                if at % 64 == 0:
                    stage_rows(&rows[first, at], count, pitch, size, staged)
                slice_chunk(staged, at % 64, slices)
                for p in range(probes):
                    for i in range(sums):
                        for line in range(lines):
                            prefetch(ahead)
                            ahead += 64
                        cursors[p] = add_list(&tallies[p * sums + i], high_planes, slices, cursors[p])
            for p in range(probes):
                read_tallies(tallies + p * sums, sums, counts)
                score_counts(counts, halfway + p * sums * VBITS, variants, scoring.rule, count, &scores[p, first],
                             &best[p, first])
