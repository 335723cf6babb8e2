# The sieve: count agreeing and differing bits in a sample of each row, and compare in full only the variants of the
# probe whose surplus of agreeing bits reaches a limit. fastiris/kernels/sieve.py sets that limit.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div, round_up
from common.scratch cimport Scratch
from common.simd cimport LANES, VBITS, VBYTES, WORDS, all_u64, load_bits, lowest_bit, store_bits, sum_each, vu64
from matching.hamming cimport Upcoming, score_pair
from matching.scoring cimport ScoreRule, Scoring
from matching.slice_plan cimport SlicedPlan
from matching.slice_sums cimport Lookahead, Tally, add_chunk, high_planes_for, take_counts
from matching.slices cimport CHUNK_BYTES, CHUNK_SLICES, TILE_ROWS, join_tiles


cdef enum:
    LOOKAHEAD_SURVIVORS = 3  # comparing so many takes as long as a row takes to come from memory


cdef struct Survivor:  # SURVIVOR in fastiris/kernels/sieve.py
    int32_t probe
    int32_t row
    uint32_t marks  # the variants that survive, each as the bit variant % 32


cdef struct SieveProbe:
    const uint16_t* plan
    Py_ssize_t length  # the bytes of a sample's code that the plan covers
    const int32_t* least_surplus  # for each number of valid bits


