# Transposing VBITS rows, so that a vector (a slice) holds one bit position of all of them. Bit k of byte g of a slice
# comes from row 8 g + k.
#
# Positions go in chunks whose slices fit the first-level cache: [valid zeros | valid ones | mask | a vector of zeros].
#
# Needs simd.pxi.

cdef enum:
    CHUNK_BITS = 256
    CHUNK_BYTES = CHUNK_BITS // 8
    NOTHING = 3 * CHUNK_BITS
    STAGED_BYTES = 16 * 64 + 64  # of eight rows, padded so that neighbours fall in different cache sets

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


cdef void slice_chunk(const uint8_t* staged, Py_ssize_t first_byte, vu64* slices) noexcept nogil:
    cdef vu64 turned[16]
    cdef vu64* zeros
    cdef int bit, piece, i
    for bit in range(8):
        for piece in range(CHUNK_BYTES // 16):
            zeros = slices + 128 * piece + bit
            transpose_bytes(staged + staged_at(first_byte + 16 * piece, bit, True), STAGED_BYTES, turned)
            for i in range(16):
                zeros[2 * CHUNK_BITS + 8 * i] = turned[i]
            transpose_bytes(staged + staged_at(first_byte + 16 * piece, bit, False), STAGED_BYTES, turned)
            for i in range(16):
                zeros[CHUNK_BITS + 8 * i] = turned[i] & zeros[2 * CHUNK_BITS + 8 * i]
                zeros[8 * i] = ~turned[i] & zeros[2 * CHUNK_BITS + 8 * i]
