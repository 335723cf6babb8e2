# A separable filter with any taps, on a view that wraps around or ends at its sides.
# Needs simd.pxi, support.pxi.

cdef inline Py_ssize_t weigh_blocks(const float** lines, const float* taps, Py_ssize_t count, Py_ssize_t x,
                                    Py_ssize_t width, int vectors, float* out) noexcept nogil:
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
    cdef Py_ssize_t x = weigh_blocks(lines, taps, count, 0, width, 8, out), k, j
    cdef float value
    x = weigh_blocks(lines, taps, count, x, width, 4, out)
    x = weigh_blocks(lines, taps, count, x, width, 2, out)
    x = weigh_blocks(lines, taps, count, x, width, 1, out)
    for j in range(x, width):
        value = 0
        for k in range(count):
            value += lines[k][j] * taps[k]
        out[j] = value


def separable(const float[:, ::1] source, const float[::1] down, const float[::1] across, bint wrap,
              Py_ssize_t first_row, Py_ssize_t row_step, Py_ssize_t column_step, float[:, ::1] out):
    """Correlate with outer(down, across), centred at tap (size − 1) // 2; the first and last rows go on for ever."""
    cdef Py_ssize_t height = source.shape[0], width = source.shape[1], y, x, k, i
    cdef Py_ssize_t before = (across.shape[0] - 1) // 2, above = (down.shape[0] - 1) // 2
    cdef Py_ssize_t phase_size = round_up(width + across.shape[0], column_step) // column_step
    cdef Scratch scratch = Scratch()
    cdef float* line = scratch.floats(phase_size * column_step)
    cdef float* phases = scratch.floats(phase_size * column_step) if column_step > 1 else line
    cdef const float** rows = <const float**>scratch.take((down.shape[0] + across.shape[0]) * sizeof(void*))
    cdef const float** shifted = rows + down.shape[0]
    with nogil:
        for k in range(across.shape[0]):
            shifted[k] = phases + k % column_step * phase_size + k // column_step
        for y in range(out.shape[0]):
            for k in range(down.shape[0]):
                rows[k] = &source[min(max(first_row + y * row_step + k - above, 0), height - 1), 0]
            weigh_lines(rows, &down[0], down.shape[0], width, line + before)
            for x in range(-before, 0):
                line[before + x] = line[before + (wrapped(x, width) if wrap else 0)]
            for x in range(width, phase_size * column_step - before):
                line[before + x] = line[before + (wrapped(x, width) if wrap else width - 1)]
            if column_step > 1:
                for k in range(column_step):
                    for i in range(phase_size):
                        phases[k * phase_size + i] = line[i * column_step + k]
            weigh_lines(shifted, &across[0], across.shape[0], out.shape[1], &out[y, 0])
