# A separable filter with any taps, on a view that wraps around or ends at its sides.

from common.arithmetic cimport wrapped
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.simd cimport FLOATS, all_f32, load_f32, store_f32, vf32


cdef Taps borrow_taps(Arrays arrays, weights) except *:
    cdef Py_ssize_t count = extent(weights, 0)
    require(count > 0, "at least one tap")
    return Taps(weights=arrays.floats(weights, count), count=count)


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


cdef int filter_plane(const float* source, Py_ssize_t height, Py_ssize_t width, Taps down, Taps across, bint wrap,
                      Scratch scratch, float* out) except -1 nogil:
    """Correlate with outer(down, across), centred at tap (count − 1) // 2. The first and last rows go on for ever."""
    cdef Py_ssize_t above = (down.count - 1) // 2
    cdef Py_ssize_t before = (across.count - 1) // 2
    cdef Py_ssize_t y, x, k
    cdef void* mark = scratch.mark()
    cdef float* line = scratch.floats(width + across.count) + before  # one row, filtered downwards, with margins
    cdef const float** rows = <const float**>scratch.take(down.count * sizeof(void*))
    cdef const float** shifted = <const float**>scratch.take(across.count * sizeof(void*))
    for k in range(across.count):
        shifted[k] = line + k - before
    for y in range(height):
        for k in range(down.count):
            rows[k] = source + min(max(y + k - above, 0), height - 1) * width
        weigh_lines(rows, down.weights, down.count, width, line)
        for x in range(-before, 0):
            line[x] = line[wrapped(x, width) if wrap else 0]
        for x in range(width, width + across.count - 1 - before):
            line[x] = line[wrapped(x, width) if wrap else width - 1]
        weigh_lines(shifted, across.weights, across.count, width, out + y * width)
    scratch.free_since(mark)
    return 0


def separable(source, down, across, bint wrap, out):
    """`filter_plane`, for Python."""
    cdef Arrays arrays = Arrays()
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t height = extent(source, 0)
    cdef Py_ssize_t width = extent(source, 1)
    cdef const float* values = arrays.floats(source, height * width)
    cdef float* filtered = arrays.floats_to_fill(out, height * width)
    cdef Taps down_taps = borrow_taps(arrays, down)
    cdef Taps across_taps = borrow_taps(arrays, across)
    require(width > 0, "at least one column")
    with nogil:
        filter_plane(values, height, width, down_taps, across_taps, wrap, scratch, filtered)
