# The arrays that a kernel is given, checked once at its entry.

cimport cython
from libc.stdint cimport int32_t, uint8_t


cdef enum:
    MOST_ARRAYS = 16


@cython.final
cdef class Arrays:
    cdef Py_buffer views[MOST_ARRAYS]
    cdef int count

    cdef void* borrow(self, array, Py_ssize_t count, Py_ssize_t item_size, const char* formats, int flags) except NULL
    cdef const float* floats(self, array, Py_ssize_t count) except NULL
    cdef const int32_t* ints(self, array, Py_ssize_t count) except NULL
    cdef const uint8_t* octets(self, array, Py_ssize_t count) except NULL
    cdef float* floats_to_fill(self, array, Py_ssize_t count) except NULL
    cdef int32_t* ints_to_fill(self, array, Py_ssize_t count) except NULL
    cdef uint8_t* octets_to_fill(self, array, Py_ssize_t count) except NULL


cdef Py_ssize_t extent(array, Py_ssize_t axis) except -1
cdef int require(bint holds, const char* expected) except -1
