# The scores of hamming.pyx, for tiers that count the bits of a vector in one instruction.
#
# A tile is three rows by three variants, whose 18 counts stay in registers, so that each vector that is loaded serves
# three pairs. Rows go in blocks, which stay in the second-level cache while the variants of all probes pass.

from libc.stdint cimport int32_t, uint8_t, uint64_t

from common.arithmetic cimport ceil_div
from common.scratch cimport CACHE_LINE, Scratch
from common.simd cimport (
    FAST_POPCOUNT, MOST_PARTIAL_COUNTS, VBYTES, WORDS, all_u64, keep_order, load_bits, partial_counts, pinned, prefetch,
    store_bits, sum_each, vu64, word_counts,
)
from matching.scoring cimport ScoreRule, Scoring, halves_score, keep_lowest, whole_score


cdef enum:
    TILE_SIDE = 3  # the counts, and a vector of each row's code and mask, then take 24 of the 32 registers
    BLOCK_TILES = 8
    BLOCK_ROWS = BLOCK_TILES * TILE_SIDE
    BLOCK_PAIRS = TILE_SIDE * BLOCK_ROWS  # of a block with three variants


COUNTS_QUICKLY = bool(FAST_POPCOUNT)
# Slices take fewer operations on every tier. With 64-byte vectors, a block of them overfills the second-level cache.
TILES_BEAT_SLICES = bool(FAST_POPCOUNT and VBYTES == 64)


cdef struct VariantVectors:  # one vector of the codes and of the masks of three variants
    vu64 code[TILE_SIDE]
    vu64 mask[TILE_SIDE]


cdef struct RowBlock:
    const uint8_t* rows[BLOCK_ROWS]  # the last row stands in for any that the last block lacks
    Py_ssize_t count
    Py_ssize_t vectors  # in a code; its mask follows
    const uint8_t* ahead  # how far the next block has been asked for
    Py_ssize_t ahead_step  # the bytes by which that moves with each vector of a tile


cdef void interleave_variants(const uint8_t[:, ::1] variants, VariantVectors* out) noexcept nogil:
    """Copy variants to out[three, vector], the order in which tiles read them. The last one fills up its three."""
    cdef Py_ssize_t vectors = variants.shape[1] // 2 // VBYTES
    cdef Py_ssize_t three, j, at
    cdef const uint8_t* variant
    for three in range(ceil_div(variants.shape[0], TILE_SIDE)):
        for j in range(TILE_SIDE):
            variant = &variants[min(three * TILE_SIDE + j, variants.shape[0] - 1), 0]
            for at in range(vectors):
                out[three * vectors + at].code[j] = load_bits(variant + at * VBYTES)
                out[three * vectors + at].mask[j] = load_bits(variant + (vectors + at) * VBYTES)


cdef inline void count_tile(const VariantVectors* variants, RowBlock* block, Py_ssize_t first_row, Py_ssize_t start,
                            Py_ssize_t stop, vu64* sums) noexcept nogil:
    """Add the counts in the vectors from `start` to `stop` to sums[variant, row], as differing + 2³² · valid."""
    cdef vu64 differing[TILE_SIDE][TILE_SIDE]
    cdef vu64 valid[TILE_SIDE][TILE_SIDE]
    cdef vu64 row_code[TILE_SIDE]
    cdef vu64 row_mask[TILE_SIDE]
    cdef vu64 code, mask, both
    cdef const uint8_t* ahead = block.ahead
    cdef Py_ssize_t at, i, j
    for j in range(TILE_SIDE):
        for i in range(TILE_SIDE):
            differing[j][i] = valid[j][i] = all_u64(0)
    for at in range(start, stop):
        prefetch(ahead)
        ahead += block.ahead_step
        for i in range(TILE_SIDE):
            row_code[i] = pinned(load_bits(block.rows[first_row + i] + at * VBYTES))
            row_mask[i] = pinned(load_bits(block.rows[first_row + i] + (block.vectors + at) * VBYTES))
        for j in range(TILE_SIDE):
            code = pinned(variants[at].code[j])
            mask = pinned(variants[at].mask[j])
            for i in range(TILE_SIDE):
                both = pinned(mask & row_mask[i])  # so the XOR and the AND below are one operation on AVX-512
                valid[j][i] += partial_counts(both)
                differing[j][i] += partial_counts((code ^ row_code[i]) & both)
            keep_order()
    block.ahead = ahead
    for j in range(TILE_SIDE):
        for i in range(TILE_SIDE):
            sums[j * BLOCK_ROWS + first_row + i] += word_counts(differing[j][i]) + (word_counts(valid[j][i]) << 32)


