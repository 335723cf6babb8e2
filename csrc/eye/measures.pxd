# Quick measures of a strip.

from libc.stdint cimport uint8_t


cdef Py_ssize_t count_visible(const uint8_t* mask) noexcept nogil
