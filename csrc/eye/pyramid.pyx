# An image at every scale, so that each step can look at it with the detail it needs.

cimport cython
from libc.stdint cimport uint8_t, uint16_t

from common.arrays cimport Arrays, extent
from common.scratch cimport Scratch
from eye.geometry cimport Placement, Point, chained, grid_around, point
from eye.rays cimport Picture, Rays, borrow_picture, sample_along


cdef void halve_pixels(const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, uint8_t* out) noexcept nogil:
    """The rounded mean of each 2×2 block."""
    cdef const uint8_t* upper
    cdef const uint8_t* lower
    cdef Py_ssize_t y, x
    for y in range(height // 2):
        upper = pixels + 2 * y * width
        lower = upper + width
        for x in range(width // 2):
            out[x] = <uint16_t>(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
        out += width // 2


def halve(image, out):
    """`halve_pixels`, for Python."""
    cdef Arrays arrays = Arrays()
    cdef Py_ssize_t height = extent(image, 0)
    cdef Py_ssize_t width = extent(image, 1)
    cdef const uint8_t* pixels = arrays.octets(image, height * width)
    cdef uint8_t* halved = arrays.octets_to_fill(out, (height // 2) * (width // 2))
    with nogil:
        halve_pixels(pixels, height, width, halved)


@cython.final
cdef class Levels:
    """Level k is the image at 1/2^k of its size, made when it is first needed. Only one thread may use it at a time."""

    def __cinit__(self, image):
        self.arrays = Arrays()
        self.memory = Scratch()
        self.pictures[0] = borrow_picture(self.arrays, image, Placement(axis=point(1, 0), origin=point(0, 0)))
        self.count = 1

    cdef const Picture* level(self, double spacing_px) except NULL nogil:
        """The coarsest level whose pixels are no larger than `spacing_px`, and that has 2×2 to interpolate between."""
        cdef Placement halving = Placement(axis=point(0.5, 0), origin=point(-0.25, -0.25))
        cdef const Picture* finer = &self.pictures[0]
        cdef uint8_t* pixels
        cdef int k = 0
        while (2 << k) <= spacing_px and min(finer.height, finer.width) >= 4:
            k += 1
            if k == self.count:
                pixels = <uint8_t*>self.memory.take((finer.height // 2) * (finer.width // 2))
                halve_pixels(finer.pixels, finer.height, finer.width, pixels)
                self.pictures[k] = Picture(pixels=pixels, height=finer.height // 2, width=finer.width // 2,
                                           at=chained(finer.at, halving))
                self.count += 1
            finer = &self.pictures[k]
        return finer

    cdef int cut_view(self, Placement grid, Py_ssize_t rows, Py_ssize_t columns, double spacing_px, Scratch scratch,
                      float* out) except -1 nogil:
        """The picture whose pixels `grid` takes into the image. Beyond the frame, its last pixels go on."""
        cdef Picture picture = self.level(spacing_px)[0]
        cdef void* mark = scratch.mark()
        cdef float* tops = scratch.floats(2 * columns)  # the view's pixels are rays down its columns
        cdef float* downwards = scratch.floats(2 * columns)
        cdef float* along = scratch.floats(rows)
        cdef int i
        for i in range(columns):
            tops[i] = i
            tops[columns + i] = 0
            downwards[i] = 0
            downwards[columns + i] = 1
        for i in range(rows):
            along[i] = i
        picture.at = chained(grid, picture.at)
        sample_along(&picture, Rays(start=tops, course=downwards, count=columns), along, rows, out)
        scratch.free_since(mark)
        return 0

    def view(self, Point centre, double step_px, out):
        """An upright `cut_view` around a point, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t rows = extent(out, 0)
        cdef Py_ssize_t columns = extent(out, 1)
        cdef float* pixels = arrays.floats_to_fill(out, rows * columns)
        with nogil:
            self.cut_view(grid_around(centre, step_px, rows, columns), rows, columns, step_px, scratch, pixels)
