# Working memory and arithmetic that several kernels need.
# Needs simd.pxi.

cdef enum:
    MOST_BUFFERS = 16


@cython.final
cdef class Scratch:
    """Hands out uninitialised buffers, aligned to a cache line, that live as long as it does."""
    cdef void* buffers[MOST_BUFFERS]
    cdef int count

    cdef void* take(self, Py_ssize_t size) except NULL:
        cdef void* buffer = malloc(size + 64) if self.count < MOST_BUFFERS else NULL
        if buffer == NULL:
            raise MemoryError()
        self.buffers[self.count] = buffer
        self.count += 1
        return <void*>((<uintptr_t>buffer + 63) & ~<uintptr_t>63)

    cdef float* floats(self, Py_ssize_t count) except NULL:
        return <float*>self.take(count * sizeof(float))

    def __dealloc__(self):
        cdef int i
        for i in range(self.count):
            free(self.buffers[i])


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return (n + multiple - 1) // multiple * multiple


cdef inline Py_ssize_t wrapped(Py_ssize_t i, Py_ssize_t n) noexcept nogil:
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
