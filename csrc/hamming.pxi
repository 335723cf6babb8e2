# Masked Hamming distance between the variants of a probe (its rotations) and rows of a gallery, row by row.
#
# A row or a variant is a code followed by its mask, each a multiple of 64 bytes; a row may go on beyond them. A row
# gets its lowest score, and the first variant that reaches it.
#
# Needs simd.pxi, support.pxi, scoring.pxi (Rule, Scoring, halves_score, whole_score).

cdef enum:
    ROW_GROUP = 4  # rows that stay in the first-level cache while every variant passes

COUNTS_QUICKLY = bool(FAST_POPCOUNT)


cdef inline void compare_vector(const uint8_t* a, const uint8_t* b, Py_ssize_t size, vu64* differing,
                                vu64* valid) noexcept nogil:
    valid[0] = load_bits(a + size) & load_bits(b + size)
    differing[0] = (load_bits(a) ^ load_bits(b)) & valid[0]


cdef inline void compare_four(const uint8_t* a, const uint8_t* b, Py_ssize_t size, vu64* differing, vu64* valid,
                              pair* d_carry, pair* v_carry) noexcept nogil:
    """Add four vectors to the ones of both counts, and give the carries into the twos."""
    cdef vu64 d[2]
    cdef vu64 v[2]
    cdef pair d_pairs[2]
    cdef pair v_pairs[2]
    cdef int i, j
    for i in range(2):
        for j in range(2):
            compare_vector(a + (2 * i + j) * VBYTES, b + (2 * i + j) * VBYTES, size, &d[j], &v[j])
        d_pairs[i], v_pairs[i] = pair_of(d[0], d[1]), pair_of(v[0], v[1])
    d_carry[0], v_carry[0] = add_pairs(differing, d_pairs[0], d_pairs[1]), add_pairs(valid, v_pairs[0], v_pairs[1])


cdef inline uint64_t count_bits(const uint8_t* a, const uint8_t* b, Py_ssize_t size, Py_ssize_t end) noexcept nogil:
    """D + 2³² V over `end` bytes. Where counting is slow, adders first reduce eight vectors to one (Harley, Seal)."""
    cdef vu64 differing[3]
    cdef vu64 valid[3]
    cdef pair d[2]
    cdef pair v[2]
    cdef vu64 d_bits, v_bits, d_line, v_line, d_total = all_u64(0), v_total = all_u64(0)
    cdef Py_ssize_t at = 0, j
    if not FAST_POPCOUNT and end >= 16 * VBYTES:
        for j in range(3):
            differing[j] = valid[j] = all_u64(0)
        while at + 8 * VBYTES <= end:
            for j in range(2):
                compare_four(a + at + 4 * j * VBYTES, b + at + 4 * j * VBYTES, size, differing, valid, &d[j], &v[j])
            d_total += popcount(add_pair(&differing[2], add_pairs(&differing[1], d[0], d[1])))
            v_total += popcount(add_pair(&valid[2], add_pairs(&valid[1], v[0], v[1])))
            at += 8 * VBYTES
        for j in range(3):
            d_total = d_total + d_total + popcount(differing[2 - j])
            v_total = v_total + v_total + popcount(valid[2 - j])
    while at < end:
        d_line = v_line = all_u64(0)
        for j in range(64 // VBYTES):
            compare_vector(a + at + j * VBYTES, b + at + j * VBYTES, size, &d_bits, &v_bits)
            d_line += partial_counts(d_bits)
            v_line += partial_counts(v_bits)
        d_total += word_counts(d_line)
        v_total += word_counts(v_line)
        at += 64
    return sum_u64(d_total + (v_total << 32))


cdef inline double score_pair(const uint8_t* a, const uint8_t* b, Py_ssize_t size, const Rule* rule) noexcept nogil:
    cdef Py_ssize_t part = size // 2 if rule.by_halves else size
    cdef uint64_t first = count_bits(a, b, size, part), both
    if not rule.by_halves:
        return whole_score(rule, <uint32_t>first, first >> 32)
    both = first + count_bits(a + part, b + part, size, part)
    return halves_score(rule, <uint32_t>both, both >> 32, <uint32_t>first, first >> 32)


def hamming_rows(const uint8_t[:, ::1] variants, const uint8_t[:, :] rows, Scoring scoring, double[::1] scores,
                 int32_t[::1] best):
    cdef Py_ssize_t size = variants.shape[1] // 2, n = rows.shape[0], group, first, last, i, variant, ahead, line
    cdef Py_ssize_t lines = ROW_GROUP * 2 * size // 64 // variants.shape[0] + 1
    cdef double score
    with nogil:
        for group in range(round_up(n, ROW_GROUP) // ROW_GROUP):
            first, last = group * ROW_GROUP, min(n, (group + 1) * ROW_GROUP)
            ahead = last * rows.strides[0]
            for i in range(first, last):
                scores[i], best[i] = 1, 0
            for variant in range(variants.shape[0]):
                for line in range(lines):
                    prefetch(&rows[0, 0] + ahead)
                    ahead += 64
                for i in range(first, last):
                    score = score_pair(&variants[variant, 0], &rows[i, 0], size, &scoring.rule)
                    best[i] = variant if score < scores[i] else best[i]
                    scores[i] = min(scores[i], score)
