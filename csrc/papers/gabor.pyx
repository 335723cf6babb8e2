# Qiu's equations 1 to 3: 40 even Gabor filters, as 8 separable terms at each of 5 scales.
#
# cos(a + b) = cos a · cos b − sin a · sin b, so orientations θ and π − θ are the difference and the sum of the same two
# terms. Terms 0 to 4 are cos·cos for θ = 0 ... π/2; terms 5 to 7 are sin·sin for the three oblique ones.
# taps[scale, axis, k, term] is the weight at distance k; axis 0 runs along the angle and axis 1 along the radius.
# A tap is a float or, for 16-bit samples, which go twice as fast, a multiple of 2⁻¹⁵ in both halves of an int32.
#
# The strip is filtered in tiles that are one vector wide and as tall as the strip, so that a tile stays in cache.
# With a step, only every step-th row and column is computed.

cimport cython
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy

from common.arithmetic cimport ceil_div, mirrored, round_up, wrapped
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.simd cimport FLOATS, VBYTES, all_f32, all_i16_pairs, load_f32, load_i16, product_q15, vf32


cdef enum:
    AXIS_TAPS = (LARGEST_RADIUS + 1) * TERMS  # of one scale along one axis


cdef Plane borrow_plane(Arrays arrays, pixels, Py_ssize_t step) except *:
    cdef Py_ssize_t height = extent(pixels, 0)
    cdef Py_ssize_t width = extent(pixels, 1)
    require(height > 0 and width > 0 and step > 0, "at least one pixel, and a positive step")
    return Plane(pixels=arrays.floats(pixels, height * width), height=height, width=width, step=step,
                 rows=ceil_div(height, step), columns=ceil_div(width, step))


cdef int lay_out_axis(Py_ssize_t outputs, Py_ssize_t step, Py_ssize_t end, Scratch scratch,
                      GaborAxis* axis) except -1 nogil:
    """Its `place` reaches LARGEST_RADIUS past the position `end`."""
    cdef Py_ssize_t position, from_start
    axis.margin = ceil_div(LARGEST_RADIUS, step)
    axis.phase_size = outputs + 2 * axis.margin
    axis.size = axis.phase_size * step
    axis.place = <Py_ssize_t*>scratch.take((end + 2 * LARGEST_RADIUS) * sizeof(Py_ssize_t)) + LARGEST_RADIUS
    for position in range(-LARGEST_RADIUS, end + LARGEST_RADIUS):
        from_start = position + axis.margin * step
        axis.place[position] = from_start % step * axis.phase_size + from_start // step
    return 0


cdef void repeat_row(const float* row, Py_ssize_t width, Py_ssize_t first, Py_ssize_t count, float* out) noexcept nogil:
    """`count` pixels of a row that wraps around, from the column `first` on."""
    cdef Py_ssize_t column = wrapped(first, width)
    cdef Py_ssize_t run
    while count:
        run = min(width - column, count)
        memcpy(out, row + column, run * sizeof(float))
        out += run
        count -= run
        column = 0


cdef inline void split_phases(const float* line, Py_ssize_t step, Py_ssize_t phase_size, float* out) noexcept nogil:
    cdef Py_ssize_t i, phase
    for i in range(phase_size):
        for phase in range(step):
            out[phase * phase_size + i] = line[i * step + phase]


