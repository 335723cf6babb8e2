# A checksum that keeps up with memory: Σ word[i] · key[i] mod 2⁶⁴ over 32-bit words, with odd keys. It changes with
# any change to one word, and is the same on every tier. It guards against damage, not against an attacker.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from common.simd cimport prefetch
from matching.slices cimport TILE_ROWS, turn_four_bytes


cdef uint64_t checksum_of(const uint8_t* row, const uint32_t* keys, Py_ssize_t words) noexcept nogil:
    cdef uint64_t total = 0
    cdef uint32_t word
    cdef Py_ssize_t j
    for j in range(words):
        memcpy(&word, row + 4 * j, 4)
        total += <uint64_t>word * keys[j]
    return total


def checksums(const uint8_t[:, ::1] rows, const int64_t[::1] chosen, const uint32_t[::1] keys, uint64_t[::1] out):
    """The checksum of each row, or of the `chosen` rows if those are not None."""
    cdef bint is_scattered = chosen is not None
    cdef Py_ssize_t i, row, line
    cdef const uint8_t* later
    with nogil:
        for i in range(out.shape[0]):
            row = i
            if is_scattered:
                row = chosen[i]
                later = &rows[chosen[min(i + 2, out.shape[0] - 1)], 0]
                for line in range(rows.shape[1] // 64):
                    prefetch(later + 64 * line)
            out[i] = checksum_of(&rows[row, 0], &keys[0], rows.shape[1] // 4)


def tile_checksums(const uint8_t[:, ::1] tiles, const uint32_t[::1] keys, uint64_t[::1] out):
    """The checksums of the rows of each tile, which holds bit 0 of every row, then bit 1, and so on."""
    cdef Py_ssize_t words = tiles.shape[1] // (4 * TILE_ROWS)
    cdef Py_ssize_t i, j, row
    cdef uint8_t turned[4][TILE_ROWS]  # the bytes of one word of each row
    cdef uint32_t word, key
    cdef uint64_t totals[TILE_ROWS]
    with nogil:
        for i in range(tiles.shape[0]):
            for row in range(TILE_ROWS):
                totals[row] = 0
            for j in range(words):
                turn_four_bytes(&tiles[i, 4 * TILE_ROWS * j], &turned[0][0])
                key = keys[j]
                for row in range(TILE_ROWS):
                    word = turned[0][row] | turned[1][row] << 8 | turned[2][row] << 16 | <uint32_t>turned[3][row] << 24
                    totals[row] += <uint64_t>word * key
            memcpy(&out[TILE_ROWS * i], totals, sizeof(totals))
