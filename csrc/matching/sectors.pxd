# Two codes, compared sector by sector. sectors.pyx explains the method.

from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef enum:
    ANGLES = 128
    SECTORS = 16
    SECTOR_ANGLES = ANGLES // SECTORS
    CODE_BYTES = 8 * ANGLES
    RING_LINES = 4 * SECTOR_ANGLES  # a line of a Ring holds one word of every sector
    TOP_ANGLE = 32  # the path starts and ends under the upper lid, where it need not close


# A vector holds one word of many sectors, so their sums never mix. The sectors are listed twice: then every turn of
# the code is a choice of line and an offset in it.
cdef struct Ring:
    uint32_t words[SECTOR_ANGLES][2][2][2 * SECTORS]  # [angle in its sector, scale, code or mask, sector]


cdef struct SectorSums:
    int32_t surplus[SECTORS]
    int32_t valid[SECTORS]


cdef void fill_ring(const uint8_t* record, Ring* ring) noexcept nogil
cdef void lift_ring(const Ring* ring, int lift, Ring* out) noexcept nogil
cdef void sum_sectors(const Ring* moving, const Ring* fixed, int turn, SectorSums* out) noexcept nogil
cdef void quarter_phase(const Ring* ring, Ring* out) noexcept nogil


cdef inline int32_t ring_total(const int32_t* values) noexcept nogil:
    cdef int32_t total = 0
    cdef int sector
    for sector in range(SECTORS):
        total += values[sector]
    return total
