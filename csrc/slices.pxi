# Transposing VBITS rows, so that a vector (a slice) holds one bit position of all of them.
#
# Positions go in chunks whose slices fit the second-level cache. Each has two slices side by side: the rows that have
# a valid 0 there, and those that have a valid 1. After the last position comes one at which no row is valid.
#
# Needs simd.pxi.

cdef enum:
    CHUNK_BITS = 2048
    CHUNK_BYTES = CHUNK_BITS // 8
    CHUNK_SLICES = 2 * CHUNK_BITS + 2
    STAGED_BYTES = 16 * 64 + 64  # of eight rows, padded so that neighbours fall in different cache sets
    TILE_ROWS = 128  # so that a slice of a stored tile fills a lane

SLICE_ROWS = VBITS


cdef inline void swap_bits(vu64* v, int distance, uint64_t keep) noexcept nogil:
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
        for of_mask in range(2):
            for part in range(64 // VBYTES):
                for j in range(8):
                    v[j] = load_bits(members[j] + of_mask * size + part * VBYTES)
                transpose_bits(v)
                for j in range(8):
                    store_bits(staged + group * STAGED_BYTES + staged_at(part * VBYTES, j, of_mask), v[j])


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
                    out[16 * i], out[16 * i + 1] = ~code[i] & mask[i], code[i] & mask[i]
    slices[2 * CHUNK_BITS] = slices[2 * CHUNK_BITS + 1] = all_u64(0)


cdef void join_tiles(const uint8_t* tiles, Py_ssize_t size, Py_ssize_t length, vu64* slices) noexcept nogil:
    """The same for rows that are stored in slices, as LANES tiles: a lane from each."""
    cdef Py_ssize_t at
    cdef vu64 code, mask
    for at in range(8 * length):
        code = load_lanes(tiles + 16 * at, 2 * size * TILE_ROWS)
        mask = load_lanes(tiles + 16 * (8 * size + at), 2 * size * TILE_ROWS)
        slices[2 * at], slices[2 * at + 1] = ~code & mask, code & mask
    slices[2 * CHUNK_BITS] = slices[2 * CHUNK_BITS + 1] = all_u64(0)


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


def turn_tiles(const uint8_t[::1] tiles, uint8_t[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(tiles.shape[0] // (4 * TILE_ROWS)):
            turn_four_bytes(&tiles[4 * TILE_ROWS * i], &out[4 * TILE_ROWS * i])
