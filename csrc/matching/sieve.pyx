# The sieve: count agreeing and differing bits in a sample of each row, and compare in full only the variants of the
# probe whose surplus of agreeing bits reaches a limit. fastiris/kernels/sieve.py sets that limit.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div, round_up
from common.scratch cimport Scratch
from common.simd cimport VBITS, VBYTES, vu64
from matching.hamming cimport score_pair
from matching.scoring cimport Scoring
from matching.slice_plan cimport SlicedPlan
from matching.slice_sums cimport Lookahead, Tally, add_chunk, high_planes_for, read_tallies
from matching.slices cimport CHUNK_BYTES, CHUNK_SLICES, TILE_ROWS, join_tiles


def sample_rows(const uint8_t[:, :] rows, const uint64_t[:, ::1] masks, uint8_t[:, ::1] out):
    """Fold each eight words of a row's code, and of its mask, into one word of each part.

    `masks` is [part, word], and a row of `out` is [code or mask, part, word].
    """
    cdef Py_ssize_t parts = masks.shape[0]
    cdef Py_ssize_t lines = masks.shape[1] // 8
    cdef Py_ssize_t i, half, part, line, j
    cdef const uint8_t* source
    cdef uint64_t word, folded
    with nogil:
        for i in range(rows.shape[0]):
            for half in range(2):
                source = &rows[i, 0] + 64 * lines * half
                for part in range(parts):
                    for line in range(lines):
                        folded = 0
                        for j in range(8):
                            memcpy(&word, source + 64 * line + 8 * j, 8)
                            folded |= word & masks[part, 8 * line + j]
                        memcpy(&out[i, 8 * ((half * parts + part) * lines + line)], &folded, 8)


cdef void mark_survivors(const uint16_t* counts, Py_ssize_t variants, const int32_t* least_surplus, Py_ssize_t count,
                         uint32_t* out) noexcept nogil:
    """Mark the variants that survive, from counts[variant, agreeing or differing, place of the row].

    `least_surplus` never falls, so a row's best surplus and its fewest valid bits dismiss most rows at once.
    """
    cdef int16_t most_surplus[VBITS]
    cdef int16_t fewest_valid[VBITS]
    cdef const uint16_t* agreeing
    cdef const uint16_t* differing
    cdef Py_ssize_t variant, i, row
    cdef int32_t agree, differ
    for i in range(VBITS):
        most_surplus[i] = -32767
        fewest_valid[i] = 32767
    for variant in range(variants):
        agreeing = counts + 2 * variant * VBITS
        differing = counts + (2 * variant + 1) * VBITS
        for i in range(VBITS):
            most_surplus[i] = max(most_surplus[i], <int16_t>(agreeing[i] - differing[i]))
            fewest_valid[i] = min(fewest_valid[i], <int16_t>(agreeing[i] + differing[i]))
    memset(out, 0, count * sizeof(uint32_t))
    for i in range(VBITS):
        if most_surplus[i] >= least_surplus[fewest_valid[i]]:
            row = i % VBYTES // 16 * TILE_ROWS + i // VBYTES * 16 + i % 16
            for variant in range(variants if row < count else 0):  # the last block has places without a row
                agree = counts[2 * variant * VBITS + i]
                differ = counts[(2 * variant + 1) * VBITS + i]
                out[row] |= <uint32_t>(agree - differ >= least_surplus[agree + differ]) << (variant % 32)


def sieve_tiles(list plans, const uint8_t[:, ::1] tiles, const int32_t[::1] least_surplus, uint32_t[:, ::1] out):
    """out[probe, row] = the variants that survive, as bit `variant % 32`. The plans are of one length and shape."""
    cdef Py_ssize_t probes = len(plans)
    cdef Py_ssize_t variants = (<SlicedPlan>plans[0]).variants
    cdef Py_ssize_t sums = 2 * variants  # the tallies of one probe
    cdef Py_ssize_t length = (<SlicedPlan>plans[0]).length
    cdef Py_ssize_t chunks = ceil_div(length, CHUNK_BYTES)
    cdef Py_ssize_t size = tiles.shape[1] // TILE_ROWS // 2
    cdef Py_ssize_t n = out.shape[1]
    cdef Py_ssize_t block, first, count, chunk, at, chunk_length, p
    cdef int high_planes = high_planes_for(8 * length)
    cdef Scratch scratch = Scratch()
    cdef Tally* tallies = <Tally*>scratch.take(sums * sizeof(Tally))
    cdef uint16_t* counts = <uint16_t*>scratch.take(sums * VBITS * sizeof(uint16_t))
    cdef vu64* slices = <vu64*>scratch.take(chunks * CHUNK_SLICES * VBYTES)
    cdef uint8_t* padded = <uint8_t*>scratch.take(VBITS * 2 * size)
    cdef const uint16_t** starts = <const uint16_t**>scratch.take(probes * sizeof(void*))
    cdef const uint16_t* plan
    cdef const uint8_t* source
    cdef Lookahead ahead
    for p in range(probes):
        starts[p] = (<SlicedPlan>plans[p]).lists
    with nogil:
        for block in range(ceil_div(n, VBITS)):
            first = block * VBITS
            count = min(<Py_ssize_t>VBITS, n - first)
            source = &tiles[first // TILE_ROWS, 0]
            ahead = Lookahead(next=source + VBITS * 2 * size, end=source + VBITS * 4 * size)
            if count <= VBITS - TILE_ROWS:  # too few tiles are left to fill the lanes
                memset(padded, 0, VBITS * 2 * size)
                memcpy(padded, source, round_up(count, TILE_ROWS) * 2 * size)
                source = padded
            for chunk in range(chunks):
                at = chunk * CHUNK_BYTES
                chunk_length = min(<Py_ssize_t>CHUNK_BYTES, length - at)
                join_tiles(source + at * TILE_ROWS, size, chunk_length, slices + chunk * CHUNK_SLICES)
            for p in range(probes):
                memset(tallies, 0, sums * sizeof(Tally))
                plan = starts[p]
                for chunk in range(chunks):
                    plan = add_chunk(tallies, high_planes, slices + chunk * CHUNK_SLICES, plan, &ahead)
                read_tallies(tallies, sums, counts)
                mark_survivors(counts, variants, &least_surplus[0], count, &out[p, first])


def confirm_survivors(const uint8_t[:, ::1] variants, const uint8_t[:, :] rows, Scoring scoring, double limit,
                      uint32_t[:] marks):
    """Clear the marks of the rows that score above `limit` with every variant that is marked."""
    cdef Py_ssize_t size = variants.shape[1] // 2
    cdef Py_ssize_t i, variant
    cdef uint32_t marked
    with nogil:
        for i in range(rows.shape[0]):
            marked = marks[i]
            if not marked:
                continue
            for variant in range(variants.shape[0]):
                if (marked >> (variant % 32)) & 1:
                    if score_pair(&variants[variant, 0], &rows[i, 0], size, &scoring.rule) <= limit:
                        break
            else:
                marks[i] = 0
