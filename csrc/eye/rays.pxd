# Sampling a picture along rays.

from libc.stdint cimport int32_t, uint8_t

from common.arrays cimport Arrays
from eye.geometry cimport Placement


cdef enum:
    COVER_MAPS = 3  # the opening between the lids, lashes, and glare


cdef struct Picture:
    const uint8_t* pixels
    int32_t height, width
    Placement at  # from positions in the image to positions in these pixels


cdef struct Rays:
    const float* start  # x of each ray, then y of each
    const float* course  # likewise
    Py_ssize_t count


cdef void sample_along(const Picture* picture, Rays rays, const float* along, Py_ssize_t rows,
                       float* out) noexcept nogil
cdef void sample_cover(const Picture* cover, Rays rays, const float* along, Py_ssize_t rows, float* out) noexcept nogil
cdef Picture borrow_picture(Arrays arrays, pixels, Placement at) except *
cdef Picture borrow_cover(Arrays arrays, cover) except *