cdef inline vu64 picked_bits(const uint8_t* line, const uint64_t* picks) noexcept nogil:
    """The picked bits of a line of eight words, folded into one vector."""
    cdef vu64 folded = all_u64(0)
    cdef int i
    for i in range(8 // WORDS):
        folded |= load_bits(line + i * VBYTES) & load_bits(picks + i * WORDS)
    return folded


def sample_rows(const uint8_t[:, :] rows, const uint64_t[:, ::1] masks, uint8_t[:, ::1] out):
    """Fold each eight words of a row's code, and of its mask, into one word of each part.

    `masks` is [part, word], and a row of `out` is [code or mask, part, word].
    """
    cdef Py_ssize_t parts = masks.shape[0]
    cdef Py_ssize_t lines = masks.shape[1] // 8
    cdef Py_ssize_t i, half, part, group, line, j
    cdef const uint8_t* source
    cdef const uint64_t* picks
    cdef uint8_t* target
    cdef vu64 folded[WORDS]
    cdef vu64 words
    with nogil:
        for i in range(rows.shape[0]):
            for half in range(2):
                source = &rows[i, 0] + 64 * lines * half
                for part in range(parts):
                    picks = &masks[part, 0]
                    target = &out[i, 8 * (half * parts + part) * lines]
                    for group in range(ceil_div(lines, WORDS)):
                        for j in range(WORDS):  # the last line stands in for any beyond it
                            line = min(group * WORDS + j, lines - 1)
                            folded[j] = picked_bits(source + 64 * line, picks + 8 * line)
                        words = sum_each(folded)  # no two words of a line give the same bit, so a sum joins them
                        if (group + 1) * WORDS <= lines:
                            store_bits(target + group * VBYTES, words)
                        else:
                            memcpy(target + group * VBYTES, &words, 8 * (lines % WORDS))


cdef inline void flag_variants(const uint16_t* counts, Py_ssize_t variants, const int32_t* least_surplus,
                               uint16_t* flags) noexcept nogil:
    """For VBYTES places, flag the variants that may survive, each as the bit variant % 16.

    `least_surplus` never falls, so the one for a row's fewest valid bits holds for all of its variants.
    """
    cdef int16_t fewest_valid[VBYTES]
    cdef int16_t least[VBYTES]
    cdef uint16_t found[VBYTES]
    cdef const uint16_t* agreeing
    cdef const uint16_t* differing
    cdef uint16_t flag
    cdef Py_ssize_t variant, i
    for i in range(VBYTES):
        fewest_valid[i] = 32767
        found[i] = 0
    for variant in range(variants):
        agreeing = counts + 2 * variant * VBITS
        differing = agreeing + VBITS
        for i in range(VBYTES):
            fewest_valid[i] = min(fewest_valid[i], <int16_t>(agreeing[i] + differing[i]))
    for i in range(VBYTES):
        least[i] = least_surplus[fewest_valid[i]]
    for variant in range(variants):
        agreeing = counts + 2 * variant * VBITS
        differing = agreeing + VBITS
        flag = 1 << (variant & 15)
        for i in range(VBYTES):
            found[i] |= flag if <int16_t>(agreeing[i] - differing[i]) >= least[i] else 0
    memcpy(flags, found, sizeof(found))


cdef inline uint32_t marks_at(const uint16_t* counts, Py_ssize_t variants, const int32_t* least_surplus,
                              uint32_t flags) noexcept nogil:
    """The `Survivor.marks` of one place, from its flags."""
    cdef uint32_t marks = 0
    cdef Py_ssize_t variant
    cdef int32_t agree, differ
    while flags:
        variant = lowest_bit(flags)
        while variant < variants:
            agree = counts[2 * variant * VBITS]
            differ = counts[(2 * variant + 1) * VBITS]
            marks |= <uint32_t>(agree - differ >= least_surplus[agree + differ]) << (variant & 31)
            variant += 16
        flags &= flags - 1
    return marks


cdef Survivor* list_survivors(const uint16_t* counts, Py_ssize_t variants, const int32_t* least_surplus, int32_t probe,
                              Survivor* out) noexcept nogil:
    """Append a probe's survivors in a block, from counts[variant, agreeing or differing, place], and return the end."""
    cdef uint16_t flags[VBITS]
    cdef int16_t flagged_places[VBITS]
    cdef Py_ssize_t flagged = 0
    cdef Py_ssize_t i, place
    cdef int32_t row
    cdef uint32_t marks
    for i in range(VBITS // VBYTES):
        flag_variants(counts + i * VBYTES, variants, least_surplus, flags + i * VBYTES)
    for place in range(VBITS):  # without a branch, which no CPU could predict
        flagged_places[flagged] = place
        flagged += 1 if flags[place] else 0
    for i in range(flagged):
        place = flagged_places[i]
        marks = marks_at(counts + place, variants, least_surplus, flags[place])
        row = place % VBYTES // 16 * TILE_ROWS + place // VBYTES * 16 + place % 16
        out[0] = Survivor(probe=probe, row=row, marks=marks)
        out += 1 if marks else 0
    return out


cdef Survivor* sort_by_row(const Survivor* listed, Py_ssize_t count, Py_ssize_t first_row, Py_ssize_t rows,
                           Survivor* out) noexcept nogil:
    """Append those of a block's survivors that lie in its first `rows`, by rising rows, and return the end."""
    cdef int32_t starts[VBITS + 1]
    cdef Survivor survivor
    cdef Py_ssize_t i
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        starts[listed[i].row + 1] += 1
    for i in range(rows):
        starts[i + 1] += starts[i]
    for i in range(count):
        survivor = listed[i]
        if survivor.row < rows:
            out[starts[survivor.row]] = Survivor(survivor.probe, first_row + survivor.row, survivor.marks)
            starts[survivor.row] += 1
    return out + starts[rows]


def sieve_tiles(list plans, list least_surpluses, const uint8_t[:, ::1] tiles, Py_ssize_t n, uint8_t[::1] out):
    """Write the survivors among `n` rows to `out`, by rising rows, and return how many there are.

    Each probe has a plan and a table of the least surplus. All have equally many variants.
    """
    cdef Py_ssize_t probe_count = len(plans)
    cdef Py_ssize_t variants = (<SlicedPlan>plans[0]).variants
    cdef Py_ssize_t sums = 2 * variants  # the tallies of one probe
    cdef Py_ssize_t size = tiles.shape[1] // TILE_ROWS // 2
    cdef Py_ssize_t length = 0  # of the longest plan
    cdef Py_ssize_t block, first, count, chunk, at, p
    cdef Scratch scratch = Scratch()
    cdef SieveProbe* probes = <SieveProbe*>scratch.take(probe_count * sizeof(SieveProbe))
    cdef const int32_t[::1] least_surplus
    for p in range(probe_count):
        least_surplus = least_surpluses[p]
        probes[p].least_surplus = &least_surplus[0]
        probes[p].plan = (<SlicedPlan>plans[p]).lists
        probes[p].length = (<SlicedPlan>plans[p]).length
        length = max(length, probes[p].length)
    cdef Tally* tallies = <Tally*>scratch.take(sums * sizeof(Tally))
    cdef uint16_t* counts = <uint16_t*>scratch.take(sums * VBITS * sizeof(uint16_t))
    cdef Survivor* listed = <Survivor*>scratch.take(VBITS * probe_count * sizeof(Survivor))  # those of one block
    cdef Survivor* listed_end
    cdef vu64* slices = <vu64*>scratch.take(ceil_div(length, CHUNK_BYTES) * CHUNK_SLICES * VBYTES)
    cdef uint8_t* padded = <uint8_t*>scratch.take(VBITS * 2 * size)
    cdef Survivor* end = <Survivor*>&out[0]
    cdef const uint16_t* plan
    cdef const uint8_t* source
    cdef Lookahead ahead
    cdef int high_planes
    with nogil:
        memset(tallies, 0, sums * sizeof(Tally))
        for block in range(ceil_div(n, VBITS)):
            first = block * VBITS
            count = min(<Py_ssize_t>VBITS, n - first)
            source = &tiles[first // TILE_ROWS, 0]
            ahead = Lookahead(run=source + VBITS * 2 * size, runs=LANES, length=length * TILE_ROWS,
                              pitch=2 * size * TILE_ROWS, to_mask=size * TILE_ROWS, done=0)
            if count <= VBITS - TILE_ROWS:  # too few tiles are left to fill the lanes
                memset(padded, 0, VBITS * 2 * size)
                memcpy(padded, source, round_up(count, TILE_ROWS) * 2 * size)
                source = padded
            for chunk in range(ceil_div(length, CHUNK_BYTES)):
                at = chunk * CHUNK_BYTES
                join_tiles(source + at * TILE_ROWS, size, min(<Py_ssize_t>CHUNK_BYTES, length - at),
                           slices + chunk * CHUNK_SLICES)
            listed_end = listed
            for p in range(probe_count):
                plan = probes[p].plan
                high_planes = high_planes_for(8 * probes[p].length)
                for chunk in range(ceil_div(probes[p].length, CHUNK_BYTES)):
                    plan = add_chunk(tallies, high_planes, slices + chunk * CHUNK_SLICES, plan, &ahead)
                take_counts(tallies, sums, counts)
                listed_end = list_survivors(counts, variants, probes[p].least_surplus, p, listed_end)
            end = sort_by_row(listed, listed_end - listed, first, count, end)
    return end - <Survivor*>&out[0]


cdef inline double lowest_marked(const uint8_t* variants, Py_ssize_t count, uint32_t marks, const uint8_t* row,
                                 Py_ssize_t size, const ScoreRule* rule, const Upcoming* upcoming) noexcept nogil:
    """A row's lowest score with those of `count` variants that are marked."""
    cdef double lowest = 1
    cdef Py_ssize_t variant
    while marks:
        variant = lowest_bit(marks)
        while variant < count:
            lowest = min(lowest, score_pair(variants + 2 * size * variant, row, size, rule, upcoming))
            variant += 32
        marks &= marks - 1
    return lowest


def score_survivors(list probes, const uint8_t[:, :] rows, Scoring scoring, const uint8_t[::1] listed, double[::1] out):
    """out[i] = the score of a listed survivor's whole row at its marks. `probes` are arrays of variants."""
    cdef Py_ssize_t variant_count = probes[0].shape[0]
    cdef Py_ssize_t size = probes[0].shape[1] // 2
    cdef Py_ssize_t i, p
    cdef Scratch scratch = Scratch()
    cdef const uint8_t** variants_of = <const uint8_t**>scratch.take(len(probes) * sizeof(void*))
    cdef const uint8_t[:, ::1] variants
    cdef const Survivor* survivors = <const Survivor*>&listed[0]
    cdef Survivor now, later
    cdef Upcoming upcoming
    for p in range(len(probes)):
        variants = probes[p]
        variants_of[p] = &variants[0, 0]
    with nogil:
        for i in range(out.shape[0]):
            now = survivors[i]
            later = survivors[min(i + LOOKAHEAD_SURVIVORS, out.shape[0] - 1)]
            upcoming = Upcoming(a=variants_of[later.probe] + 2 * size * lowest_bit(later.marks), b=&rows[later.row, 0])
            out[i] = lowest_marked(variants_of[now.probe], variant_count, now.marks, &rows[now.row, 0], size,
                                   &scoring.rule, &upcoming)
