# One step of the image pyramid.

from libc.stdint cimport uint8_t, uint16_t


def halve(const uint8_t[:, ::1] image, uint8_t[:, ::1] out):
    """The rounded mean of each 2×2 block."""
    cdef Py_ssize_t width = out.shape[1]
    cdef Py_ssize_t y, x
    cdef const uint8_t* upper
    cdef const uint8_t* lower
    cdef uint8_t* row
    with nogil:
        for y in range(out.shape[0]):
            upper = &image[2 * y, 0]
            lower = &image[2 * y + 1, 0]
            row = &out[y, 0]
            for x in range(width):
                row[x] = <uint16_t>(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
