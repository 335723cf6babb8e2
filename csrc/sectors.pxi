# Comparing two fastiris codes sector by sector.
#
# An angle of a code is two 32-bit words, fine and coarse, each holding 16 radii of a real and an imaginary part. A
# surplus is the agreeing less the differing bits among those valid in both masks. Fine bits count twice: neighbours
# are less alike there, so each says more.
#
# Needs simd.pxi.

cdef enum:
    ANGLES = 128
    SECTORS = 16
    SECTOR_ANGLES = ANGLES // SECTORS
    CODE_BYTES = 8 * ANGLES
    TOP_ANGLE = 32  # the path starts and ends under the upper lid, where it need not close

# A vector holds one word of many sectors, so their sums never mix. The sectors are listed twice: then every turn of
# the code is a choice of line and an offset in it.
cdef struct Ring:
    uint32_t words[SECTOR_ANGLES][2][2][2 * SECTORS]  # [angle in its sector, scale, code or mask, sector]

cdef struct Sums:
    int32_t surplus[SECTORS]
    int32_t valid[SECTORS]


cdef void fill_ring(const uint8_t* record, Ring* ring) noexcept nogil:
    cdef int sector, j, scale, part
    cdef uint32_t* line
    for sector in range(SECTORS):
        for j in range(SECTOR_ANGLES):
            for scale in range(2):
                for part in range(2):
                    memcpy(&ring.words[j][scale][part][sector],
                           record + part * CODE_BYTES + (TOP_ANGLE + sector * SECTOR_ANGLES) % ANGLES * 8 + 8 * j
                           + 4 * scale, 4)
    for j in range(4 * SECTOR_ANGLES):
        line = <uint32_t*>ring + 2 * SECTORS * j
        memcpy(line + SECTORS, line, 4 * SECTORS)


cdef void lift_ring(const Ring* ring, int lift, Ring* out) noexcept nogil:
    """Move every bit outwards by `lift` radii; those that come in at an edge are masked."""
    cdef int up = max(lift, 0), down = max(-lift, 0), line, i
    cdef vu64 kept = all_u64((0xffff << up >> down & 0xffff) * 0x0001000100010001ULL)
    for line in range(4 * SECTOR_ANGLES):
        for i in range(SECTORS // FLOATS):
            store_bits(<uint32_t*>out + 2 * SECTORS * line + i * FLOATS,
                       load_bits(<uint32_t*>ring + 2 * SECTORS * line + i * FLOATS) << up >> down & kept)


cdef void sum_sectors(const Ring* moving, const Ring* fixed, int turn, Sums* out) noexcept nogil:
    """Compare, with `moving` rolled forwards by `turn` angles."""
    cdef int part, scale, j, source
    cdef const uint32_t* a
    cdef const uint32_t* b
    cdef vu64 both, valid, differing
    cdef int32_t counts[SECTORS]
    for part in range(SECTORS // FLOATS):
        valid = differing = all_u64(0)
        for scale in range(2):
            valid, differing = valid + valid, differing + differing
            for j in range(SECTOR_ANGLES):
                source = (j - turn) & (ANGLES - 1)
                a = &moving.words[source & (SECTOR_ANGLES - 1)][scale][0][(source >> 3) + part * FLOATS]
                b = &fixed.words[j][scale][0][part * FLOATS]
                both = load_bits(a + 2 * SECTORS) & load_bits(b + 2 * SECTORS)
                valid += partial_counts_32(both)
                differing += partial_counts_32((load_bits(a) ^ load_bits(b)) & both)
        store_bits(out.valid + part * FLOATS, <vu64>word_counts_32(valid))
        store_bits(counts + part * FLOATS, <vu64>word_counts_32(differing))
    for j in range(SECTORS):
        out.surplus[j] = out.valid[j] - 2 * counts[j]


cdef void quarter_phase(const Ring* ring, Ring* out) noexcept nogil:
    """Multiply every response by i: the real and the imaginary part change places, and one of them its sign."""
    cdef const uint32_t* words = <uint32_t*>ring
    cdef uint32_t word
    cdef int line, sector
    for line in range(4 * SECTOR_ANGLES):
        for sector in range(SECTORS):
            word = words[2 * SECTORS * line + sector]
            (<uint32_t*>out)[2 * SECTORS * line + sector] = (word << 16 | word >> 16) ^ (0 if line % 2 else 0xffff)


cdef inline int32_t ring_total(const int32_t* values) noexcept nogil:
    cdef int32_t total = 0
    cdef int sector
    for sector in range(SECTORS):
        total += values[sector]
    return total
