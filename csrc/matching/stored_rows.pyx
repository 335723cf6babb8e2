# Moving stored rows about: gathering scattered ones, and the two steps between rows and tiles.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from common.arithmetic cimport ceil_div
from common.simd cimport VBYTES, load_bits, prefetch, store_bits
from matching.slices cimport TILE_ROWS, turn_four_bytes


def gather(const uint8_t[:, ::1] rows, const int64_t[::1] chosen, uint8_t[:, ::1] out):
    """Copy scattered rows. Copying four side by side, and asking for the next four, halves the wait for memory."""
    cdef Py_ssize_t size = rows.shape[1]
    cdef Py_ssize_t last = chosen.shape[0] - 1
    cdef Py_ssize_t group, line, j, part, at
    cdef Py_ssize_t whole = size // 64 * 64  # the bytes in whole cache lines
    cdef const uint8_t* sources[8]
    cdef uint8_t* targets[4]
    with nogil:
        for group in range(ceil_div(chosen.shape[0], 4)):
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
            if whole < size:
                for j in range(4):
                    prefetch(sources[4 + j] + whole)
                    memcpy(targets[j] + whole, sources[j] + whole, size - whole)


cdef inline void swap_quarters(uint64_t* lines, int step, uint64_t low) noexcept nogil:
    """In each square of 2·step bytes within eight lines of eight, swap the upper right and the lower left quarter."""
    cdef uint64_t differing
    cdef int j
    for j in range(8):
        if not j & step:
            differing = ((lines[j] >> (8 * step)) ^ lines[j + step]) & low
            lines[j] ^= differing << (8 * step)
            lines[j + step] ^= differing


def transpose_blocks(const uint8_t[:, :, ::1] blocks, uint8_t[:, :, ::1] out):
    """Transpose each block of bytes. Its sides are multiples of 8."""
    cdef Py_ssize_t height = blocks.shape[1]
    cdef Py_ssize_t width = blocks.shape[2]
    cdef Py_ssize_t i, down, across, j
    cdef const uint8_t* source
    cdef uint8_t* target
    cdef uint64_t lines[8]
    with nogil:
        for i in range(blocks.shape[0]):
            for across in range(width // 8):
                for down in range(height // 8):
                    source = &blocks[i, 8 * down, 8 * across]
                    target = &out[i, 8 * across, 8 * down]
                    for j in range(8):
                        memcpy(&lines[j], source + j * width, 8)
                    swap_quarters(lines, 4, 0x00000000FFFFFFFFULL)
                    swap_quarters(lines, 2, 0x0000FFFF0000FFFFULL)
                    swap_quarters(lines, 1, 0x00FF00FF00FF00FFULL)
                    for j in range(8):
                        memcpy(target + j * height, &lines[j], 8)


def turn_tiles(const uint8_t[::1] tiles, uint8_t[::1] out):
    """From tiles of bytes, as [byte, row], to tiles of slices, or back."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(tiles.shape[0] // (4 * TILE_ROWS)):
            turn_four_bytes(&tiles[4 * TILE_ROWS * i], &out[4 * TILE_ROWS * i])
