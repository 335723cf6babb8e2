# The scores of hamming.pyx for many rows at once, in about a fifth of the operations.

from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.simd cimport VBITS, VBYTES, vu64
from matching.scoring cimport ScoreRule, Scoring, halves_score, keep_lowest, whole_score
from matching.slice_plan cimport SlicedPlan
from matching.slice_sums cimport Lookahead, Tally, add_chunk, high_planes_for, take_counts
from matching.slices cimport CHUNK_BYTES, CHUNK_SLICES, STAGED_BYTES, slice_rows


cdef void score_counts(const uint16_t* counts, const uint16_t* halfway, Py_ssize_t variants, ScoreRule rule,
                       Py_ssize_t count, double* scores, int32_t* best) noexcept nogil:
    """Each row's lowest score and its variant, from counts[variant, agreeing or differing, place of the row].

    For a score by halves, those are of the second half, and `halfway` has the first's. Row 8 g + k has the place
    VBYTES · k + g.
    """
    cdef double score[VBITS]
    cdef double lowest[VBITS]
    cdef double which[VBITS]
    cdef Py_ssize_t variant, i, agreeing, differing, place
    cdef int32_t first_valid
    for i in range(VBITS):
        lowest[i] = 1
        which[i] = 0
    for variant in range(variants):
        agreeing = 2 * variant * VBITS
        differing = (2 * variant + 1) * VBITS
        if rule.by_halves:
            for i in range(VBITS):
                first_valid = halfway[agreeing + i] + halfway[differing + i]
                score[i] = halves_score(&rule, halfway[differing + i] + counts[differing + i],
                                        first_valid + counts[agreeing + i] + counts[differing + i],
                                        halfway[differing + i], first_valid)
        else:
            for i in range(VBITS):
                score[i] = whole_score(&rule, counts[differing + i], counts[agreeing + i] + counts[differing + i])
        keep_lowest(score, VBITS, variant, lowest, which)
    for i in range(count):
        place = i % 8 * VBYTES + i // 8
        scores[i] = lowest[place]
        best[i] = <int32_t>which[place]


def hamming_sliced(list plans, const uint8_t[:, :] rows, Scoring scoring, double[:, :] scores, int32_t[:, :] best):
    """Score the probes of `plans`, which have equally many variants; they share the transposition of the rows."""
    cdef Py_ssize_t probes = len(plans)
    cdef Py_ssize_t variants = (<SlicedPlan>plans[0]).variants
    cdef Py_ssize_t sums = 2 * variants  # the tallies of one probe
    cdef Py_ssize_t size = (<SlicedPlan>plans[0]).length
    cdef Py_ssize_t pitch = rows.strides[0]
    cdef Py_ssize_t n = rows.shape[0]
    cdef Py_ssize_t block, first, count, chunk, at, length, p
    cdef Scratch scratch = Scratch()
    cdef Tally* tallies = <Tally*>scratch.take(probes * sums * sizeof(Tally))
    cdef uint16_t* counts = <uint16_t*>scratch.take((probes + 1) * sums * VBITS * sizeof(uint16_t))
    cdef uint16_t* halfway = counts + sums * VBITS
    cdef vu64* slices = <vu64*>scratch.take(CHUNK_SLICES * VBYTES)
    cdef uint8_t* staged = <uint8_t*>scratch.take(VBYTES * STAGED_BYTES)
    cdef const uint16_t** starts = <const uint16_t**>scratch.take(2 * probes * sizeof(void*))
    cdef const uint16_t** cursors = starts + probes  # how far each plan has been carried out
    cdef const uint8_t* upcoming
    cdef Lookahead ahead
    cdef int high_planes
    for p in range(probes):
        starts[p] = (<SlicedPlan>plans[p]).lists
    with nogil:
        memset(tallies, 0, probes * sums * sizeof(Tally))
        for block in range(ceil_div(n, VBITS)):
            first = block * VBITS
            count = min(<Py_ssize_t>VBITS, n - first)
            memcpy(cursors, starts, probes * sizeof(void*))
            for chunk in range(ceil_div(size, CHUNK_BYTES)):
                at = chunk * CHUNK_BYTES
                length = min(<Py_ssize_t>CHUNK_BYTES, size - at)
                if scoring.rule.by_halves and 2 * at == size:
                    take_counts(tallies, probes * sums, halfway)
                slice_rows(&rows[first, at], count, pitch, size, length, staged, slices)
                # Only the next chunk: whole blocks would push the slices out of the second-level cache.
                upcoming = &rows[first, 0] + (at + length if at + length < size else VBITS * pitch)
                ahead = Lookahead(run=upcoming, runs=VBITS, length=CHUNK_BYTES, pitch=pitch, to_mask=size, done=0)
                high_planes = high_planes_for(8 * (at + length))
                for p in range(probes):
                    cursors[p] = add_chunk(tallies + p * sums, high_planes, slices, cursors[p], &ahead)
            for p in range(probes):
                take_counts(tallies + p * sums, sums, counts)
                score_counts(counts, halfway + p * sums * VBITS, variants, scoring.rule, count, &scores[p, first],
                             &best[p, first])
