# A strip[radius, angle], and its local contrast. The angle wraps around. A mask holds 1 on the iris, and 0 elsewhere.

cimport cython
from libc.stdint cimport int32_t, uint8_t

from common.arithmetic cimport clamped
from common.arrays cimport Arrays
from common.scratch cimport Scratch
from common.separable cimport Taps


cdef enum:
    STRIP_ROWS = 80
    STRIP_COLUMNS = 512
    STRIP_SIZE = STRIP_ROWS * STRIP_COLUMNS
    CELL_ROWS = 4  # what varies slowly is found for cells of so many pixels
    CELL_COLUMNS = 8
    GRID_ROWS = STRIP_ROWS // CELL_ROWS
    GRID_COLUMNS = STRIP_COLUMNS // CELL_COLUMNS
    GRID_SIZE = GRID_ROWS * GRID_COLUMNS


cdef struct Surface:  # bilinear, through the centres of the cells
    float rows[GRID_ROWS * STRIP_COLUMNS]  # each row of cells, interpolated along the angle


cdef struct SurfaceRow:  # a row of pixels, between two rows of a Surface
    const float* above
    const float* below
    float share


cdef inline SurfaceRow surface_row(const Surface* surface, int y) noexcept nogil:
    cdef float place = clamped((y + <float>0.5) / <float>CELL_ROWS - <float>0.5, 0, GRID_ROWS - 1)
    cdef int row = <int>place
    return SurfaceRow(above=&surface.rows[row * STRIP_COLUMNS],
                      below=&surface.rows[min(row + 1, <int>GRID_ROWS - 1) * STRIP_COLUMNS], share=place - row)


cdef inline float surface_at(SurfaceRow row, Py_ssize_t x) noexcept nogil:
    return row.above[x] + row.share * (row.below[x] - row.above[x])


cdef void fit_surface(const float* cells, Surface* surface) noexcept nogil


@cython.final
cdef class Contrast:
    cdef Arrays arrays
    cdef const float* log  # of each grey level
    cdef Taps down, across  # in cells
    cdef const int32_t* sampled  # flat indices of pixels
    cdef Py_ssize_t sampled_count
    cdef float least_spread, limit

    cdef void read_logs(self, const uint8_t* pixels, float* logs) noexcept nogil
    cdef int find_background(self, const float* logs, const uint8_t* mask, Scratch scratch,
                             Surface* background) except -1 nogil
    cdef float find_spread(self, const float* logs, const uint8_t* mask, const Surface* background,
                           Scratch scratch) except -1 nogil
    cdef float find_texture(self, const float* logs, const uint8_t* mask, Scratch scratch,
                            float* texture) except -1 nogil
