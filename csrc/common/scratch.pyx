# Working memory for one call of a kernel.

cimport cython
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc


@cython.final
cdef class Scratch:
    """Hands out uninitialised buffers, aligned to a cache line, that live as long as it does."""

    cdef void* take(self, Py_ssize_t size) except NULL:
        cdef uintptr_t spare = CACHE_LINE - 1
        cdef void* buffer = malloc(size + CACHE_LINE) if self.count < MOST_BUFFERS else NULL
        if buffer == NULL:
            raise MemoryError()
        self.buffers[self.count] = buffer
        self.count += 1
        return <void*>((<uintptr_t>buffer + spare) & ~spare)

    cdef float* floats(self, Py_ssize_t count) except NULL:
        return <float*>self.take(count * sizeof(float))

    def __dealloc__(self):
        cdef int i
        for i in range(self.count):
            free(self.buffers[i])
