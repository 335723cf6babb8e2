# Yu's equations 1 to 3 for 32×32 blocks and boxes of side 2, 4, 8 and 16.
#
# Each 16-byte lane holds a row of one 16×16 quadrant. A level of the pyramid joins pairs of rows, then pairs of cells
# within a row, and leaves a cell's extremes in its first byte.
#
# Needs simd.pxi.

cdef inline vu64 box_level(vu64* low, vu64* high, int side, vu64 first_bytes) noexcept nogil:
    """Halve the pyramid in place, and return side · Σ (⌊max / side⌋ − ⌊min / side⌋) over its cells."""
    cdef vu64 total = all_u64(0), floor = first_bytes & all_u64(<uint64_t>(256 - side) * 0x0101010101010101ULL), a, b
    cdef int y
    for y in range(16 // side):
        a, b = min_u8(low[2 * y], low[2 * y + 1]), max_u8(high[2 * y], high[2 * y + 1])
        low[y], high[y] = min_u8(a, bytes_after(a, side // 2)), max_u8(b, bytes_after(b, side // 2))
        total += sum_bytes((high[y] & floor) - (low[y] & floor))
    return total


cdef void box_dimensions(const uint8_t* blocks, Py_ssize_t count, double* out) noexcept nogil:
    cdef vu64 low[16]
    cdef vu64 high[16]
    cdef vu64 fine, coarse, lane_starts = all_u64(0)
    cdef const uint8_t* quadrants
    cdef Py_ssize_t i, part, y
    cdef uint64_t a, b
    cdef double n2, n4, n8, n16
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
        a, b = sum_u64(fine), sum_u64(coarse)
        n2, n4 = <uint32_t>a // 2 + 256, <uint32_t>(a >> 32) // 4 + 64
        n8, n16 = <uint32_t>b // 8 + 16, <uint32_t>(b >> 32) // 16 + 4
        # The least-squares slope through four evenly spaced points has the weights (3, 1, −1, −3) / 10.
        out[i] = n2 * n2 * n2 * n4 / (n8 * n16 * n16 * n16)
    for i in range(count):
        out[i] = log2(out[i]) * 0.1


def box_dimension(blocks, allocate):
    """Takes the buffers directly: typed memoryviews would cost as much as the counting of one strip."""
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
