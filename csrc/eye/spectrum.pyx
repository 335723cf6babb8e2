# The power spectrum of a small complex image. At these sizes, two passes of weighted sums of whole rows are quicker
# than NumPy's FFT, and need no GIL.
#
# A complex matrix is its real rows followed by its imaginary rows.

cimport cython
from libc.string cimport memset

from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.separable cimport Taps, filter_plane, weigh_lines


cdef void apply_pass(TransformPass step, const float* values, Py_ssize_t rows, Py_ssize_t width, const float** lines,
                     float* out) noexcept nogil:
    """`lines` has room for a pointer for each tap."""
    cdef Py_ssize_t row, k
    for row in range(rows):
        for k in range(step.taps):
            lines[k] = values + step.sources[row * step.taps + k] * width
        weigh_lines(lines, step.weights + row * step.taps, step.taps, width, out + row * width)


@cython.final
cdef class Transform:
    """The Fourier transform of the columns of a complex matrix. fastiris/kernels/spectrum.py makes its two passes."""

    def __cinit__(self, first_sources, first_weights, second_sources, second_weights):
        self.arrays = Arrays()
        self.points = extent(first_sources, 0) // 2
        require(self.points > 0, "a transform of at least one point")
        self.first = self.borrow_pass(first_sources, first_weights)
        self.second = self.borrow_pass(second_sources, second_weights)

    cdef TransformPass borrow_pass(self, sources, weights) except *:
        cdef TransformPass step
        cdef Py_ssize_t i
        step.taps = extent(sources, 1)
        step.sources = self.arrays.ints(sources, 2 * self.points * step.taps)
        step.weights = self.arrays.floats(weights, 2 * self.points * step.taps)
        for i in range(2 * self.points * step.taps):
            require(0 <= step.sources[i] < 2 * self.points, "sources that are rows of the matrix")
        return step

    cdef int apply(self, float* values, Py_ssize_t width, Scratch scratch) except -1 nogil:
        """Transform in place."""
        cdef void* mark = scratch.mark()
        cdef float* halfway = scratch.floats(2 * self.points * width)
        cdef const float** lines = <const float**>scratch.take(max(self.first.taps, self.second.taps) * sizeof(void*))
        apply_pass(self.first, values, 2 * self.points, width, lines, halfway)
        apply_pass(self.second, halfway, 2 * self.points, width, lines, values)
        scratch.free_since(mark)
        return 0


cdef void transpose_floats(const float* values, Py_ssize_t height, Py_ssize_t width, float* out) noexcept nogil:
    cdef Py_ssize_t y, x
    for x in range(width):
        for y in range(height):
            out[x * height + y] = values[y * width + x]


cdef int add_square_sums(const float* values, Py_ssize_t height, Py_ssize_t width, Py_ssize_t radius, float weight,
                         Scratch scratch, float* out) except -1 nogil:
    """Add weight · the sum of the square around each value. Columns wrap; the first and last rows go on for ever."""
    cdef Py_ssize_t side = 2 * radius + 1
    cdef float* ones = scratch.floats(side)
    cdef float* sums = scratch.floats(height * width)
    cdef Py_ssize_t i
    for i in range(side):
        ones[i] = 1
    filter_plane(values, height, width, Taps(ones, side), Taps(ones, side), True, scratch, sums)
    for i in range(height * width):
        out[i] += weight * sums[i]
    return 0


cdef int find_power(float* image, Transform down, Transform across, Py_ssize_t inner, Py_ssize_t outer,
                    Scratch scratch, float* power, float* around) except -1 nogil:
    """The power at each frequency, and its mean between the squares of two radii around it. The image is used up."""
    cdef Py_ssize_t height = down.points
    cdef Py_ssize_t width = across.points
    cdef Py_ssize_t size = height * width
    cdef Py_ssize_t neighbours = (2 * outer + 1) * (2 * outer + 1) - (2 * inner + 1) * (2 * inner + 1)
    cdef float* turned = scratch.floats(2 * size)
    cdef Py_ssize_t i

    # The rows are transformed as the columns of the transposed image.
    down.apply(image, width, scratch)
    transpose_floats(image, height, width, turned)
    transpose_floats(image + size, height, width, turned + size)
    across.apply(turned, height, scratch)
    for i in range(size):
        turned[i] = turned[i] * turned[i] + turned[size + i] * turned[size + i]
    transpose_floats(turned, width, height, power)

    memset(around, 0, size * sizeof(float))
    add_square_sums(power, height, width, outer, 1.0 / neighbours, scratch, around)
    add_square_sums(power, height, width, inner, -1.0 / neighbours, scratch, around)
    return 0
