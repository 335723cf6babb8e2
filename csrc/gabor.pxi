# Qiu's equations 1 to 3: 40 even Gabor filters, as 8 separable terms at each of 5 scales.
#
# cos(a + b) = cos a · cos b − sin a · sin b, so orientations θ and π − θ are the difference and the sum of the same two
# terms. Terms 0 to 4 are cos·cos for θ = 0 ... π/2; terms 5 to 7 are sin·sin for the three oblique ones.
# taps[scale, axis, k, term] is the weight at distance k; axis 0 runs along the angle and axis 1 along the radius.
#
# The strip is filtered in tiles that are one vector wide and as tall as the strip, so that a tile stays in cache.
# With a step, only every step-th row and column is computed.
#
# Needs simd.pxi, support.pxi.

cdef enum:
    SCALES = 5
    TERMS = 8
    EVEN_TERMS = 5
    FILTERS = 40
    REACH = 21  # the radius of the widest filter
    ROW_BLOCK = 8


@cython.final
cdef class GaborTiles:
    cdef Scratch scratch
    cdef const float* taps
    cdef int radii[SCALES]
    cdef Py_ssize_t height, step, rows, columns, padded_rows, pitch, span
    cdef Py_ssize_t neighbour[2 * REACH + 1]  # where in a row of `source` the column at distance k − REACH lies
    cdef float* source  # [row][column % step][column // step], wrapped around, less `level`
    cdef vf32* halfway  # [term][row + REACH]: after the pass along the angle
    cdef vf32* responses  # [row][filter]

    def __init__(self, const float[:, ::1] pixels, const float[:, :, :, ::1] taps, const int32_t[::1] radii,
                 Py_ssize_t step, float level):
        cdef Py_ssize_t width = pixels.shape[1], margin = (REACH + step - 1) // step, phase_size, k, y, x, phase
        self.scratch = Scratch()
        self.taps = &taps[0, 0, 0, 0]
        for k in range(SCALES):
            self.radii[k] = radii[k]
        self.height, self.step = pixels.shape[0], step
        self.rows, self.columns = (self.height + step - 1) // step, (width + step - 1) // step
        self.padded_rows = round_up(self.rows, ROW_BLOCK)
        phase_size = round_up(self.columns, FLOATS) + 2 * margin
        self.pitch, self.span = phase_size * step, self.padded_rows * step + 2 * REACH
        for k in range(2 * REACH + 1):
            x = margin * step + k - REACH
            self.neighbour[k] = x % step * phase_size + x // step
        self.source = self.scratch.floats(self.height * self.pitch)
        self.halfway = <vf32*>self.scratch.take(TERMS * self.span * VBYTES)
        self.responses = <vf32*>self.scratch.take(self.padded_rows * FILTERS * VBYTES)
        cdef Py_ssize_t* column = <Py_ssize_t*>self.scratch.take(self.pitch * sizeof(Py_ssize_t))
        with nogil:
            for phase in range(step):
                for x in range(phase_size):
                    column[phase * phase_size + x] = wrapped((x - margin) * step + phase, width)
            for y in range(self.height):
                for x in range(self.pitch):
                    self.source[y * self.pitch + x] = pixels[y, column[x]] - level

    cdef void along_angle(self, Py_ssize_t x, const float* taps, int radius) noexcept nogil:
        cdef vf32 total[TERMS]
        cdef vf32 left, right
        cdef vf32* halfway = self.halfway + REACH
        cdef const float* row
        cdef Py_ssize_t y, k, t, origin, span = self.span
        for y in range(self.height):
            row = self.source + y * self.pitch + x
            left = load_f32(row + self.neighbour[REACH])
            for t in range(TERMS):
                total[t] = left * all_f32(taps[t])
            for k in range(1, radius + 1):
                left, right = load_f32(row + self.neighbour[REACH - k]), load_f32(row + self.neighbour[REACH + k])
                for t in range(TERMS):
                    total[t] += (right + left if t < EVEN_TERMS else right - left) * all_f32(taps[k * TERMS + t])
            for t in range(TERMS):
                halfway[t * span + y] = total[t]
        for y in range(-radius, self.padded_rows * self.step + radius):
            if y < 0 or y >= self.height:
                origin = mirrored(y, self.height)
                for t in range(TERMS):
                    halfway[t * span + y] = halfway[t * span + origin]

    cdef inline void along_radius(self, const float* taps, int radius, int term, bint odd, vf32* out) noexcept nogil:
        cdef vf32 total[ROW_BLOCK]
        cdef vf32 weight
        cdef const vf32* centre = self.halfway + term * self.span + REACH
        cdef Py_ssize_t step = self.step, block, k, j, angle = term - EVEN_TERMS + 1
        for block in range(self.padded_rows // ROW_BLOCK):
            for j in range(ROW_BLOCK):
                total[j] = centre[j * step] * all_f32(taps[term])
            for k in range(1, radius + 1):
                weight = all_f32(taps[k * TERMS + term])
                for j in range(ROW_BLOCK):
                    if odd:
                        total[j] += (centre[j * step + k] - centre[j * step - k]) * weight
                    else:
                        total[j] += (centre[j * step + k] + centre[j * step - k]) * weight
            for j in range(ROW_BLOCK):
                if odd:
                    out[j * FILTERS + 8 - angle] = out[j * FILTERS + angle] + total[j]
                    out[j * FILTERS + angle] -= total[j]
                else:
                    out[j * FILTERS + term] = total[j]
            centre += ROW_BLOCK * step
            out += ROW_BLOCK * FILTERS

    cdef void compute(self, Py_ssize_t x) noexcept nogil:
        """Fill `responses` for the FLOATS columns from x on."""
        cdef int scale, term
        cdef const float* taps
        for scale in range(SCALES):
            taps = self.taps + scale * 2 * (REACH + 1) * TERMS
            self.along_angle(x, taps, self.radii[scale])
            taps += (REACH + 1) * TERMS
            for term in range(EVEN_TERMS):
                self.along_radius(taps, self.radii[scale], term, False, self.responses + 8 * scale)
            for term in range(EVEN_TERMS, TERMS):
                self.along_radius(taps, self.radii[scale], term, True, self.responses + 8 * scale)


def gabor_responses(GaborTiles tiles, float[:, :, ::1] out):
    cdef Py_ssize_t tile, y, j, f
    cdef const float* responses = <float*>tiles.responses
    with nogil:
        for tile in range(round_up(tiles.columns, FLOATS) // FLOATS):
            tiles.compute(tile * FLOATS)
            for y in range(tiles.rows):
                for j in range(min(<Py_ssize_t>FLOATS, tiles.columns - tile * FLOATS)):
                    for f in range(FILTERS):
                        out[y, tile * FLOATS + j, f] = responses[(y * FILTERS + f) * FLOATS + j]