@cython.final
cdef class GaborBank:
    """The filters for the samples (pixels − level) · gain, which in 16 bits must lie within ±2¹⁴."""

    def __cinit__(self, taps, radii, bint in_16_bits, float level, float gain):
        self.arrays = Arrays()
        self.taps = self.arrays.ints(taps, SCALES * 2 * AXIS_TAPS)
        self.radii = self.arrays.ints(radii, SCALES)
        self.in_16_bits = in_16_bits
        self.level = level
        self.gain = gain
        cdef int scale
        for scale in range(SCALES):
            require(0 <= self.radii[scale] <= LARGEST_RADIUS, "filters that reach at most 21 pixels")

    cdef int prepare(self, Plane plane, Scratch scratch, GaborTiles* tiles) except -1 nogil:
        """Lay out the working memory, and read the samples."""
        cdef Py_ssize_t padded_rows = round_up(plane.rows, ROW_BLOCK)
        tiles.plane = plane
        lay_out_axis(round_up(plane.columns, 2 * FLOATS), plane.step, 1, scratch, &tiles.across)
        lay_out_axis(padded_rows, plane.step, padded_rows * plane.step, scratch, &tiles.down)
        cdef Py_ssize_t size = tiles.across.size
        tiles.source = scratch.take(plane.height * size * (sizeof(int16_t) if self.in_16_bits else sizeof(float)))
        tiles.halfway = scratch.take(TERMS * tiles.down.size * VBYTES)
        tiles.terms = scratch.take(padded_rows * FILTERS * VBYTES)

        cdef float* line = scratch.floats(size)
        cdef float* phases = scratch.floats(size)
        cdef float level = self.level
        cdef float gain = self.gain
        cdef int16_t* wholes
        cdef float* floats
        cdef Py_ssize_t y, x
        for y in range(plane.height):
            repeat_row(plane.pixels + y * plane.width, plane.width, -tiles.across.margin * plane.step, size, line)
            if plane.step == 2:  # the step of every extraction: as a constant, it lets the loop use vectors
                split_phases(line, 2, tiles.across.phase_size, phases)
            else:
                split_phases(line, plane.step, tiles.across.phase_size, phases)
            if self.in_16_bits:
                wholes = <int16_t*>tiles.source + y * size
                for x in range(size):  # the offset makes the cast round to the nearest
                    wholes[x] = <int32_t>((phases[x] - level) * gain + <float>16384.5) - 16384
            else:
                floats = <float*>tiles.source + y * size
                for x in range(size):
                    floats[x] = (phases[x] - level) * gain
        return 0

    def responses(self, pixels, Py_ssize_t step, out):
        """Fill out[row, column, scale, orientation]."""
        require(not self.in_16_bits, "taps that are floats")
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef Plane plane = borrow_plane(arrays, pixels, step)
        cdef float* responses = arrays.floats_to_fill(out, plane.rows * plane.columns * FILTERS)
        cdef GaborTiles tiles
        cdef Py_ssize_t tile, x, y, j
        with nogil:
            self.prepare(plane, scratch, &tiles)
            for tile in range(ceil_div(plane.columns, FLOATS)):
                x = tile * FLOATS
                filter_tile(self, &tiles, x, plane.rows, <vf32*>tiles.terms)
                for y in range(plane.rows):
                    for j in range(min(<Py_ssize_t>FLOATS, plane.columns - x)):
                        combine_terms(<float*>tiles.terms + y * FILTERS * FLOATS + j,
                                      responses + (y * plane.columns + x + j) * FILTERS)


cdef void combine_terms(const float* terms, float* responses) noexcept nogil:
    """From one pixel's terms, which lie a vector apart, to its responses."""
    cdef float cosines, sines
    cdef int scale, k
    for scale in range(SCALES):
        responses[0] = terms[0]  # θ = 0 and θ = π/2 have one term each
        responses[4] = terms[4 * FLOATS]
        for k in range(1, 4):
            cosines = terms[k * FLOATS]
            sines = terms[(4 + k) * FLOATS]
            responses[k] = cosines - sines
            responses[8 - k] = cosines + sines
        terms += TERMS * FLOATS
        responses += TERMS


cdef inline gabor_samples times_tap(gabor_samples samples, const int32_t* tap) noexcept nogil:
    if gabor_samples is vf32:
        return samples * all_f32((<const float*>tap)[0])
    else:
        return product_q15(samples, all_i16_pairs(tap[0]))


