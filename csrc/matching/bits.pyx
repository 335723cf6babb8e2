# Bit strings on their way to the Hamming kernels. Bit i is bit i % 8 of byte i // 8, and an angle's bits lie together.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport wrapped
from common.scratch cimport Scratch


cdef void or_bits(uint8_t* target, Py_ssize_t to, const uint8_t* source, Py_ssize_t start,
                  Py_ssize_t count) noexcept nogil:
    """Set `count` bits of the target from bit `to` on, where those of the source from bit `start` on are set."""
    cdef Py_ssize_t run
    cdef unsigned value
    while count:
        run = min(count, 8 - to % 8)  # to the end of the target's byte
        value = source[start // 8]
        if start % 8 + run > 8:
            value |= source[start // 8 + 1] << 8
        value = (value >> (start % 8)) & ((1 << run) - 1)
        target[to // 8] |= value << (to % 8)
        to += run
        start += run
        count -= run


def rotations(const uint8_t[::1] row, Py_ssize_t bits, const int64_t[::1] shifts, uint8_t[:, ::1] out):
    """out[i] is the row with its code and its mask, of `bits` bits each, rolled forwards by shifts[i]."""
    cdef Py_ssize_t size = out.shape[1] // 2
    cdef Py_ssize_t i, half, shift
    cdef const uint8_t* source
    cdef uint8_t* target
    with nogil:
        for i in range(shifts.shape[0]):
            shift = wrapped(shifts[i], bits)
            for half in range(2):
                source = &row[half * size]
                target = &out[i, half * size]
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
    cdef Py_ssize_t width = out.shape[1]
    cdef Py_ssize_t pitch = out.shape[2]
    cdef Py_ssize_t groups = pitch * out.shape[0] // len(planes)  # of eight rows, in a plane
    cdef Py_ssize_t done = 0
    cdef Py_ssize_t group, i, x
    cdef Scratch scratch = Scratch()
    cdef uint8_t* lines = <uint8_t*>scratch.take(pitch * width)  # one code, as [byte, column]
    cdef uint8_t* line
    cdef const uint8_t* source
    cdef uint8_t byte
    cdef Py_buffer plane
    for each in planes:
        PyObject_GetBuffer(each, &plane, PyBUF_C_CONTIGUOUS)
        for group in range(groups):
            source = <uint8_t*>plane.buf + 8 * group * width
            line = lines + done % pitch * width
            for x in range(width):
                byte = 0
                for i in range(8):  # doubling shifts the byte; x86 has no vector shift of bytes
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
    """From lines[count, width] to out[width, count]."""
    cdef Py_ssize_t x, i
    for x in range(width):
        for i in range(count):
            out[x * count + i] = lines[i * width + x]


def weighted_counts(const uint8_t[:, ::1] a_code, const uint8_t[:, ::1] a_mask, const uint8_t[:, ::1] b_code,
                    const uint8_t[:, ::1] b_mask, const double[:, ::1] weights, const int64_t[::1] starts,
                    double[:, :, ::1] out):
    """out[i, :, x] = the weights of differing and of valid bits down column x of b, against a from column starts[i]."""
    cdef Py_ssize_t width = weights.shape[1]
    cdef Py_ssize_t i, y, x
    cdef const uint8_t* code
    cdef const uint8_t* mask
    cdef const uint8_t* other_code
    cdef const uint8_t* other_mask
    cdef const double* weight
    cdef double* differing
    cdef double* valid
    with nogil:
        for i in range(starts.shape[0]):
            differing = &out[i, 0, 0]
            valid = &out[i, 1, 0]
            for y in range(weights.shape[0]):
                code = &a_code[y, starts[i]]
                mask = &a_mask[y, starts[i]]
                weight = &weights[y, 0]
                other_code = &b_code[y, 0]
                other_mask = &b_mask[y, 0]
                for x in range(width):
                    valid[x] += weight[x] * <int32_t>(mask[x] & other_mask[x])
                for x in range(width):
                    differing[x] += weight[x] * <int32_t>(mask[x] & other_mask[x] & (code[x] ^ other_code[x]))
