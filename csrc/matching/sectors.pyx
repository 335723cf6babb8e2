# Comparing two fastiris codes sector by sector.
#
# An angle of a code is two 32-bit words, fine and coarse, each holding 16 radii of a real and an imaginary part. A
# surplus is the agreeing less the differing bits among those valid in both masks. Fine bits count twice: neighbours
# are less alike there, so each says more.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from common.simd cimport FLOATS, all_u64, load_bits, partial_counts_32, store_bits, vu64, word_counts_32


cdef void fill_ring(const uint8_t* record, Ring* ring) noexcept nogil:
    """From a record, which is [code or mask, angle, scale] in words."""
    cdef int sector, j, scale, part, first_angle
    cdef const uint8_t* word
    cdef uint32_t* line
    for sector in range(SECTORS):
        first_angle = (TOP_ANGLE + sector * SECTOR_ANGLES) % ANGLES
        for j in range(SECTOR_ANGLES):
            for scale in range(2):
                for part in range(2):
                    word = record + part * CODE_BYTES + 8 * first_angle + 8 * j + 4 * scale
                    memcpy(&ring.words[j][scale][part][sector], word, 4)
    for j in range(RING_LINES):  # the sectors once more
        line = <uint32_t*>ring + 2 * SECTORS * j
        memcpy(line + SECTORS, line, 4 * SECTORS)


cdef void lift_ring(const Ring* ring, int lift, Ring* out) noexcept nogil:
    """Move every bit outwards by `lift` radii; those that come in at an edge are masked."""
    cdef int up = max(lift, 0)
    cdef int down = max(-lift, 0)
    cdef int line, i, at
    cdef uint64_t kept_radii = (0xffff << up >> down) & 0xffff
    cdef vu64 kept = all_u64(kept_radii * 0x0001000100010001ULL)
    for line in range(RING_LINES):
        for i in range(SECTORS // FLOATS):
            at = 2 * SECTORS * line + i * FLOATS
            store_bits(<uint32_t*>out + at, (load_bits(<uint32_t*>ring + at) << up >> down) & kept)


cdef void sum_sectors(const Ring* moving, const Ring* fixed, int turn, SectorSums* out) noexcept nogil:
    """Compare, with `moving` rolled forwards by `turn` angles."""
    cdef int part, scale, j, source
    cdef const uint32_t* a
    cdef const uint32_t* b
    cdef vu64 both, valid, differing
    cdef int32_t counts[SECTORS]
    for part in range(SECTORS // FLOATS):
        valid = differing = all_u64(0)
        for scale in range(2):
            valid += valid  # the fine scale comes first, and so counts twice
            differing += differing
            for j in range(SECTOR_ANGLES):
                source = (j - turn) & (ANGLES - 1)
                a = &moving.words[source & (SECTOR_ANGLES - 1)][scale][0][(source >> 3) + part * FLOATS]
                b = &fixed.words[j][scale][0][part * FLOATS]
                both = load_bits(a + 2 * SECTORS) & load_bits(b + 2 * SECTORS)  # the masks are the next lines
                valid += partial_counts_32(both)
                differing += partial_counts_32((load_bits(a) ^ load_bits(b)) & both)
        store_bits(out.valid + part * FLOATS, <vu64>word_counts_32(valid))
        store_bits(counts + part * FLOATS, <vu64>word_counts_32(differing))
    for j in range(SECTORS):
        out.surplus[j] = out.valid[j] - 2 * counts[j]


cdef void quarter_phase(const Ring* ring, Ring* out) noexcept nogil:
    """Multiply every response by i: the real and the imaginary part change places, and one of them its sign."""
    cdef const uint32_t* words = <uint32_t*>ring
    cdef uint32_t word, negated
    cdef int line, sector
    for line in range(RING_LINES):
        negated = 0 if line % 2 else 0xffff  # the odd lines are masks
        for sector in range(SECTORS):
            word = words[2 * SECTORS * line + sector]
            (<uint32_t*>out)[2 * SECTORS * line + sector] = (word << 16 | word >> 16) ^ negated