cdef inline void along_angle(const GaborTiles* tiles, Py_ssize_t x, Py_ssize_t end, const int32_t* taps, int radius,
                             gabor_samples* halfway) noexcept nogil:
    """The first pass of one scale, for all its terms and all that the rows before `end` need."""
    cdef gabor_samples total[TERMS]
    cdef gabor_samples left, right
    cdef GaborAxis across = tiles.across
    cdef GaborAxis down = tiles.down
    cdef Py_ssize_t height = tiles.plane.height
    cdef Py_ssize_t y, k, t, row, origin
    cdef const float* floats = <float*>tiles.source
    cdef const int16_t* shorts = <int16_t*>tiles.source
    for y in range(min(height, end + radius)):
        row = y * across.size + x
        if gabor_samples is vf32:
            left = load_f32(floats + row + across.place[0])
        else:
            left = load_i16(shorts + row + across.place[0])
        for t in range(TERMS):
            total[t] = times_tap(left, taps + t) if t < EVEN_TERMS else left - left  # a vector of zeros
        for k in range(1, radius + 1):
            if gabor_samples is vf32:
                left = load_f32(floats + row + across.place[-k])
                right = load_f32(floats + row + across.place[k])
            else:
                left = load_i16(shorts + row + across.place[-k])
                right = load_i16(shorts + row + across.place[k])
            for t in range(TERMS):
                if t < EVEN_TERMS:
                    total[t] += times_tap(<gabor_samples>(right + left), taps + k * TERMS + t)
                else:
                    total[t] += times_tap(<gabor_samples>(right - left), taps + k * TERMS + t)
        for t in range(TERMS):
            halfway[t * down.size + down.place[y]] = total[t]
    for y in range(-radius, end + radius):  # the mirrored margins
        if y < 0 or y >= height:
            origin = down.place[mirrored(y, height)]
            for t in range(TERMS):
                halfway[t * down.size + down.place[y]] = halfway[t * down.size + origin]


cdef inline void along_radius(const Py_ssize_t* place, const gabor_samples* line, Py_ssize_t blocks,
                              const int32_t* taps, int radius, bint odd, gabor_samples* out) noexcept nogil:
    """The second pass of one term: from its `line` of halfway to out[row · FILTERS]."""
    cdef gabor_samples total[ROW_BLOCK]
    cdef const gabor_samples* above
    cdef const gabor_samples* below
    cdef Py_ssize_t block, k, j
    for block in range(blocks):
        for j in range(ROW_BLOCK):
            total[j] = times_tap(line[place[0] + j], taps)
        for k in range(1, radius + 1):
            above = line + place[-k]
            below = line + place[k]
            for j in range(ROW_BLOCK):
                if odd:
                    total[j] += times_tap(<gabor_samples>(below[j] - above[j]), taps + k * TERMS)
                else:
                    total[j] += times_tap(<gabor_samples>(below[j] + above[j]), taps + k * TERMS)
        for j in range(ROW_BLOCK):
            out[j * FILTERS] = total[j]
        line += ROW_BLOCK
        out += ROW_BLOCK * FILTERS


cdef void filter_tile(GaborBank bank, const GaborTiles* tiles, Py_ssize_t x, Py_ssize_t rows,
                      gabor_samples* terms) noexcept nogil:
    """Fill the first rows of terms[row, scale, term] for a vector of columns from x on."""
    cdef gabor_samples* halfway = <gabor_samples*>tiles.halfway
    cdef const Py_ssize_t* place = tiles.down.place
    cdef Py_ssize_t size = tiles.down.size
    cdef Py_ssize_t blocks = ceil_div(rows, ROW_BLOCK)
    cdef const int32_t* taps = bank.taps
    cdef int scale, term, radius
    for scale in range(SCALES):
        radius = bank.radii[scale]
        along_angle(tiles, x, blocks * ROW_BLOCK * tiles.plane.step, taps, radius, halfway)
        taps += AXIS_TAPS
        for term in range(EVEN_TERMS):
            along_radius(place, halfway + term * size, blocks, taps + term, radius, False, terms + term)
        for term in range(EVEN_TERMS, TERMS):
            along_radius(place, halfway + term * size, blocks, taps + term, radius, True, terms + term)
        taps += AXIS_TAPS
        terms += TERMS
