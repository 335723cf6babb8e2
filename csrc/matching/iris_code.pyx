# The fastiris code of a strip: the signs of separable filters on a grid of 16 radii and 128 angles.
#
# A line is filtered along the radius at full width, and then along the angle at every fourth column. A record holds
# code[angle, filter] and then mask[angle, filter], each a little-endian word with a bit for each radius.

cimport cython
from libc.stdint cimport int32_t, uint8_t

from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.separable cimport Taps, borrow_taps, weigh_lines
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE


cdef enum:
    CODE_RADII = 16
    CODE_STEP = 4
    CODE_ANGLES = STRIP_COLUMNS // CODE_STEP
    CODE_SCALES = 2
    CODE_FILTERS = 2 * CODE_SCALES  # the real and the imaginary part of each
    HALF_RECORD_BYTES = CODE_ANGLES * CODE_FILTERS * 2
    CODE_MARGIN = 8  # in steps; no filter reaches further along the angle
    CODE_PHASE = CODE_ANGLES + 2 * CODE_MARGIN
    CODE_LINE = CODE_STEP * CODE_PHASE
    MOST_CODE_TAPS = 2 * CODE_MARGIN * CODE_STEP + 1


cdef struct CodeScale:
    Taps down  # along the radius
    Taps real, imaginary, core  # along the angle; the core weighs the mask


