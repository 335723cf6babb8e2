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

from common.arithmetic cimport ceil_div, mirrored, round_up, wrapped
from common.scratch cimport Scratch
from common.simd cimport FLOATS, VBYTES, all_f32, all_i16_pairs, load_f32, load_i16, product_q15, vf32


cdef GaborAxis gabor_axis(Py_ssize_t length, Py_ssize_t outputs, Py_ssize_t step, bint wrap, Scratch scratch) except *:
    """Lay out an axis of `length` pixels, which wraps around or is mirrored at its ends."""
    cdef Py_ssize_t margin = ceil_div(LARGEST_RADIUS, step)
    cdef Py_ssize_t phase_size = outputs + 2 * margin
    cdef Py_ssize_t position
    cdef GaborAxis axis
    axis.size = phase_size * step
    axis.end = outputs * step
    axis.place = <Py_ssize_t*>scratch.take(2 * axis.size * sizeof(Py_ssize_t)) + LARGEST_RADIUS
    axis.origin = axis.place + axis.size
    for position in range(-LARGEST_RADIUS, axis.end + LARGEST_RADIUS):
        axis.place[position] = wrapped(position, step) * phase_size + (position + margin * step) // step
        axis.origin[position] = wrapped(position, length) if wrap else mirrored(position, length)
    return axis


@cython.final
cdef class GaborTiles:
    """The working memory for one strip. Its samples are (pixels − level) · gain: in 16 bits, within ±2¹⁴."""

    def __init__(self, const float[:, ::1] pixels, const int32_t[:, :, :, ::1] taps, const int32_t[::1] radii,
                 Py_ssize_t step, float level, float gain):
        self.scratch = Scratch()
        self.pixels = pixels
        self.taps = taps
        self.radii = radii
        self.level = level
        self.gain = gain
        self.rows = ceil_div(pixels.shape[0], step)
        self.columns = ceil_div(pixels.shape[1], step)
        self.padded_rows = round_up(self.rows, ROW_BLOCK)
        cdef Py_ssize_t padded_columns = round_up(self.columns, 2 * FLOATS)
        self.across = gabor_axis(pixels.shape[1], padded_columns, step, wrap=True, scratch=self.scratch)
        self.down = gabor_axis(pixels.shape[0], self.padded_rows, step, wrap=False, scratch=self.scratch)
        self.source = self.scratch.floats(pixels.shape[0] * self.across.size)
        self.halfway = self.scratch.take(TERMS * self.down.size * VBYTES)
        self.terms = self.scratch.take(self.padded_rows * FILTERS * VBYTES)

    cdef void read_samples(self, bint in_16_bits) noexcept nogil:
        """Fill `source` from the pixels."""
        cdef GaborAxis across = self.across
        cdef float level = self.level
        cdef float gain = self.gain
        cdef float sample
        cdef const float* row
        cdef Py_ssize_t y, x, place
        for y in range(self.pixels.shape[0]):
            row = &self.pixels[y, 0]
            for x in range(-LARGEST_RADIUS, across.end + LARGEST_RADIUS):
                sample = (row[across.origin[x]] - level) * gain
                place = y * across.size + across.place[x]
                if in_16_bits:  # the offset makes the cast round to the nearest
                    (<int16_t*>self.source)[place] = <int32_t>(sample + <float>16384.5) - 16384
                else:
                    (<float*>self.source)[place] = sample


cdef inline gabor_samples times_tap(gabor_samples samples, const int32_t* tap) noexcept nogil:
    if gabor_samples is vf32:
        return samples * all_f32((<const float*>tap)[0])
    else:
        return product_q15(samples, all_i16_pairs(tap[0]))


cdef inline void along_angle(GaborTiles tiles, Py_ssize_t x, const int32_t* taps, int radius,
                             gabor_samples* halfway) noexcept nogil:
    """The first pass of one scale, for all its terms: from `source` to halfway[term, place down]."""
    cdef gabor_samples total[TERMS]
    cdef gabor_samples left, right
    cdef GaborAxis across = tiles.across
    cdef GaborAxis down = tiles.down
    cdef Py_ssize_t height = tiles.pixels.shape[0]
    cdef Py_ssize_t y, k, t, row
    cdef const float* floats = <float*>tiles.source
    cdef const int16_t* shorts = <int16_t*>tiles.source
    for y in range(height):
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
    for y in range(-radius, down.end + radius):  # the mirrored margins
        if y < 0 or y >= height:
            for t in range(TERMS):
                halfway[t * down.size + down.place[y]] = halfway[t * down.size + down.place[down.origin[y]]]


cdef inline void along_radius(GaborTiles tiles, const gabor_samples* line, const int32_t* taps, int radius, bint odd,
                              gabor_samples* out) noexcept nogil:
    """The second pass of one term: from its `line` of halfway to out[row · FILTERS]."""
    cdef gabor_samples total[ROW_BLOCK]
    cdef const gabor_samples* above
    cdef const gabor_samples* below
    cdef const Py_ssize_t* place = tiles.down.place
    cdef Py_ssize_t block, k, j
    for block in range(tiles.padded_rows // ROW_BLOCK):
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


cdef inline void filter_tile(GaborTiles tiles, Py_ssize_t x, gabor_samples* terms) noexcept nogil:
    """Fill terms[row, scale, term] for a vector of columns from x on."""
    cdef gabor_samples* halfway = <gabor_samples*>tiles.halfway
    cdef Py_ssize_t size = tiles.down.size
    cdef int scale, term, radius
    for scale in range(SCALES):
        radius = tiles.radii[scale]
        along_angle(tiles, x, &tiles.taps[scale, 0, 0, 0], radius, halfway)
        for term in range(EVEN_TERMS):
            along_radius(tiles, halfway + term * size, &tiles.taps[scale, 1, 0, term], radius, False, terms + term)
        for term in range(EVEN_TERMS, TERMS):
            along_radius(tiles, halfway + term * size, &tiles.taps[scale, 1, 0, term], radius, True, terms + term)
        terms += TERMS


def gabor_responses(GaborTiles tiles, float[:, :, :, ::1] out):
    """Fill out[row, column, scale, orientation], from taps that are floats."""
    cdef Py_ssize_t tile, y, j, scale, k
    cdef const float* terms
    cdef float* responses
    cdef float cosines, sines
    with nogil:
        tiles.read_samples(in_16_bits=False)
        for tile in range(ceil_div(tiles.columns, FLOATS)):
            filter_tile(tiles, tile * FLOATS, <vf32*>tiles.terms)
            for y in range(tiles.rows):
                for j in range(min(<Py_ssize_t>FLOATS, tiles.columns - tile * FLOATS)):
                    for scale in range(SCALES):
                        terms = <float*>tiles.terms + (y * FILTERS + scale * TERMS) * FLOATS + j
                        responses = &out[y, tile * FLOATS + j, scale, 0]
                        responses[0] = terms[0]  # θ = 0 and θ = π/2 have one term each
                        responses[4] = terms[4 * FLOATS]
                        for k in range(1, 4):
                            cosines = terms[k * FLOATS]
                            sines = terms[(4 + k) * FLOATS]
                            responses[k] = cosines - sines
                            responses[8 - k] = cosines + sines
