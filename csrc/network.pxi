# A small U-Net: a chain of convolutions with skip connections, what it is fed, and the reading of its maps.
#
# Activations are [row, column, channel]. A layer's parameters are weights[row, column, input, output], then its biases.
# Layers have a multiple of 16 outputs, so that each vector holds outputs of one pixel.
# Needs simd.pxi, support.pxi.

cdef enum:
    MOST_LAYERS = 16
    PIXEL_BLOCK = 10

cdef struct Layer:
    int32_t size, stride, skip, inputs, outputs


cdef void pad_input(const float* source, const float* skipped, Py_ssize_t height, Py_ssize_t width, Layer layer,
                    float* padded) noexcept nogil:
    """Surround a layer's input with zeros. With `skipped`, the input is that plus `source` doubled in size."""
    cdef Py_ssize_t channels = layer.inputs, border = layer.size // 2, y, x, c
    cdef Py_ssize_t pitch = (width + 2 * border) * channels
    cdef const float* coarse
    cdef float* line
    memset(padded, 0, (height + 2 * border) * pitch * sizeof(float))
    for y in range(height):
        line = padded + (y + border) * pitch + border * channels
        memcpy(line, (skipped if skipped else source) + y * width * channels, width * channels * sizeof(float))
        if skipped:
            for x in range(width):
                coarse = source + (y // 2 * (width // 2) + x // 2) * channels
                for c in range(channels):
                    line[x * channels + c] += coarse[c]


cdef inline void convolve_block(const float** patches, Py_ssize_t pitch, Layer layer, const float* weights,
                                const float* biases, float floor, int pixels, int vectors, float* out) noexcept nogil:
    """out = max(bias + patch · weights, floor), for a block of pixels and outputs that stays in registers."""
    cdef vf32 total[PIXEL_BLOCK][2]
    cdef vf32 value
    cdef Py_ssize_t row, i, p, v
    for p in range(pixels):
        for v in range(vectors):
            total[p][v] = load_f32(biases + v * FLOATS)
    for row in range(layer.size):
        for i in range(row * pitch, row * pitch + layer.size * layer.inputs):
            for p in range(pixels):
                value = all_f32(patches[p][i])
                for v in range(vectors):
                    total[p][v] += value * load_f32(weights + v * FLOATS)
            weights += layer.outputs
    for p in range(pixels):
        for v in range(vectors):
            value = select_f32(greater_f32(total[p][v], all_f32(floor)), total[p][v], all_f32(floor))
            store_f32(out + p * layer.outputs + v * FLOATS, value)


cdef void convolve(const float* padded, Py_ssize_t height, Py_ssize_t width, Layer layer, const float* weights,
                   float floor, float* out) noexcept nogil:
    """`height` and `width` are those of `out`, which has room for PIXEL_BLOCK more pixels."""
    cdef Py_ssize_t pitch = (width * layer.stride + layer.size - 1) * layer.inputs, block, x = 0, y = 0, p, c
    cdef const float* biases = weights + layer.size * layer.size * layer.inputs * layer.outputs
    cdef const float* patches[PIXEL_BLOCK]
    cdef int pixels = PIXEL_BLOCK if REGISTERS == 32 else PIXEL_BLOCK // 2
    for block in range(round_up(height * width, pixels) // pixels):
        for p in range(pixels):
            patches[p] = padded + layer.stride * (min(y, height - 1) * pitch + x * layer.inputs)
            x += 1
            if x == width:
                x, y = 0, y + 1
        c = 0
        while c + 2 * FLOATS <= layer.outputs:
            convolve_block(patches, pitch, layer, weights + c, biases + c, floor, pixels, 2, out + c)
            c += 2 * FLOATS
        if FLOATS == 16 and c < layer.outputs:
            convolve_block(patches, pitch, layer, weights + c, biases + c, floor, pixels, 1, out + c)
        out += pixels * layer.outputs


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
    cdef float* outputs = scratch.floats(starts[count] + largest)
    cdef float* padded = outputs + starts[count]
    cdef const float* source = &picture[0, 0]
    cdef const float* weights = &parameters[0]
    with nogil:
        for i in range(count):
            layer = layers[i]
            pad_input(source, outputs + starts[layer.skip] if layer.skip >= 0 else NULL, heights[i], widths[i], layer,
                      padded)
            convolve(padded, heights[i] // layer.stride, widths[i] // layer.stride, layer, weights,
                     0 if i + 1 < count else -INFINITY, outputs + starts[i])
            source = outputs + starts[i]
            weights += (layer.size * layer.size * layer.inputs + 1) * layer.outputs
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
