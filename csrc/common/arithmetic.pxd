# Small steps of arithmetic that many kernels need.

from common.simd cimport FLOATS, all_f32, load_f32, vf32


cdef inline Py_ssize_t ceil_div(Py_ssize_t n, Py_ssize_t size) noexcept nogil:
    """How many blocks of `size` it takes to hold n things."""
    return (n + size - 1) // size


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(n, multiple) * multiple


cdef inline Py_ssize_t wrapped(Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    """Python's i % n, without a division for an i that is within range."""
    if 0 <= i < n:
        return i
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


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef vf32 sums = all_f32(0)
    cdef float total = 0
    cdef Py_ssize_t i
    for i in range(size // FLOATS):
        sums += load_f32(a + i * FLOATS) * load_f32(b + i * FLOATS)
    for i in range(FLOATS):
        total += (<float*>&sums)[i]
    for i in range(size // FLOATS * FLOATS, size):
        total += a[i] * b[i]
    return total
