# Bit strings on their way to the Hamming kernels. Bit i is bit i % 8 of byte i // 8, and an angle's bits lie together.
# Needs support.pxi.

cdef void or_bits(uint8_t* target, Py_ssize_t to, const uint8_t* source, Py_ssize_t start,
                  Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t run
    cdef unsigned value
    while count:
        run = min(count, 8 - to % 8)
        value = source[start // 8] | (source[start // 8 + 1] << 8 if start % 8 + run > 8 else 0)
        target[to // 8] |= (value >> start % 8 & (1 << run) - 1) << to % 8
        to, start, count = to + run, start + run, count - run


def rotations(const uint8_t[::1] row, Py_ssize_t bits, const int64_t[::1] shifts, uint8_t[:, ::1] out):
    cdef Py_ssize_t size = out.shape[1] // 2, i, half, shift
    cdef const uint8_t* source
    cdef uint8_t* target
    with nogil:
        for i in range(shifts.shape[0]):
            shift = wrapped(shifts[i], bits)
            for half in range(2):
                source, target = &row[half * size], &out[i, half * size]
                if shift % 8 == 0 and bits % 8 == 0:
                    memcpy(target + shift // 8, source, (bits - shift) // 8)
                    memcpy(target, source + (bits - shift) // 8, shift // 8)
                    memset(target + bits // 8, 0, size - bits // 8)
                else:
                    memset(target, 0, size)
                    or_bits(target, shift, source, 0, bits - shift)
                    or_bits(target, 0, source, bits - shift, shift)


def pack_planes(list planes, uint8_t[:, :, ::1] out):
    """Pack contiguous bool arrays of one shape (8 n rows, ...) down their columns, as out[code, column, byte]."""
    cdef Py_ssize_t width = out.shape[1], pitch = out.shape[2], groups = pitch * out.shape[0] // len(planes)
    cdef Py_ssize_t done = 0, group, i, x
    cdef Scratch scratch = Scratch()
    cdef uint8_t* lines = <uint8_t*>scratch.take(pitch * width)
    cdef uint8_t* line
    cdef const uint8_t* source
    cdef uint8_t byte
    cdef Py_buffer plane
    for each in planes:
        PyObject_GetBuffer(each, &plane, PyBUF_C_CONTIGUOUS)
        for group in range(groups):
            source, line = <uint8_t*>plane.buf + 8 * group * width, lines + done % pitch * width
            for x in range(width):
                byte = 0
                for i in range(8):
                    byte = byte + byte + min(source[(7 - i) * width + x], <uint8_t>1)
                line[x] = byte
            done += 1
            if done % pitch == 0:
                if pitch == 4:  # open-iris's own shape; a constant lets the compiler use vectors
                    interleave(lines, width, 4, &out[done // pitch - 1, 0, 0])
                else:
                    interleave(lines, width, pitch, &out[done // pitch - 1, 0, 0])
        PyBuffer_Release(&plane)


cdef inline void interleave(const uint8_t* lines, Py_ssize_t width, Py_ssize_t count, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t x, i
    for x in range(width):
        for i in range(count):
            out[x * count + i] = lines[i * width + x]


def weighted_counts(const uint8_t[:, ::1] a_code, const uint8_t[:, ::1] a_mask, const uint8_t[:, ::1] b_code,
                    const uint8_t[:, ::1] b_mask, const double[:, ::1] weights, const int64_t[::1] starts,
                    double[:, :, ::1] out):
    """out[i, :, x] = the weights of differing and of valid bits down column x of b, against a from column starts[i]."""
    cdef Py_ssize_t width = weights.shape[1], i, y, x
    cdef const uint8_t* code
    cdef const uint8_t* mask
    cdef const uint8_t* other_code
    cdef const uint8_t* other_mask
    cdef const double* weight
    cdef double* differing
    cdef double* valid
    with nogil:
        for i in range(starts.shape[0]):
            differing, valid = &out[i, 0, 0], &out[i, 1, 0]
            for y in range(weights.shape[0]):
                code, mask, weight = &a_code[y, starts[i]], &a_mask[y, starts[i]], &weights[y, 0]
                other_code, other_mask = &b_code[y, 0], &b_mask[y, 0]
                for x in range(width):
                    valid[x] += weight[x] * <int32_t>(mask[x] & other_mask[x])
                for x in range(width):
                    differing[x] += weight[x] * <int32_t>(mask[x] & other_mask[x] & (code[x] ^ other_code[x]))