cdef void filter_down(const float* strip, Py_ssize_t row, Taps taps, float* phases) noexcept nogil:
    """One line, wrapped around, as phases[column % step, column // step]. The first and last rows go on for ever."""
    cdef const float* rows[MOST_CODE_TAPS]
    cdef float line[STRIP_COLUMNS]
    cdef Py_ssize_t k, x
    for k in range(taps.count):
        rows[k] = strip + min(max(row + k - taps.count // 2, 0), <Py_ssize_t>STRIP_ROWS - 1) * STRIP_COLUMNS
    weigh_lines(rows, taps.weights, taps.count, STRIP_COLUMNS, line)
    for x in range(CODE_ANGLES):
        for k in range(CODE_STEP):
            phases[k * CODE_PHASE + CODE_MARGIN + x] = line[x * CODE_STEP + k]
    for k in range(CODE_STEP):  # the margins
        for x in range(k * CODE_PHASE, k * CODE_PHASE + CODE_MARGIN):
            phases[x] = phases[x + CODE_ANGLES]
            phases[x + CODE_MARGIN + CODE_ANGLES] = phases[x + CODE_MARGIN]


cdef void filter_across(const float* phases, Taps taps, float* out) noexcept nogil:
    """Filter the phases of one line along the angle, at every CODE_STEP-th column."""
    cdef const float* shifted[MOST_CODE_TAPS]
    cdef size_t column
    cdef Py_ssize_t k
    for k in range(taps.count):
        column = CODE_MARGIN * CODE_STEP + k - taps.count // 2
        shifted[k] = phases + column % CODE_STEP * CODE_PHASE + column // CODE_STEP
    weigh_lines(shifted, taps.weights, taps.count, CODE_ANGLES, out)


cdef void quantize(const float* responses, const float* cover, float least_cover, float fragile, uint8_t* code,
                   uint8_t* mask) noexcept nogil:
    """One filter's words from its responses[radius, angle]. A bit counts if it is covered, and not near zero."""
    cdef float sizes[CODE_ANGLES]
    cdef int32_t signs[CODE_ANGLES]
    cdef int32_t valid[CODE_ANGLES]
    cdef float total = 0
    cdef float least
    cdef int32_t covered = 0
    cdef int32_t radius
    cdef Py_ssize_t x, i
    for x in range(CODE_ANGLES):
        sizes[x] = 0
        signs[x] = 0
        valid[x] = 0

    # The mean size of the covered responses. Comparisons serve as numbers, so that the loops use vectors.
    for radius in range(CODE_RADII):
        for x in range(CODE_ANGLES):
            i = radius * CODE_ANGLES + x
            sizes[x] += abs(responses[i]) * <int32_t>(cover[i] > least_cover)
            covered += cover[i] > least_cover
    for x in range(CODE_ANGLES):
        total += sizes[x]
    least = fragile * (total / (covered + 1)) + <float>1e-6

    for radius in range(CODE_RADII):
        for x in range(CODE_ANGLES):
            i = radius * CODE_ANGLES + x
            signs[x] |= <int32_t>(responses[i] > 0) << radius
            valid[x] |= <int32_t>((cover[i] > least_cover) & (abs(responses[i]) > least)) << radius
    for x in range(CODE_ANGLES):
        for i in range(2):
            code[2 * CODE_FILTERS * x + i] = signs[x] >> (8 * i)
            mask[2 * CODE_FILTERS * x + i] = valid[x] >> (8 * i)


@cython.final
cdef class IrisEncoder:
    """Each of `scales` is (down, across): taps along the radius, and rows of real, imaginary and core taps."""
    cdef Arrays arrays
    cdef CodeScale scales[CODE_SCALES]
    cdef Taps mask_down
    cdef Py_ssize_t first_row
    cdef float least_cover, fragile

    def __cinit__(self, scales, mask_down, Py_ssize_t first_row, float least_cover, float fragile):
        require(len(scales) == CODE_SCALES, "two scales")
        self.arrays = Arrays()
        self.mask_down = self.borrow_filter(mask_down)
        self.first_row = first_row
        self.least_cover = least_cover
        self.fragile = fragile
        cdef int i
        for i in range(CODE_SCALES):
            across = scales[i][1]
            self.scales[i].down = self.borrow_filter(scales[i][0])
            self.scales[i].real = self.borrow_filter(across[0])
            self.scales[i].imaginary = self.borrow_filter(across[1])
            self.scales[i].core = self.borrow_filter(across[2])

    cdef Taps borrow_filter(self, weights) except *:
        require(extent(weights, 0) <= MOST_CODE_TAPS, "filters of at most 65 taps")
        return borrow_taps(self.arrays, weights)

    cdef int filter_mask_down(self, const uint8_t* mask, Scratch scratch, float* lines) except -1 nogil:
        """All scales share the mask's pass along the radius."""
        cdef void* mark = scratch.mark()
        cdef float* visible = scratch.floats(STRIP_SIZE)
        cdef Py_ssize_t radius, i
        for i in range(STRIP_SIZE):
            visible[i] = mask[i]
        for radius in range(CODE_RADII):
            filter_down(visible, self.first_row + radius * CODE_STEP, self.mask_down, lines + radius * CODE_LINE)
        scratch.free_since(mark)
        return 0

    cdef int encode_strip(self, const float* texture, const uint8_t* mask, Scratch scratch,
                          uint8_t* record) except -1 nogil:
        cdef float* mask_lines = scratch.floats(CODE_RADII * CODE_LINE)
        cdef float* line = scratch.floats(CODE_LINE)
        cdef float* real = scratch.floats(CODE_RADII * CODE_ANGLES)
        cdef float* imaginary = scratch.floats(CODE_RADII * CODE_ANGLES)
        cdef float* cover = scratch.floats(CODE_RADII * CODE_ANGLES)
        cdef CodeScale scale
        cdef uint8_t* words
        cdef Py_ssize_t number, radius
        self.filter_mask_down(mask, scratch, mask_lines)
        for number in range(CODE_SCALES):
            scale = self.scales[number]
            for radius in range(CODE_RADII):
                filter_down(texture, self.first_row + radius * CODE_STEP, scale.down, line)
                filter_across(line, scale.real, real + radius * CODE_ANGLES)
                filter_across(line, scale.imaginary, imaginary + radius * CODE_ANGLES)
                filter_across(mask_lines + radius * CODE_LINE, scale.core, cover + radius * CODE_ANGLES)
            words = record + 4 * number
            quantize(real, cover, self.least_cover, self.fragile, words, words + HALF_RECORD_BYTES)
            quantize(imaginary, cover, self.least_cover, self.fragile, words + 2, words + 2 + HALF_RECORD_BYTES)
        return 0

    def encode(self, texture, mask, out):
        """Fill a record from a strip."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef const float* values = arrays.floats(texture, STRIP_SIZE)
        cdef const uint8_t* valid = arrays.octets(mask, STRIP_SIZE)
        cdef uint8_t* record = arrays.octets_to_fill(out, 2 * HALF_RECORD_BYTES)
        with nogil:
            self.encode_strip(values, valid, scratch, record)
