# The nearest texton: the t that maximises v·t − |t|²/2. A vector register holds one component of FLOATS vectors.
# The textons come in groups of TEXTON_BLOCK: weights[group, component, member] and bias[group, member].
# In 16-bit arithmetic an int32 holds two components. Of equally near textons the first wins.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.simd cimport (
    FAST_DOT16, FLOATS, REGISTERS, VBYTES, all_f32, all_i32, as_i16, dot16, greater_f32, greater_i32, max_i32, pair_up,
    select_f32, vf32, vi16, vi32,
)
from papers.gabor cimport FILTERS, GaborTiles, filter_tile


cdef enum:
    TEXTON_BLOCK = 4
    VECTOR_BLOCK = REGISTERS // 8  # registers of vectors that are labelled side by side
    PAIRS = FILTERS // 2  # of 16-bit terms
    AXIS_PAIRS = 8  # of 16-bit coordinates along the textons' principal axes


ctypedef fused components:
    vf32
    vi32


QUICK_16_BIT = bool(FAST_DOT16)


cdef inline void add_products(const components* vectors, Py_ssize_t size, const int32_t* weights,
                              components* sums) noexcept nogil:
    """Add to sums[member, block] the products of one group's weights with vectors[block, component]."""
    cdef Py_ssize_t c, t, v
    for c in range(size):
        for t in range(TEXTON_BLOCK):
            for v in range(VECTOR_BLOCK):
                if components is vf32:
                    sums[t * VECTOR_BLOCK + v] += vectors[v * size + c] * all_f32((<float*>weights)[t])
                else:
                    sums[t * VECTOR_BLOCK + v] = dot16(sums[t * VECTOR_BLOCK + v], vectors[v * size + c],
                                                       all_i32(weights[t]))
        weights += TEXTON_BLOCK


cdef inline void label_block(const components* vectors, Py_ssize_t size, const void* weights, const void* bias,
                             Py_ssize_t groups, vi32* labels) noexcept nogil:
    """Label VECTOR_BLOCK · FLOATS vectors, laid out as vectors[block, component]."""
    cdef components scores[TEXTON_BLOCK * VECTOR_BLOCK]
    cdef components best[VECTOR_BLOCK]
    cdef vi32 found[VECTOR_BLOCK]
    cdef components score
    cdef vi32 label = all_i32(0)
    cdef vi32 better
    cdef Py_ssize_t group, t, v
    for v in range(VECTOR_BLOCK):
        found[v] = all_i32(0)
        if components is vf32:
            best[v] = all_f32(-INFINITY)
        else:
            best[v] = all_i32(-2147483647)
    for group in range(groups):
        for t in range(TEXTON_BLOCK):
            for v in range(VECTOR_BLOCK):
                if components is vf32:
                    scores[t * VECTOR_BLOCK + v] = all_f32((<float*>bias)[group * TEXTON_BLOCK + t])
                else:
                    scores[t * VECTOR_BLOCK + v] = all_i32((<int32_t*>bias)[group * TEXTON_BLOCK + t])
        add_products(vectors, size, <int32_t*>weights + group * size * TEXTON_BLOCK, &scores[0])
        for t in range(TEXTON_BLOCK):
            for v in range(VECTOR_BLOCK):
                score = scores[t * VECTOR_BLOCK + v]
                if components is vf32:
                    better = greater_f32(score, best[v])
                    best[v] = select_f32(better, score, best[v])
                else:
                    better = greater_i32(score, best[v])
                    best[v] = max_i32(score, best[v])
                found[v] = max_i32(better & label, found[v])  # labels only rise
            label += all_i32(1)
    for v in range(VECTOR_BLOCK):
        labels[v] = found[v]


