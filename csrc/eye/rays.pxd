# Sampling a picture along rays. rays.pyx explains the method.

from libc.stdint cimport int32_t, uint8_t


ctypedef (float, float, float, float) Placement  # (a, b, x, y): the point z is the pixel (a + ib) · z + (x + iy)


cdef struct Picture:
    const uint8_t* pixels
    int32_t height, width
    float a, b, x, y  # its Placement


cdef struct Rays:
    const float* start  # x of each ray, then y of each
    const float* course  # likewise
    Py_ssize_t count


cdef inline Picture placed(const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, Placement at) noexcept nogil:
    return Picture(pixels=pixels, height=height, width=width, a=at[0], b=at[1], x=at[2], y=at[3])


cdef void sample_along(Picture picture, Rays rays, const float* along, Py_ssize_t rows, float* out) noexcept nogil
