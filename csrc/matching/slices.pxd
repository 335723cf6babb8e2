# Slices of rows, and the transpositions that make them. slices.pyx explains the method.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from common.simd cimport LANES, all_u64, load_lanes, vu64, zip_bytes


cdef enum:
    CHUNK_BITS = 2048
    CHUNK_BYTES = CHUNK_BITS // 8
    CHUNK_SLICES = 2 * CHUNK_BITS + 2
    STAGED_BYTES = 16 * 64 + 64  # of eight rows, padded so that neighbours fall in different cache sets
    TILE_ROWS = 128  # so that a slice of a stored tile fills a lane


cdef void slice_rows(const uint8_t* rows, Py_ssize_t count, Py_ssize_t pitch, Py_ssize_t size, Py_ssize_t length,
                     uint8_t* staged, vu64* slices) noexcept nogil
cdef void join_tiles(const uint8_t* tiles, Py_ssize_t size, Py_ssize_t length, vu64* slices) noexcept nogil


cdef inline void swap_bits(vu64* v, int distance, uint64_t keep) noexcept nogil:
    """One step of transpose_bits: between vectors that are `distance` apart, swap bits that are as far apart."""
    cdef vu64 swap
    cdef int i, j
    for i in range(4):
        j = i + (i & -distance)
        swap = ((v[j] >> distance) ^ v[j + distance]) & all_u64(keep * 0x0101010101010101ULL)
        v[j + distance] ^= swap
        v[j] ^= swap << distance


cdef inline void transpose_bits(vu64* v) noexcept nogil:
    """Within each byte position of eight vectors, bit i of v[j] changes place with bit j of v[i]."""
    swap_bits(v, 1, 0x55)  # not a loop, which GCC would leave rolled and keep the vectors in memory
    swap_bits(v, 2, 0x33)
    swap_bits(v, 4, 0x0f)


cdef inline void transpose_bytes(const uint8_t* lines, int pitch, vu64* out) noexcept nogil:
    """For 16 bytes of VBYTES lines: byte g of out[i] is byte i of line g."""
    cdef vu64 halfway[16]
    cdef int i, turn
    for i in range(16):
        out[i] = load_lanes(lines + i * pitch, 16 * pitch)
    for turn in range(2):
        for i in range(16):
            halfway[i] = zip_bytes(out[i // 2], out[i // 2 + 8], i % 2)
        for i in range(16):
            out[i] = zip_bytes(halfway[i // 2], halfway[i // 2 + 8], i % 2)


cdef inline void turn_four_bytes(const uint8_t* source, uint8_t* target) noexcept nogil:
    """Between four bytes of each row of a tile, as [byte][row], and their 32 slices. It is its own inverse.

    Bit k of byte g of such a slice is row 16 k + g.
    """
    cdef vu64 v[8]
    cdef int group, lane, j
    for group in range(4 // LANES):
        for j in range(8):
            v[j] = load_lanes(source + group * LANES * TILE_ROWS + 16 * j, TILE_ROWS)
        transpose_bits(v)
        for lane in range(LANES):
            for j in range(8):
                memcpy(target + (group * LANES + lane) * TILE_ROWS + 16 * j, <uint8_t*>&v[j] + 16 * lane, 16)