cdef inline void project(const vi32* terms, const int32_t* axes, vi32* out) noexcept nogil:
    """From pairs of terms to pairs of coordinates. The axes are grouped like textons, in multiples of 2⁻¹⁶."""
    cdef vi32 sums[TEXTON_BLOCK * VECTOR_BLOCK]
    cdef Py_ssize_t group, i, v
    for group in range(2 * AXIS_PAIRS // TEXTON_BLOCK):
        for i in range(TEXTON_BLOCK * VECTOR_BLOCK):
            sums[i] = all_i32(1 << 15)  # a half, for rounding
        add_products(terms, PAIRS, axes + group * PAIRS * TEXTON_BLOCK, &sums[0])
        for i in range(TEXTON_BLOCK // 2):
            for v in range(VECTOR_BLOCK):
                out[v * AXIS_PAIRS + group * (TEXTON_BLOCK // 2) + i] = pair_up(  # the high halves of two sums
                    as_i16(sums[2 * i * VECTOR_BLOCK + v]), as_i16(sums[(2 * i + 1) * VECTOR_BLOCK + v]), True)


def nearest_texton(const float[:, ::1] vectors, const float[::1] origin, const float[:, :, ::1] weights,
                   const float[:, ::1] bias, int32_t[::1] out):
    """Label each row of `vectors`. The weights apply to its difference from `origin`."""
    cdef Py_ssize_t size = vectors.shape[1]
    cdef Py_ssize_t block, first, count, i, c
    cdef Scratch scratch = Scratch()
    cdef float* turned = scratch.floats(VECTOR_BLOCK * size * FLOATS)
    cdef vi32 labels[VECTOR_BLOCK]
    with nogil:
        memset(turned, 0, VECTOR_BLOCK * size * VBYTES)
        for block in range(ceil_div(vectors.shape[0], VECTOR_BLOCK * FLOATS)):
            first = block * VECTOR_BLOCK * FLOATS
            count = min(<Py_ssize_t>(VECTOR_BLOCK * FLOATS), vectors.shape[0] - first)
            for i in range(count):
                for c in range(size):
                    turned[(i // FLOATS * size + c) * FLOATS + i % FLOATS] = vectors[first + i, c] - origin[c]
            label_block(<vf32*>turned, size, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
            memcpy(&out[first], labels, count * sizeof(int32_t))


def texton_map_float(GaborTiles tiles, const float[:, :, ::1] weights, const float[:, ::1] bias, int32_t[:, ::1] out):
    """Filter and label tile by tile. The weights apply to the Gabor terms."""
    cdef vi32 labels[VECTOR_BLOCK]
    cdef vf32* terms = <vf32*>tiles.terms
    cdef Py_ssize_t tile, block, x, y, i, columns
    with nogil:
        tiles.read_samples(in_16_bits=False)
        for tile in range(ceil_div(tiles.columns, FLOATS)):
            x = tile * FLOATS
            columns = min(<Py_ssize_t>FLOATS, tiles.columns - x)
            filter_tile(tiles, x, terms)
            for block in range(ceil_div(tiles.rows, VECTOR_BLOCK)):
                y = block * VECTOR_BLOCK
                label_block(terms + y * FILTERS, FILTERS, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
                for i in range(min(<Py_ssize_t>VECTOR_BLOCK, tiles.rows - y)):
                    memcpy(&out[y + i, x], &labels[i], columns * sizeof(int32_t))


def texton_map_16(GaborTiles tiles, const int32_t[:, :, ::1] axes, const int32_t[:, :, ::1] weights,
                  const int32_t[:, ::1] bias, int32_t[:, ::1] out):
    """The same in 16 bits. With `axes`, the weights apply to the terms' coordinates along those.

    A row of a tile makes two vectors of pairs: its even columns and its odd ones.
    """
    cdef bint projected = axes is not None
    cdef vi32 coordinates[VECTOR_BLOCK * AXIS_PAIRS]
    cdef vi32 labels[VECTOR_BLOCK]
    cdef vi32 paired[VECTOR_BLOCK * PAIRS]
    cdef int32_t in_order[2 * FLOATS]
    cdef vi16* terms = <vi16*>tiles.terms
    cdef const vi16* row
    cdef Py_ssize_t tile, block, x, y, v, i, j, columns
    with nogil:
        tiles.read_samples(in_16_bits=True)
        for tile in range(ceil_div(tiles.columns, 2 * FLOATS)):
            x = tile * 2 * FLOATS
            columns = min(<Py_ssize_t>(2 * FLOATS), tiles.columns - x)
            filter_tile(tiles, x, terms)
            for block in range(ceil_div(2 * tiles.rows, VECTOR_BLOCK)):
                y = block * VECTOR_BLOCK // 2
                for v in range(VECTOR_BLOCK):
                    row = terms + (y + v // 2) * FILTERS
                    for i in range(PAIRS):
                        paired[v * PAIRS + i] = pair_up(row[2 * i], row[2 * i + 1], v % 2)
                if projected:
                    project(paired, &axes[0, 0, 0], coordinates)
                    label_block(&coordinates[0], AXIS_PAIRS, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
                else:
                    label_block(&paired[0], PAIRS, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
                for i in range(min(<Py_ssize_t>VECTOR_BLOCK // 2, tiles.rows - y)):
                    for j in range(2 * FLOATS):
                        in_order[j] = (<int32_t*>&labels[2 * i + j % 2])[j // 2]
                    memcpy(&out[y + i, x], in_order, columns * sizeof(int32_t))


def count_labels(const int32_t[:, ::1] labels, const uint8_t[:, :] mask, const int64_t[:, :] first_bins,
                 int64_t[::1] out):
    """Where the mask is set, add one to out[first_bins + labels]."""
    cdef Py_ssize_t y, x
    with nogil:
        for y in range(labels.shape[0]):
            for x in range(labels.shape[1]):
                out[first_bins[y, x] + labels[y, x]] += mask[y, x] != 0  # without a branch
