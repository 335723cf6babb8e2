# Transposing VBITS rows, so that a vector (a slice) holds one bit position of all of them.
#
# Positions go in chunks whose slices fit the second-level cache. Each has two slices side by side: the rows that have
# a valid 0 there, and those that have a valid 1. After the last position comes one at which no row is valid.

from libc.stdint cimport uint8_t

from common.simd cimport VBITS, VBYTES, all_u64, load_bits, load_lanes, prefetch, store_bits, vu64


cdef enum:
    STAGE_LOOKAHEAD_ROWS = 8  # rows lie a power of two apart, so few of a block's lines stay in the nearer caches


SLICE_ROWS = VBITS


cdef inline Py_ssize_t staged_at(Py_ssize_t byte, int bit, int of_mask) noexcept nogil:
    """Where eight staged rows keep one bit of one of their 64 bytes."""
    return (byte // VBYTES * 16 + 2 * bit + of_mask) * VBYTES + byte % VBYTES


cdef void stage_rows(const uint8_t* rows, Py_ssize_t count, Py_ssize_t pitch, Py_ssize_t size,
                     uint8_t* staged) noexcept nogil:
    """Read a cache line of the code and of the mask of each row, once, and transpose the bits of each eight rows."""
    cdef const uint8_t* members[8]
    cdef vu64 v[8]
    cdef Py_ssize_t group, of_mask, part, j
    for group in range(VBYTES):
        for j in range(8):  # the last row stands in for any that the last block lacks
            members[j] = rows + min(8 * group + j, count - 1) * pitch
            prefetch(members[j] + STAGE_LOOKAHEAD_ROWS * pitch)
            prefetch(members[j] + STAGE_LOOKAHEAD_ROWS * pitch + size)
        for of_mask in range(2):
            for part in range(64 // VBYTES):
                for j in range(8):
                    v[j] = load_bits(members[j] + of_mask * size + part * VBYTES)
                transpose_bits(v)
                for j in range(8):
                    store_bits(staged + group * STAGED_BYTES + staged_at(part * VBYTES, j, of_mask), v[j])


cdef void slice_rows(const uint8_t* rows, Py_ssize_t count, Py_ssize_t pitch, Py_ssize_t size, Py_ssize_t length,
                     uint8_t* staged, vu64* slices) noexcept nogil:
    """Slice `length` bytes of rows whose masks lie `size` bytes on. Bit k of byte g of a slice is row 8 g + k."""
    cdef vu64 code[16]
    cdef vu64 mask[16]
    cdef Py_ssize_t line, piece, bit, i
    cdef vu64* out
    for line in range(length // 64):
        stage_rows(rows + 64 * line, count, pitch, size, staged)
        for piece in range(4):
            for bit in range(8):
                transpose_bytes(staged + staged_at(16 * piece, bit, False), STAGED_BYTES, code)
                transpose_bytes(staged + staged_at(16 * piece, bit, True), STAGED_BYTES, mask)
                out = slices + 2 * (512 * line + 128 * piece + bit)
                for i in range(16):
                    out[16 * i] = ~code[i] & mask[i]
                    out[16 * i + 1] = code[i] & mask[i]
    slices[2 * CHUNK_BITS] = slices[2 * CHUNK_BITS + 1] = all_u64(0)


cdef void join_tiles(const uint8_t* tiles, Py_ssize_t size, Py_ssize_t length, vu64* slices) noexcept nogil:
    """Like slice_rows, for rows that are stored in slices already, as LANES tiles: a lane comes from each."""
    cdef Py_ssize_t at
    cdef vu64 code, mask
    for at in range(8 * length):
        code = load_lanes(tiles + 16 * at, 2 * size * TILE_ROWS)
        mask = load_lanes(tiles + 16 * (8 * size + at), 2 * size * TILE_ROWS)
        slices[2 * at] = ~code & mask
        slices[2 * at + 1] = code & mask
    slices[2 * CHUNK_BITS] = slices[2 * CHUNK_BITS + 1] = all_u64(0)
