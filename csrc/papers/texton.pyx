# The nearest texton: the t that maximises v·t − |t|²/2. A vector register holds one component of FLOATS vectors.
# The textons come in groups of TEXTON_BLOCK: weights[group, component, member] and bias[group, member].
# In 16-bit arithmetic an int32 holds two components. Of equally near textons the first wins.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.simd cimport (
    FAST_DOT16, FLOATS, REGISTERS, all_f32, all_i32, as_i16, dot16, greater_f32, greater_i32, max_i32, pair_up,
    select_f32, vf32, vi16, vi32,
)
from papers.gabor cimport FILTERS, GaborBank, GaborTiles, Plane, borrow_plane, filter_tile


cdef enum:
    TEXTON_BLOCK = 4
    VECTOR_BLOCK = REGISTERS // 8  # registers of vectors that are labelled side by side
    TILE_BLOCK = VECTOR_BLOCK * FLOATS  # pixels that are labelled side by side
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


cdef void label_floats(const vf32* vectors, Py_ssize_t size, const void* weights, const void* bias, Py_ssize_t groups,
                       int32_t* out) noexcept nogil:
    cdef vi32 labels[VECTOR_BLOCK]
    label_block(vectors, size, weights, bias, groups, labels)
    memcpy(out, labels, sizeof(labels))


