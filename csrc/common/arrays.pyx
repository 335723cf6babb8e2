# The arrays that a kernel is given, checked once at its entry.
#
# A typed memoryview checks no size, and each one adds about a kilobyte of code to every tier.

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport strchr


@cython.final
cdef class Arrays:
    """Gives the data of contiguous arrays that have the expected type and size, and keeps them for as long as it lives.

    Octets are uint8, int8 or bool.
    """

    cdef void* borrow(self, array, Py_ssize_t count, Py_ssize_t item_size, const char* formats, int flags) except NULL:
        require(self.count < MOST_ARRAYS, "fewer arrays")
        cdef Py_buffer* view = &self.views[self.count]
        PyObject_GetBuffer(array, view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
        self.count += 1
        if view.itemsize != item_size or view.len != count * item_size or not strchr(formats, view.format[0]):
            raise ValueError(f"a kernel was given {view.len} bytes of the format {view.format.decode()}; "
                             f"expected {count} items of the format {formats[:1].decode()}")
        return view.buf

    cdef const float* floats(self, array, Py_ssize_t count) except NULL:
        return <const float*>self.borrow(array, count, sizeof(float), "f", 0)

    cdef const int32_t* ints(self, array, Py_ssize_t count) except NULL:
        return <const int32_t*>self.borrow(array, count, sizeof(int32_t), "il", 0)

    cdef const uint8_t* octets(self, array, Py_ssize_t count) except NULL:
        return <const uint8_t*>self.borrow(array, count, 1, "Bb?", 0)

    cdef float* floats_to_fill(self, array, Py_ssize_t count) except NULL:
        return <float*>self.borrow(array, count, sizeof(float), "f", PyBUF_WRITABLE)

    cdef int32_t* ints_to_fill(self, array, Py_ssize_t count) except NULL:
        return <int32_t*>self.borrow(array, count, sizeof(int32_t), "il", PyBUF_WRITABLE)

    cdef uint8_t* octets_to_fill(self, array, Py_ssize_t count) except NULL:
        return <uint8_t*>self.borrow(array, count, 1, "Bb?", PyBUF_WRITABLE)

    def __dealloc__(self):
        cdef int i
        for i in range(self.count):
            PyBuffer_Release(&self.views[i])


cdef Py_ssize_t extent(array, Py_ssize_t axis) except -1:
    """The length of an array along one axis."""
    shape = array.shape
    require(axis < len(shape), "an array with more dimensions")
    return shape[axis]


cdef int require(bint holds, const char* expected) except -1:
    """Refuse arguments with which a kernel would leave its memory."""
    if not holds:
        raise ValueError("a kernel expected " + expected.decode())
    return 0
