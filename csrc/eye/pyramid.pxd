# An image at every scale.

cimport cython

from common.arrays cimport Arrays
from common.scratch cimport Scratch
from eye.geometry cimport Placement
from eye.rays cimport Picture


cdef enum:
    MOST_LEVELS = 16  # no picture has 2¹⁶ pixels along both sides


@cython.final
cdef class Levels:
    cdef Arrays arrays
    cdef Scratch memory
    cdef Picture pictures[MOST_LEVELS]
    cdef int count

    cdef const Picture* level(self, double spacing_px) except NULL nogil
    cdef int cut_view(self, Placement grid, Py_ssize_t rows, Py_ssize_t columns, double spacing_px, Scratch scratch,
                      float* out) except -1 nogil