def nearest_texton(vectors, origin, weights, bias, out):
    """Label each row of `vectors`. The weights apply to its difference from `origin`."""
    cdef Arrays arrays = Arrays()
    cdef Py_ssize_t rows = extent(vectors, 0)
    cdef Py_ssize_t size = extent(vectors, 1)
    cdef Py_ssize_t groups = extent(bias, 0)
    cdef const float* values = arrays.floats(vectors, rows * size)
    cdef const float* centre = arrays.floats(origin, size)
    cdef const float* grouped_weights = arrays.floats(weights, groups * size * TEXTON_BLOCK)
    cdef const float* grouped_bias = arrays.floats(bias, groups * TEXTON_BLOCK)
    cdef int32_t* nearest = arrays.ints_to_fill(out, rows)
    cdef Scratch scratch = Scratch()
    cdef float* turned = scratch.floats(TILE_BLOCK * size)
    cdef int32_t labels[TILE_BLOCK]
    cdef Py_ssize_t block, first, count, i, c
    with nogil:
        memset(turned, 0, TILE_BLOCK * size * sizeof(float))
        for block in range(ceil_div(rows, TILE_BLOCK)):
            first = block * TILE_BLOCK
            count = min(<Py_ssize_t>TILE_BLOCK, rows - first)
            for i in range(count):
                for c in range(size):
                    turned[(i // FLOATS * size + c) * FLOATS + i % FLOATS] = values[(first + i) * size + c] - centre[c]
            label_floats(<vf32*>turned, size, grouped_weights, grouped_bias, groups, labels)
            memcpy(nearest + first, labels, count * sizeof(int32_t))


cdef bint shows_any(Plane plane, const uint8_t* mask, Py_ssize_t y, Py_ssize_t rows, Py_ssize_t x,
                    Py_ssize_t columns) noexcept nogil:
    """Whether the mask is set at any of some filtered rows and columns. Without a mask, all of the plane shows."""
    cdef Py_ssize_t row, column
    for row in range(y, min(y + rows, plane.rows)):
        for column in range(x, x + columns):
            if mask == NULL or mask[(row * plane.width + column) * plane.step]:
                return True
    return False


@cython.final
cdef class TextonLabeller:
    """Filters and labels tile by tile. The weights apply to the Gabor terms or, with `axes`, to their coordinates.

    The axes, the weights and the bias are given as the bits of int32, and are floats if the bank's taps are.
    """

    def __cinit__(self, GaborBank bank not None, axes, weights, bias):
        cdef Py_ssize_t size = PAIRS if bank.in_16_bits else FILTERS
        self.arrays = Arrays()
        self.bank = bank
        if axes is not None:
            require(bank.in_16_bits, "axes only with 16 bits")
            self.axes = self.arrays.ints(axes, 2 * AXIS_PAIRS * PAIRS)
            size = AXIS_PAIRS
        self.groups = extent(bias, 0)
        self.weights = self.arrays.ints(weights, self.groups * size * TEXTON_BLOCK)
        self.bias = self.arrays.ints(bias, self.groups * TEXTON_BLOCK)

    cdef void label_16_bits(self, const vi16* terms, int32_t* out) noexcept nogil:
        """Label VECTOR_BLOCK / 2 rows of a tile. Each makes two vectors of pairs: its even columns and its odd ones."""
        cdef vi32 paired[VECTOR_BLOCK * PAIRS]
        cdef vi32 coordinates[VECTOR_BLOCK * AXIS_PAIRS]
        cdef vi32 labels[VECTOR_BLOCK]
        cdef const vi16* row
        cdef Py_ssize_t v, i
        for v in range(VECTOR_BLOCK):
            row = terms + v // 2 * FILTERS
            for i in range(PAIRS):
                paired[v * PAIRS + i] = pair_up(row[2 * i], row[2 * i + 1], v % 2)
        if self.axes:
            project(paired, self.axes, coordinates)
            label_block(&coordinates[0], AXIS_PAIRS, self.weights, self.bias, self.groups, labels)
        else:
            label_block(&paired[0], PAIRS, self.weights, self.bias, self.groups, labels)
        for v in range(VECTOR_BLOCK // 2):
            for i in range(FLOATS):
                out[2 * (v * FLOATS + i)] = (<int32_t*>&labels[2 * v])[i]
                out[2 * (v * FLOATS + i) + 1] = (<int32_t*>&labels[2 * v + 1])[i]

    cdef int label_plane(self, Plane plane, const uint8_t* mask, Scratch scratch, int32_t* out) except -1 nogil:
        """Fill out[row, column], but for blocks of pixels that the mask hides entirely."""
        cdef bint in_16_bits = self.bank.in_16_bits
        cdef Py_ssize_t tile_columns = 2 * FLOATS if in_16_bits else FLOATS
        cdef Py_ssize_t block_rows = TILE_BLOCK // tile_columns
        cdef int32_t labels[TILE_BLOCK]
        cdef GaborTiles tiles
        cdef Py_ssize_t tile, block, x, y, i, rows, columns
        self.bank.prepare(plane, scratch, &tiles)
        for tile in range(ceil_div(plane.columns, tile_columns)):
            x = tile * tile_columns
            columns = min(tile_columns, plane.columns - x)
            rows = plane.rows
            while rows and not shows_any(plane, mask, rows - 1, 1, x, columns):  # lids hide the last rows
                rows -= 1
            if in_16_bits:
                filter_tile(self.bank, &tiles, x, rows, <vi16*>tiles.terms)
            else:
                filter_tile(self.bank, &tiles, x, rows, <vf32*>tiles.terms)
            for block in range(ceil_div(rows, block_rows)):
                y = block * block_rows
                if not shows_any(plane, mask, y, block_rows, x, columns):
                    continue
                if in_16_bits:
                    self.label_16_bits(<vi16*>tiles.terms + y * FILTERS, labels)
                else:
                    label_floats(<vf32*>tiles.terms + y * FILTERS, FILTERS, self.weights, self.bias, self.groups,
                                 labels)
                for i in range(min(block_rows, rows - y)):
                    memcpy(out + (y + i) * plane.columns + x, labels + i * tile_columns, columns * sizeof(int32_t))
        return 0

    cdef int count_plane(self, Plane plane, const uint8_t* mask, const int32_t* first_bins, size_t bins,
                         Scratch scratch, int32_t* counts) except -1 nogil:
        """``bincount((first_bins + labels)[mask[::step, ::step]])``, as far as there are bins."""
        cdef void* mark = scratch.mark()
        cdef int32_t* labels = <int32_t*>scratch.take(plane.rows * plane.columns * sizeof(int32_t))
        cdef Py_ssize_t y, x
        cdef size_t chosen
        self.label_plane(plane, mask, scratch, labels)
        memset(counts, 0, bins * sizeof(int32_t))
        for y in range(plane.rows):
            for x in range(plane.columns):
                if mask[(y * plane.width + x) * plane.step]:
                    chosen = <size_t>first_bins[y * plane.columns + x] + labels[y * plane.columns + x]
                    if chosen < bins:
                        counts[chosen] += 1
        scratch.free_since(mark)
        return 0

    def label(self, pixels, Py_ssize_t step, out):
        """The nearest texton at every step-th row and column."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef Plane plane = borrow_plane(arrays, pixels, step)
        cdef int32_t* labels = arrays.ints_to_fill(out, plane.rows * plane.columns)
        with nogil:
            self.label_plane(plane, NULL, scratch, labels)

    def count(self, pixels, mask, Py_ssize_t step, first_bins, out):
        """`count_plane`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef Plane plane = borrow_plane(arrays, pixels, step)
        cdef const uint8_t* counted = arrays.octets(mask, plane.height * plane.width)
        cdef const int32_t* firsts = arrays.ints(first_bins, plane.rows * plane.columns)
        cdef size_t bins = extent(out, 0)
        cdef int32_t* counts = arrays.ints_to_fill(out, bins)
        with nogil:
            self.count_plane(plane, counted, firsts, bins, scratch, counts)
