# One step of the image pyramid.
# Needs nothing.

def halve(const uint8_t[:, ::1] image, uint8_t[:, ::1] out):
    """The rounded mean of each 2×2 block."""
    cdef Py_ssize_t y, x, width = out.shape[1]
    cdef const uint8_t* a
    cdef const uint8_t* b
    cdef uint8_t* row
    with nogil:
        for y in range(out.shape[0]):
            a, b, row = &image[2 * y, 0], &image[2 * y + 1, 0], &out[y, 0]
            for x in range(width):
                row[x] = <uint16_t>(a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >> 2
