# Small steps of arithmetic that many kernels need.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from common.simd cimport FLOATS, all_f32, load_f32, vf32, vi32


cdef extern from * nogil:
    """
    #define to_floats(wholes) __builtin_convertvector(wholes, vf32)
    """
    vf32 to_floats(vi32)


cdef inline Py_ssize_t ceil_div(Py_ssize_t n, Py_ssize_t size) noexcept nogil:
    """How many blocks of `size` it takes to hold n things."""
    return (n + size - 1) // size


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(n, multiple) * multiple


cdef inline Py_ssize_t wrapped(Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    """Python's i % n, without a division for an i that is at most one turn out of range."""
    if 0 <= i < n:
        return i
    if -n <= i < 2 * n:
        return i + n if i < 0 else i - n
    i %= n
    return i + n if i < 0 else i


cdef inline Py_ssize_t mirrored(Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    """Reflect about the first and the last element, which are not repeated: 2 1 | 0 1 2 3 | 2 1."""
    if n == 1:
        return 0
    i = wrapped(i, 2 * n - 2)
    return i if i < n else 2 * n - 2 - i


cdef inline float clamped(float value, float low, float high) noexcept nogil:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


cdef inline float sum_of_floats(vf32 values) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(FLOATS):
        total += (<float*>&values)[i]
    return total


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef vf32 sums = all_f32(0)
    cdef Py_ssize_t i
    for i in range(size // FLOATS):
        sums += load_f32(a + i * FLOATS) * load_f32(b + i * FLOATS)
    cdef float total = sum_of_floats(sums)
    for i in range(size // FLOATS * FLOATS, size):
        total += a[i] * b[i]
    return total


cdef inline float quick_log(float x) noexcept nogil:
    """Of a positive number, to about six digits, in steps that vectorise: x = m · 2^e with m near 1, then a series."""
    cdef int32_t bits, exponent
    cdef float m, s, series
    memcpy(&bits, &x, 4)
    exponent = (bits - 0x3f3504f3) >> 23  # the bits of √½
    bits -= exponent * (1 << 23)
    memcpy(&m, &bits, 4)
    s = (m - <float>1) / (m + <float>1)
    series = <float>2 + s * s * (<float>(2 / 3.0) + s * s * <float>0.4)  # log m = 2s + 2s³/3 + 2s⁵/5
    return exponent * <float>0.69314718 + s * series
