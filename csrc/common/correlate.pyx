# Any 2-D kernel, in double precision, for definitions that others fixed: ISO sharpness, Ma's and open-iris's filters.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div, round_up
from common.scratch cimport Scratch
from common.simd cimport FLOATS, all_f64, load_f64, vf64


cdef enum:
    DOUBLES = FLOATS // 2
    DOUBLE_BLOCK = 4 * DOUBLES


def correlate(const uint8_t[:, ::1] image, const double[:, :, ::1] kernels, const int64_t[::1] tops,
              Py_ssize_t column_step, double[:, :, ::1] out):
    """out[k, i, j] = Σ kernels[k] · the patch whose corner is (tops[i], j · column_step). Patches lie in the image.

    Image rows are converted into a ring, as [row % rows][column % step][column // step], so overlaps are done once.
    """
    cdef Py_ssize_t rows = kernels.shape[1]
    cdef Py_ssize_t columns = kernels.shape[2]
    cdef Py_ssize_t count = out.shape[2]
    cdef Py_ssize_t i, k, other, y, x, block, filled
    cdef Py_ssize_t phase_size = round_up(count, DOUBLE_BLOCK) + columns // column_step + 1
    cdef Py_ssize_t phase, slot
    cdef Py_ssize_t pitch = phase_size * column_step
    cdef Scratch scratch = Scratch()
    cdef double* ring = <double*>scratch.take(rows * pitch * sizeof(double))
    cdef Py_ssize_t* row_in_slot = <Py_ssize_t*>scratch.take((rows + columns + rows * columns) * sizeof(Py_ssize_t))
    cdef Py_ssize_t* column_offsets = row_in_slot + rows  # where a slot keeps each column of the first patch
    cdef Py_ssize_t* offsets = column_offsets + columns  # where the ring keeps each of its pixels
    cdef const uint8_t* source
    cdef double* line
    cdef vf64 total[8]
    with nogil:
        memset(ring, 0, rows * pitch * sizeof(double))
        memset(row_in_slot, 255, rows * sizeof(Py_ssize_t))  # −1: no row yet
        for x in range(columns):
            column_offsets[x] = x % column_step * phase_size + x // column_step
        for i in range(tops.shape[0]):
            for y in range(rows):
                slot = (tops[i] + y) % rows
                for x in range(columns):
                    offsets[y * columns + x] = slot * pitch + column_offsets[x]
                if row_in_slot[slot] != tops[i] + y:
                    row_in_slot[slot] = tops[i] + y
                    for phase in range(min(column_step, columns)):
                        source = &image[tops[i] + y, phase]
                        line = ring + slot * pitch + phase * phase_size
                        for x in range(count + (columns - 1 - phase) // column_step):
                            line[x] = source[x * column_step]
            for k in range(0, kernels.shape[0], 2):
                other = min(k + 1, kernels.shape[0] - 1)  # an odd last kernel is its own partner
                for block in range(ceil_div(count, DOUBLE_BLOCK)):
                    x = block * DOUBLE_BLOCK
                    weigh_twice(ring + x, offsets, &kernels[k, 0, 0], &kernels[other, 0, 0], rows * columns, total)
                    filled = min(<Py_ssize_t>DOUBLE_BLOCK, count - x)
                    memcpy(&out[k, i, x], total, filled * sizeof(double))
                    memcpy(&out[other, i, x], total + 4, filled * sizeof(double))


cdef inline void weigh_twice(const double* patch, const Py_ssize_t* offsets, const double* first, const double* second,
                             Py_ssize_t count, vf64* out) noexcept nogil:
    """Two kernels share each load: `out` has four vectors of the first one's sums, then four of the second's."""
    cdef vf64 total[8]
    cdef vf64 values
    cdef Py_ssize_t t, j
    for j in range(8):
        total[j] = all_f64(0)
    for t in range(count):
        for j in range(4):
            values = load_f64(patch + offsets[t] + j * DOUBLES)
            total[j] += values * all_f64(first[t])
            total[4 + j] += values * all_f64(second[t])
    for j in range(8):
        out[j] = total[j]
