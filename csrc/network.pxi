# A small U-Net: a chain of convolutions with skip connections, what it is fed, and the reading of its maps.
#
# Activations are [row, column, channel]. A layer's parameters are weights[row, column, input, output], then a scale and
# a bias for each output. Layers have a multiple of 16 outputs, so that each vector holds outputs of one pixel.
# In a `paired` layer each 32-bit input and weight is two int16, of neighbouring channels: where the CPU multiplies
# such pairs as quickly as floats, that halves the work.
# Needs simd.pxi, support.pxi.

cdef enum:
    MOST_LAYERS = 16
    PIXEL_BLOCK = 10
    LARGEST_INPUT = 4095  # of a paired layer; its weights are scaled so that no sum can then overflow

cdef struct Layer:
    int32_t size, stride, skip, inputs, outputs, paired


cdef void add_doubled(const float* coarse, const float* fine, Py_ssize_t height, Py_ssize_t width, Py_ssize_t channels,
                      float* out) noexcept nogil:
    """out = fine + coarse, doubled in size."""
    cdef const float* cell
    cdef Py_ssize_t y, x, c
    for y in range(height):
        for x in range(width):
            cell = coarse + (y // 2 * (width // 2) + x // 2) * channels
            for c in range(channels):
                out[c] = fine[c] + cell[c]
            fine, out = fine + channels, out + channels


cdef float pad_input(const float* source, Py_ssize_t height, Py_ssize_t width, Layer layer,
                     float* padded) noexcept nogil:
    """Surround a layer's input with zeros. Returns its unit, which is not 1 if it had to become whole numbers."""
    cdef Py_ssize_t words = layer.inputs >> layer.paired, border = layer.size // 2, count = width * layer.inputs, y, x
    cdef Py_ssize_t pitch = (width + 2 * border) * words
    cdef int32_t bits, highest = 0
    cdef float largest = 0, gain = 1
    cdef float* line
    cdef int16_t whole
    memset(padded, 0, (height + 2 * border) * pitch * sizeof(float))
    if layer.paired:
        for x in range(height * count):  # no input is negative, so their bits are in their order, and that vectorises
            memcpy(&bits, source + x, 4)
            highest = max(highest, bits)
        memcpy(&largest, &highest, 4)
        gain = LARGEST_INPUT / (largest + <float>1e-6)
    for y in range(height):
        line = padded + (y + border) * pitch + border * words
        if layer.paired:
            for x in range(count):
                whole = <int32_t>(source[y * count + x] * gain + <float>0.5)
                memcpy(<char*>line + 2 * x, &whole, 2)
        else:
            memcpy(line, source + y * count, count * sizeof(float))
    return 1 / gain


cdef inline void convolve_block(const float** patches, Py_ssize_t pitch, Layer layer, const float* weights, bint paired,
                                int pixels, int vectors, float* out) noexcept nogil:
    """out = patch · weights, for a block of pixels and outputs that stays in registers. Sums of pairs stay int32."""
    cdef vf32 floats[PIXEL_BLOCK][2]
    cdef vi32 wholes[PIXEL_BLOCK][2]
    cdef Py_ssize_t row, i, p, v
    cdef int32_t bits
    for p in range(pixels):
        for v in range(vectors):
            floats[p][v], wholes[p][v] = all_f32(0), all_i32(0)
    for row in range(layer.size):
        for i in range(row * pitch, row * pitch + layer.size * (layer.inputs >> paired)):
            for p in range(pixels):
                memcpy(&bits, patches[p] + i, 4)
                for v in range(vectors):
                    if paired:
                        wholes[p][v] = dot16(wholes[p][v], all_i32(bits), <vi32>load_bits(weights + v * FLOATS))
                    else:
                        floats[p][v] += all_f32(patches[p][i]) * load_f32(weights + v * FLOATS)
            weights += layer.outputs
    for p in range(pixels):
        for v in range(vectors):
            store_bits(out + p * layer.outputs + v * FLOATS, <vu64>wholes[p][v] if paired else <vu64>floats[p][v])


cdef inline void convolve(const float* padded, Py_ssize_t height, Py_ssize_t width, Layer layer, const float* weights,
                          bint paired, float* out) noexcept nogil:
    """`height` and `width` are those of `out`, which has room for PIXEL_BLOCK more pixels."""
    cdef Py_ssize_t words = layer.inputs >> paired, block, x = 0, y = 0, p, c
    cdef Py_ssize_t pitch = (width * layer.stride + layer.size - 1) * words
    cdef const float* patches[PIXEL_BLOCK]
    cdef int pixels = PIXEL_BLOCK if REGISTERS == 32 else PIXEL_BLOCK // 2
    for block in range(round_up(height * width, pixels) // pixels):
        for p in range(pixels):
            patches[p] = padded + layer.stride * (min(y, height - 1) * pitch + x * words)
            x += 1
            if x == width:
                x, y = 0, y + 1
        c = 0
        while c + 2 * FLOATS <= layer.outputs:
            convolve_block(patches, pitch, layer, weights + c, paired, pixels, 2, out + c)
            c += 2 * FLOATS
        if FLOATS == 16 and c < layer.outputs:
            convolve_block(patches, pitch, layer, weights + c, paired, pixels, 1, out + c)
        out += pixels * layer.outputs


cdef inline void activate(float* sums, Py_ssize_t pixels, Py_ssize_t outputs, const float* scales, float unit,
                          float floor, bint paired) noexcept nogil:
    """max(sum · scale · unit + bias, floor), in place."""
    cdef float gains[16]
    cdef float biases[16]
    cdef float* line
    cdef Py_ssize_t block, p, c
    cdef int32_t whole
    for block in range(outputs // 16):
        for c in range(16):
            gains[c], biases[c] = scales[16 * block + c] * unit, scales[outputs + 16 * block + c]
        for p in range(pixels):
            line = sums + p * outputs + 16 * block
            for c in range(16):
                memcpy(&whole, line + c, 4)
                line[c] = max((<float>whole if paired else line[c]) * gains[c] + biases[c], floor)


cdef const float* run_layer(const float* source, Py_ssize_t height, Py_ssize_t width, Layer layer, const float* weights,
                            float floor, float* padded, float* out) noexcept nogil:
    """Returns the next layer's weights."""
    cdef float unit = pad_input(source, height, width, layer, padded)
    cdef const float* scales = weights + layer.size * layer.size * (layer.inputs >> layer.paired) * layer.outputs
    height, width = height // layer.stride, width // layer.stride
    if FAST_DOT16 and layer.paired:
        convolve(padded, height, width, layer, weights, True, out)
        activate(out, height * width, layer.outputs, scales, unit, floor, True)
    else:
        convolve(padded, height, width, layer, weights, False, out)
        activate(out, height * width, layer.outputs, scales, unit, floor, False)
    return scales + 2 * layer.outputs


def run_network(const float[:, ::1] picture, const int32_t[:, ::1] plan, const float[::1] parameters,
                float[:, :, ::1] out):
    """Each row of `plan` is a Layer. All but the last are rectified. The picture's sides divide by all the strides."""
    cdef const Layer* layers = <const Layer*>&plan[0, 0]
    cdef Py_ssize_t count = plan.shape[0], height = picture.shape[0], width = picture.shape[1], largest = 0, i
    cdef Py_ssize_t heights[MOST_LAYERS]  # of each layer's input
    cdef Py_ssize_t widths[MOST_LAYERS]
    cdef Py_ssize_t starts[MOST_LAYERS + 1]  # of its output
    cdef Layer layer
    starts[0] = 0
    for i in range(count):
        layer = layers[i]
        heights[i], widths[i] = (2 * height, 2 * width) if layer.skip >= 0 else (height, width)
        largest = max(largest, (heights[i] + layer.size) * (widths[i] + layer.size) * layer.inputs)
        height, width = heights[i] // layer.stride, widths[i] // layer.stride
        starts[i + 1] = starts[i] + (height * width + PIXEL_BLOCK) * layer.outputs

    cdef Scratch scratch = Scratch()
    cdef float* outputs = scratch.floats(starts[count] + 2 * largest)
    cdef float* joined = outputs + starts[count]
    cdef const float* source = &picture[0, 0]
    cdef const float* weights = &parameters[0]
    with nogil:
        for i in range(count):
            layer = layers[i]
            if layer.skip >= 0:
                add_doubled(source, outputs + starts[layer.skip], heights[i], widths[i], layer.inputs, joined)
                source = joined
            weights = run_layer(source, heights[i], widths[i], layer, weights, 0 if i + 1 < count else -INFINITY,
                                joined + largest, outputs + starts[i])
            source = outputs + starts[i]
        memcpy(&out[0, 0, 0], source, height * width * layer.outputs * sizeof(float))


cdef inline float quick_log(float x) noexcept nogil:
    """Of a positive number, to about six digits, in steps that vectorise: x = m · 2^e with m near 1, then a series."""
    cdef int32_t bits, exponent
    cdef float m, s
    memcpy(&bits, &x, 4)
    exponent = (bits - 0x3f3504f3) >> 23  # the bits of √½
    bits -= exponent * (1 << 23)
    memcpy(&m, &bits, 4)
    s = (m - 1) / (m + 1)
    return exponent * <float>0.69314718 + s * (2 + s * s * (<float>(2 / 3.0) + s * s * <float>0.4))


cdef inline float mean_of(const float* values, Py_ssize_t size) noexcept nogil:
    """`size` is a multiple of 16."""
    cdef vf32 sums = all_f32(0)
    cdef float total = 0
    cdef Py_ssize_t i
    for i in range(size // FLOATS):
        sums += load_f32(values + i * FLOATS)
    for i in range(FLOATS):
        total += (<float*>&sums)[i]
    return total / size


def standardise(float[:, ::1] view, float shadow_floor, float least_spread):
    """In place: log(view + shadow_floor · (mean + 1)), less its mean, over its standard deviation + least_spread."""
    cdef Py_ssize_t size = view.shape[0] * view.shape[1], i
    cdef float* values = &view[0, 0]
    cdef float level = shadow_floor * (mean_of(values, size) + 1), gain
    for i in range(size):
        values[i] = quick_log(values[i] + level)
    level = mean_of(values, size)
    for i in range(size):
        values[i] -= level
    gain = 1 / (sqrtf(dot(values, values, size) / size) + least_spread)
    for i in range(size):
        values[i] *= gain


def unfold_chances(const float[:, :, :] answers, uint8_t[:, :, ::1] out):
    """255 times the logistic function of answers[row, column, 4 · map + 2 · y + x], at out[map, 2 · row + y, ...]."""
    cdef Py_ssize_t size = out.shape[1] * out.shape[2], k, y, x, i
    cdef Scratch scratch = Scratch()
    cdef float* logits = scratch.floats(size)
    cdef uint8_t* chances
    cdef float odds
    for k in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(answers.shape[1]):
                for i in range(2):
                    logits[y * out.shape[2] + 2 * x + i] = answers[y >> 1, x, 4 * k + 2 * (y & 1) + i]
        chances = &out[k, 0, 0]
        for x in range(size):
            odds = 1 + clamped(logits[x], -8, 8) / 1024  # e^x is about this to the power of 1,024
            for i in range(10):
                odds *= odds
            chances[x] = <int32_t>(255 * odds / (1 + odds) + <float>0.5)


def disc_moments(const uint8_t[:, ::1] chances, int stray):
    """The sums of w, w·x, w·y, w·x², w·y², w·x·y and w², where w rises from 0 at `stray` to 1 at 255 − stray."""
    cdef int32_t full = 255 - 2 * stray, weight, x, line, line_x, line_xx, line_squares
    cdef double area = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_yy = 0, sum_xy = 0, squares = 0
    cdef Py_ssize_t y
    for y in range(chances.shape[0]):
        line = line_x = line_xx = line_squares = 0
        for x in range(<int32_t>chances.shape[1]):
            weight = min(max(chances[y, x] - stray, 0), full)
            line, line_x, line_xx = line + weight, line_x + weight * x, line_xx + weight * x * x
            line_squares += weight * weight
        area, sum_x, sum_xx, squares = area + line, sum_x + line_x, sum_xx + line_xx, squares + line_squares
        sum_y, sum_yy, sum_xy = sum_y + y * line, sum_yy + y * y * line, sum_xy + y * line_x
    return area / full, sum_x / full, sum_y / full, sum_xx / full, sum_yy / full, sum_xy / full, squares / full / full
