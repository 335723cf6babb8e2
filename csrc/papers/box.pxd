# The box-counting dimension of 32×32 blocks.

from libc.stdint cimport uint8_t


cdef void box_dimensions(const uint8_t* blocks, Py_ssize_t count, double* out) noexcept nogil
