# A separable filter with any taps, on a view that wraps around or ends at its sides.

cimport cython

from common.arithmetic cimport ceil_div, wrapped
from common.scratch cimport Scratch
from common.simd cimport FLOATS, all_f32, load_f32, store_f32, vf32


cdef inline Py_ssize_t weigh_blocks(const float** lines, const float* taps, Py_ssize_t count, Py_ssize_t x,
                                    Py_ssize_t width, int vectors, float* out) noexcept nogil:
    """From column x on, do as many blocks of `vectors` as fit the width. Returns the first column that is left."""
    cdef vf32 total[8]
    cdef Py_ssize_t k, j
    while x + vectors * FLOATS <= width:
        for j in range(vectors):
            total[j] = all_f32(0)
        for k in range(count):
            for j in range(vectors):
                total[j] += load_f32(lines[k] + x + j * FLOATS) * all_f32(taps[k])
        for j in range(vectors):
            store_f32(out + x + j * FLOATS, total[j])
        x += vectors * FLOATS
    return x


cdef void weigh_lines(const float** lines, const float* taps, Py_ssize_t count, Py_ssize_t width,
                      float* out) noexcept nogil:
    """out = Σ taps[k] · lines[k], with as many independent sums at once as the width allows."""
    cdef Py_ssize_t x = weigh_blocks(lines, taps, count, 0, width, 8, out)
    cdef Py_ssize_t k, j
    cdef float value
    x = weigh_blocks(lines, taps, count, x, width, 4, out)
    x = weigh_blocks(lines, taps, count, x, width, 2, out)
    x = weigh_blocks(lines, taps, count, x, width, 1, out)
    for j in range(x, width):
        value = 0
        for k in range(count):
            value += lines[k][j] * taps[k]
        out[j] = value


@cython.final
cdef class Separable:
    """Correlates with outer(down, across), centred at tap (size − 1) // 2; the first and last rows go on for ever."""

    def __cinit__(self, down, across, Py_ssize_t width, bint wrap, Py_ssize_t column_step):
        cdef Py_ssize_t k
        self.down = down
        self.across = across
        self.width = width
        self.wrap = wrap
        self.column_step = column_step
        self.phase_size = ceil_div(width + self.across.shape[0], column_step)
        self.scratch = Scratch()
        self.line = self.scratch.floats(self.phase_size * column_step)
        self.phases = self.scratch.floats(self.phase_size * column_step) if column_step > 1 else self.line
        self.rows = <const float**>self.scratch.take((self.down.shape[0] + self.across.shape[0]) * sizeof(void*))
        self.shifted = self.rows + self.down.shape[0]
        for k in range(self.across.shape[0]):
            self.shifted[k] = self.phases + k % column_step * self.phase_size + k // column_step

    cdef void one_row(self, const float* source, Py_ssize_t height, Py_ssize_t y, float* out) noexcept nogil:
        """Filter row y of source[height, width], at every column_step-th column."""
        cdef Py_ssize_t before = (self.across.shape[0] - 1) // 2
        cdef Py_ssize_t above = (self.down.shape[0] - 1) // 2
        cdef Py_ssize_t x, k
        cdef Py_ssize_t width = self.width
        cdef Py_ssize_t step = self.column_step
        cdef float* line = self.line + before
        for k in range(self.down.shape[0]):
            self.rows[k] = source + min(max(y + k - above, 0), height - 1) * width
        weigh_lines(self.rows, &self.down[0], self.down.shape[0], width, line)
        for x in range(-before, 0):
            line[x] = line[wrapped(x, width) if self.wrap else 0]
        for x in range(width, self.phase_size * step - before):
            line[x] = line[wrapped(x, width) if self.wrap else width - 1]
        if step > 1:
            for k in range(step):
                for x in range(self.phase_size):
                    self.phases[k * self.phase_size + x] = self.line[x * step + k]
        weigh_lines(self.shifted, &self.across[0], self.across.shape[0], ceil_div(width, step), out)

    cdef void all_rows(self, const float* source, Py_ssize_t height, float* out) noexcept nogil:
        """Filter every row. The column step must be 1."""
        cdef Py_ssize_t y
        for y in range(height):
            self.one_row(source, height, y, out + y * self.width)


def separable(const float[:, ::1] source, down, across, bint wrap, Py_ssize_t first_row, Py_ssize_t row_step,
              Py_ssize_t column_step, float[:, ::1] out):
    """out[y] is row first_row + y · row_step of the filtered source."""
    cdef Separable taps = Separable(down, across, source.shape[1], wrap, column_step)
    cdef Py_ssize_t y
    with nogil:
        for y in range(out.shape[0]):
            taps.one_row(&source[0, 0], source.shape[0], first_row + y * row_step, &out[y, 0])
