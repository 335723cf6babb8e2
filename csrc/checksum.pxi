# A checksum that keeps up with memory: Σ word[i] · key[i] mod 2⁶⁴ over 32-bit words, with odd keys. It changes with
# any change to one word, and is the same on every tier. It guards against damage, not against an attacker.
# Needs simd.pxi, slices.pxi (TILE_ROWS, turn_four_bytes).

def checksums(const uint8_t[:, ::1] rows, const uint32_t[::1] keys, uint64_t[::1] out):
    cdef Py_ssize_t words = rows.shape[1] // 4, i, j
    cdef const uint8_t* row
    cdef const uint32_t* key = &keys[0]
    cdef uint32_t word
    cdef uint64_t total
    with nogil:
        for i in range(rows.shape[0]):
            row, total = &rows[i, 0], 0
            for j in range(words):
                memcpy(&word, row + 4 * j, 4)
                total += <uint64_t>word * key[j]
            out[i] = total


def gather(const uint8_t[:, ::1] rows, const int64_t[::1] chosen, uint8_t[:, ::1] out):
    """Copy scattered rows. Copying four side by side, and asking for the next four, halves the wait for memory."""
    cdef Py_ssize_t size = rows.shape[1], last = chosen.shape[0] - 1, whole = size // 64 * 64, group, line, j, part, at
    cdef const uint8_t* sources[8]
    cdef uint8_t* targets[4]
    with nogil:
        for group in range((last + 4) // 4):
            for j in range(8):  # the last row stands in for any beyond it
                sources[j] = &rows[chosen[min(4 * group + j, last)], 0]
            for j in range(4):
                targets[j] = &out[min(4 * group + j, last), 0]
            for line in range(size // 64):
                for j in range(4):
                    prefetch(sources[4 + j] + 64 * line)
                    for part in range(64 // VBYTES):
                        at = 64 * line + part * VBYTES
                        store_bits(targets[j] + at, load_bits(sources[j] + at))
            for j in range(4 if whole < size else 0):
                prefetch(sources[4 + j] + whole)
                memcpy(targets[j] + whole, sources[j] + whole, size - whole)


def tile_checksums(const uint8_t[:, ::1] tiles, const uint32_t[::1] keys, uint64_t[::1] out):
    """The checksums of the rows of each tile, which holds bit 0 of every row, then bit 1, and so on."""
    cdef Py_ssize_t words = tiles.shape[1] // (4 * TILE_ROWS), i, j, row
    cdef uint8_t at[4][TILE_ROWS]
    cdef uint32_t word, key
    cdef uint64_t totals[TILE_ROWS]
    with nogil:
        for i in range(tiles.shape[0]):
            for row in range(TILE_ROWS):
                totals[row] = 0
            for j in range(words):
                turn_four_bytes(&tiles[i, 4 * TILE_ROWS * j], &at[0][0])
                key = keys[j]
                for row in range(TILE_ROWS):
                    word = at[0][row] | at[1][row] << 8 | at[2][row] << 16 | <uint32_t>at[3][row] << 24
                    totals[row] += <uint64_t>word * key
            memcpy(&out[TILE_ROWS * i], totals, sizeof(totals))


cdef inline void swap_quarters(uint64_t* lines, int step, uint64_t low) noexcept nogil:
    """In each square of 2·step bytes within eight lines of eight, swap the upper right and the lower left quarter."""
    cdef uint64_t differing
    cdef int j
    for j in range(8):
        if not j & step:
            differing = (lines[j] >> 8 * step ^ lines[j + step]) & low
            lines[j] ^= differing << 8 * step
            lines[j + step] ^= differing


def transpose_blocks(const uint8_t[:, :, ::1] blocks, uint8_t[:, :, ::1] out):
    """Transpose each block of bytes. Its sides are multiples of 8."""
    cdef Py_ssize_t height = blocks.shape[1], width = blocks.shape[2], i, down, across, j
    cdef const uint8_t* source
    cdef uint8_t* target
    cdef uint64_t lines[8]
    with nogil:
        for i in range(blocks.shape[0]):
            for across in range(width // 8):
                for down in range(height // 8):
                    source, target = &blocks[i, 8 * down, 8 * across], &out[i, 8 * across, 8 * down]
                    for j in range(8):
                        memcpy(&lines[j], source + j * width, 8)
                    swap_quarters(lines, 4, 0x00000000FFFFFFFFULL)
                    swap_quarters(lines, 2, 0x0000FFFF0000FFFFULL)
                    swap_quarters(lines, 1, 0x00FF00FF00FF00FFULL)
                    for j in range(8):
                        memcpy(target + j * height, &lines[j], 8)
