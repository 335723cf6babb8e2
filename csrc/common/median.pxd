# The median of an array.


cdef float median(float* values, Py_ssize_t count) noexcept nogil
