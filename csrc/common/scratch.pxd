# Working memory for one call of a kernel.

cimport cython


cdef enum:
    MOST_BUFFERS = 16
    CACHE_LINE = 64  # bytes


@cython.final
cdef class Scratch:
    cdef void* buffers[MOST_BUFFERS]
    cdef int count

    cdef void* take(self, Py_ssize_t size) except NULL
    cdef float* floats(self, Py_ssize_t count) except NULL
