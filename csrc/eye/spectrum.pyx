# How far each frequency of a small complex image stands out. At these sizes, products with the matrices of the Fourier
# transform are quicker than NumPy's FFT, and need no GIL.
#
# A complex matrix is its real rows followed by its imaginary rows. The transform F of n points is given as the real
# (2n, 2n) matrix [[re F, −im F], [im F, re F]], with the frequency 0 in row n // 2.

from libc.string cimport memset

from common.arithmetic cimport wrapped
from common.scratch cimport Scratch
from common.separable cimport weigh_lines


cdef void transform_columns(const float[:, ::1] transform, const float* values, Py_ssize_t width, const float** lines,
                            float* out) noexcept nogil:
    """out = transform @ values. `lines` has room for a pointer to each row."""
    cdef Py_ssize_t size = transform.shape[0]
    cdef Py_ssize_t i
    for i in range(size):
        lines[i] = values + i * width
    for i in range(size):
        weigh_lines(lines, &transform[i, 0], size, width, out + i * width)


cdef void add_square_sums(const float* values, Py_ssize_t height, Py_ssize_t width, Py_ssize_t radius, float sign,
                          float* line, float* out) noexcept nogil:
    """Add sign · the sum of the square around each value. Columns wrap; the first and last rows go on for ever."""
    cdef Py_ssize_t y, x, k
    cdef const float* row
    for y in range(height):
        memset(line + radius, 0, width * sizeof(float))
        for k in range(-radius, radius + 1):
            row = values + min(max(y + k, 0), height - 1) * width
            for x in range(width):
                line[radius + x] += sign * row[x]
        for k in range(radius):
            line[k] = line[radius + wrapped(k - radius, width)]
            line[radius + width + k] = line[radius + wrapped(k, width)]
        for k in range(2 * radius + 1):
            for x in range(width):
                out[y * width + x] += line[x + k]


def spectral_prominence(const float[:, :, ::1] image, const float[:, ::1] down, const float[:, ::1] across,
                        Py_ssize_t inner, Py_ssize_t outer, float[:, ::1] out):
    """The power at each frequency of image[row, column, part], over its mean between squares of two radii around."""
    cdef Py_ssize_t height = image.shape[0]
    cdef Py_ssize_t width = image.shape[1]
    cdef Py_ssize_t size = height * width
    cdef Py_ssize_t part, y, x
    cdef Py_ssize_t neighbours = (2 * outer + 1) * (2 * outer + 1) - (2 * inner + 1) * (2 * inner + 1)
    cdef float share = <float>1 / neighbours
    cdef Scratch scratch = Scratch()
    cdef float* before = scratch.floats(2 * size)
    cdef float* after = scratch.floats(2 * size)
    cdef float* line = scratch.floats(width + 2 * outer)
    cdef const float** lines = <const float**>scratch.take(2 * max(height, width) * sizeof(void*))
    cdef float* power = &out[0, 0]
    cdef float* around = before  # takes its place after the transform
    with nogil:
        # Transform the rows, as the columns of the transposed image; transpose back, and transform the columns.
        for part in range(2):
            for y in range(height):
                for x in range(width):
                    before[part * size + x * height + y] = image[y, x, part]
        transform_columns(across, before, height, lines, after)
        for part in range(2):
            for y in range(height):
                for x in range(width):
                    before[part * size + y * width + x] = after[part * size + x * height + y]
        transform_columns(down, before, width, lines, after)

        for x in range(size):
            power[x] = after[x] * after[x] + after[size + x] * after[size + x]
            around[x] = 0
        add_square_sums(power, height, width, outer, 1, line, around)
        add_square_sums(power, height, width, inner, -1, line, around)
        for x in range(size):
            power[x] /= abs(around[x]) * share + <float>1e-6
