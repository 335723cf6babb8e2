# Yu's equations 1 to 3 for 32×32 blocks and boxes of side 2, 4, 8 and 16.
#
# Each 16-byte lane holds a row of one 16×16 quadrant. A level of the pyramid joins pairs of rows, then pairs of cells
# within a row, and leaves a cell's extremes in its first byte.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport log2
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport strcmp

from common.simd cimport LANES, all_u64, bytes_after, load_quadrants, max_u8, min_u8, prefetch, sum_bytes, sum_u64, vu64


cdef inline vu64 box_level(vu64* low, vu64* high, int side, vu64 first_bytes) noexcept nogil:
    """Halve the pyramid in place, and return side · Σ (⌊max / side⌋ − ⌊min / side⌋) over its cells."""
    cdef vu64 round_down = first_bytes & all_u64(<uint64_t>(256 - side) * 0x0101010101010101ULL)
    cdef vu64 total = all_u64(0)
    cdef vu64 lower, higher
    cdef int y
    for y in range(16 // side):
        lower = min_u8(low[2 * y], low[2 * y + 1])
        higher = max_u8(high[2 * y], high[2 * y + 1])
        low[y] = min_u8(lower, bytes_after(lower, side // 2))
        high[y] = max_u8(higher, bytes_after(higher, side // 2))
        total += sum_bytes((high[y] & round_down) - (low[y] & round_down))
    return total


cdef void box_dimensions(const uint8_t* blocks, Py_ssize_t count, double* out) noexcept nogil:
    cdef vu64 low[16]
    cdef vu64 high[16]
    cdef vu64 lane_starts = all_u64(0)
    cdef vu64 fine, coarse  # each holds the sums of two levels, in the halves of its words
    cdef const uint8_t* quadrants
    cdef Py_ssize_t i, part, y
    cdef uint64_t fine_sums, coarse_sums
    cdef double n2, n4, n8, n16  # the boxes of each side; every cell has one more than its span
    for y in range(LANES):
        (<uint8_t*>&lane_starts)[16 * y] = 255
    for i in range(count):
        fine = coarse = all_u64(0)
        for part in range(4 // LANES):
            quadrants = blocks + 1024 * i + part * LANES // 2 * 512 + part * LANES % 2 * 16
            for y in range(16):
                prefetch(quadrants + 4096 + 32 * y)
                low[y] = high[y] = load_quadrants(quadrants + 32 * y)
            fine += box_level(low, high, 2, all_u64(0x00ff00ff00ff00ffULL))
            fine += box_level(low, high, 4, all_u64(0x000000ff000000ffULL)) << 32
            coarse += box_level(low, high, 8, all_u64(0xff))
            coarse += box_level(low, high, 16, lane_starts) << 32
        fine_sums = sum_u64(fine)
        coarse_sums = sum_u64(coarse)
        n2 = <uint32_t>fine_sums // 2 + 256
        n4 = <uint32_t>(fine_sums >> 32) // 4 + 64
        n8 = <uint32_t>coarse_sums // 8 + 16
        n16 = <uint32_t>(coarse_sums >> 32) // 16 + 4
        # The least-squares slope through four evenly spaced points has the weights (3, 1, −1, −3) / 10.
        out[i] = n2 * n2 * n2 * n4 / (n8 * n16 * n16 * n16)
    for i in range(count):
        out[i] = log2(out[i]) * 0.1


def box_dimension(blocks, allocate):
    """The dimension of each block, in the array that `allocate(n)` gives.

    It takes the buffers directly: typed memoryviews would cost as much as the counting of one strip.
    """
    cdef Py_buffer source, target
    PyObject_GetBuffer(blocks, &source, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    try:
        if source.ndim != 3 or source.shape[1] != 32 or source.shape[2] != 32 or strcmp(source.format, b"B"):
            raise ValueError("expected (n, 32, 32) bytes")
        out = allocate(source.shape[0])
        PyObject_GetBuffer(out, &target, PyBUF_WRITABLE)
        with nogil:
            box_dimensions(<uint8_t*>source.buf, source.shape[0], <double*>target.buf)
        PyBuffer_Release(&target)
        return out
    finally:
        PyBuffer_Release(&source)
