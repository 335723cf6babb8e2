# A checksum that keeps up with memory: Σ word[i] · key[i] mod 2⁶⁴ over 32-bit words, with odd keys. It changes with
# any change to one word, and is the same on every tier. It guards against damage, not against an attacker.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from matching.slices cimport TILE_ROWS, turn_four_bytes


def checksums(const uint8_t[:, ::1] rows, const uint32_t[::1] keys, uint64_t[::1] out):
    """The checksum of each row."""
    cdef Py_ssize_t words = rows.shape[1] // 4
    cdef Py_ssize_t i, j
    cdef const uint8_t* row
    cdef const uint32_t* key = &keys[0]
    cdef uint32_t word
    cdef uint64_t total
    with nogil:
        for i in range(rows.shape[0]):
            row = &rows[i, 0]
            total = 0
            for j in range(words):
                memcpy(&word, row + 4 * j, 4)
                total += <uint64_t>word * key[j]
            out[i] = total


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
