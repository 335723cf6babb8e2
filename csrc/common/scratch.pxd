# Working memory for one call of a kernel.

cimport cython


cdef enum:
    CACHE_LINE = 64  # bytes


@cython.final
cdef class Scratch:
    cdef void* newest  # each buffer begins with the address of the one before it

    cdef void* take(self, Py_ssize_t size) except NULL nogil
    cdef float* floats(self, Py_ssize_t count) except NULL nogil
    cdef void* mark(self) noexcept nogil
    cdef void free_since(self, void* mark) noexcept nogil
