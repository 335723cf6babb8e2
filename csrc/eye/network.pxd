# A small U-Net, and what it is fed. network.pyx explains the layout.

cimport cython
from libc.stdint cimport int32_t

from common.arrays cimport Arrays
from common.scratch cimport Scratch


cdef struct Layer:
    int32_t size  # the side of its square kernel
    int32_t stride
    int32_t skip  # the earlier layer whose output is added to its doubled input, or −1
    int32_t inputs, outputs  # channels
    int32_t paired  # 1 or 0


cdef struct Exposure:  # fastiris/eye/networks.py explains the fields
    float shadow_floor, least_spread


@cython.final
cdef class Network:
    cdef Arrays arrays
    cdef const Layer* layers
    cdef Py_ssize_t layer_count
    cdef const float* parameters
    cdef readonly Py_ssize_t side_multiple  # of the pictures that it reads
    cdef readonly Py_ssize_t cell_px  # it answers for each square of this side
    cdef readonly Py_ssize_t channels  # of a cell's answers, with padding

    cdef const float* run(self, const float* picture, Py_ssize_t height, Py_ssize_t width,
                          Scratch scratch) except NULL nogil


cdef void standardise_view(float* view, Py_ssize_t size, Exposure exposure) noexcept nogil