cdef void count_block(const VariantVectors* variants, RowBlock* block, Py_ssize_t start, Py_ssize_t stop,
                      uint64_t* counts) noexcept nogil:
    """counts[variant, row] = differing + 2³² · valid, for three variants and the vectors from `start` to `stop`."""
    cdef vu64 sums[BLOCK_PAIRS]
    cdef Py_ssize_t tile, at, end, i
    for i in range(BLOCK_PAIRS):
        sums[i] = pinned(all_u64(0))  # pinned, or it becomes a slow memset
    for tile in range(ceil_div(block.count, TILE_SIDE)):
        at = start
        while at < stop:
            end = min(stop, at + MOST_PARTIAL_COUNTS)
            count_tile(variants, block, tile * TILE_SIDE, at, end, sums)
            at = end
    for i in range(BLOCK_PAIRS // WORDS):
        store_bits(counts + i * WORDS, sum_each(sums + i * WORDS))


cdef inline void score_three(const VariantVectors* variants, RowBlock* block, const ScoreRule* rule,
                             double* scores) noexcept nogil:
    """scores[variant, row], for three variants."""
    cdef uint64_t first[BLOCK_PAIRS]
    cdef uint64_t second[BLOCK_PAIRS]
    cdef uint64_t whole
    cdef Py_ssize_t i
    if rule.by_halves:
        count_block(variants, block, 0, block.vectors // 2, first)
        count_block(variants, block, block.vectors // 2, block.vectors, second)
        for i in range(BLOCK_PAIRS):
            whole = first[i] + second[i]
            scores[i] = halves_score(rule, <int32_t>whole, whole >> 32, <int32_t>first[i], first[i] >> 32)
    else:
        count_block(variants, block, 0, block.vectors, first)
        for i in range(BLOCK_PAIRS):
            scores[i] = whole_score(rule, <int32_t>first[i], first[i] >> 32)


cdef void score_block(const VariantVectors* interleaved, Py_ssize_t variants, RowBlock* block, ScoreRule rule,
                      double* scores, int32_t* best) noexcept nogil:
    """Each row's lowest score with the variants of one probe, and the first variant that reaches it."""
    cdef double of_three[BLOCK_PAIRS]
    cdef double lowest[BLOCK_ROWS]
    cdef double which[BLOCK_ROWS]
    cdef Py_ssize_t variant, i
    for i in range(BLOCK_ROWS):
        lowest[i] = 1
        which[i] = 0
    for variant in range(variants):
        if variant % TILE_SIDE == 0:
            score_three(interleaved + variant // TILE_SIDE * block.vectors, block, &rule, of_three)
        keep_lowest(of_three + variant % TILE_SIDE * BLOCK_ROWS, BLOCK_ROWS, variant, lowest, which)
    for i in range(block.count):
        scores[i] = lowest[i]
        best[i] = <int32_t>which[i]


def hamming_tiled(list probes, const uint8_t[:, :] rows, Scoring scoring, double[:, :] scores, int32_t[:, :] best):
    """Score `probes`, which are arrays of variants of one shape; they share the reading of the rows."""
    cdef Py_ssize_t probe_count = len(probes)
    cdef Py_ssize_t variants = probes[0].shape[0]
    cdef Py_ssize_t vectors = probes[0].shape[1] // 2 // VBYTES
    cdef Py_ssize_t per_probe = ceil_div(variants, TILE_SIDE) * vectors
    cdef Py_ssize_t block_bytes = BLOCK_ROWS * rows.strides[0]
    cdef Py_ssize_t n = rows.shape[0]
    cdef Py_ssize_t index, first, p, i
    cdef Scratch scratch = Scratch()
    cdef VariantVectors* interleaved = <VariantVectors*>scratch.take(probe_count * per_probe * sizeof(VariantVectors))
    cdef RowBlock block
    block.vectors = vectors
    # The requests for the next block are spread over all the work on this one, and skip no line.
    block.ahead_step = min(ceil_div(block_bytes, BLOCK_TILES * probe_count * per_probe), <Py_ssize_t>CACHE_LINE)
    for p in range(probe_count):
        interleave_variants(probes[p], interleaved + p * per_probe)
    with nogil:
        for index in range(ceil_div(n, BLOCK_ROWS)):
            first = index * BLOCK_ROWS
            block.count = min(<Py_ssize_t>BLOCK_ROWS, n - first)
            block.ahead = &rows[first, 0] + block_bytes
            for i in range(BLOCK_ROWS):
                block.rows[i] = &rows[min(first + i, n - 1), 0]
            for p in range(probe_count):
                score_block(interleaved + p * per_probe, variants, &block, scoring.rule, &scores[p, first],
                            &best[p, first])
