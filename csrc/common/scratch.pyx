# Working memory for one call of a kernel.

cimport cython
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc


@cython.final
cdef class Scratch:
    """Hands out uninitialised buffers, aligned to a cache line, that live as long as it does. It needs no GIL.

    A step that is repeated takes a `mark` first, and gives its buffers back with `free_since`.
    """

    cdef void* take(self, Py_ssize_t size) except NULL nogil:
        cdef uintptr_t spare = CACHE_LINE - 1
        cdef void** buffer = <void**>malloc(sizeof(void*) + spare + size) if size >= 0 else NULL
        if buffer == NULL:
            with gil:
                raise MemoryError()
        buffer[0] = self.newest
        self.newest = buffer
        return <void*>((<uintptr_t>(buffer + 1) + spare) & ~spare)

    cdef float* floats(self, Py_ssize_t count) except NULL nogil:
        return <float*>self.take(count * sizeof(float))

    cdef void* mark(self) noexcept nogil:
        return self.newest

    cdef void free_since(self, void* mark) noexcept nogil:
        cdef void** buffer
        while self.newest != mark:
            buffer = <void**>self.newest
            self.newest = buffer[0]
            free(buffer)

    def __dealloc__(self):
        self.free_since(NULL)
