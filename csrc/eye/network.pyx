# A small U-Net: a chain of convolutions with skip connections.
#
# Activations are [row, column, channel]. A layer's parameters are weights[row, column, input, output], then a scale and
# a bias for each output. Layers have a multiple of 16 outputs, so that each vector holds outputs of one pixel.
# In a `paired` layer each 32-bit input and weight is two int16, of neighbouring channels: where the CPU multiplies
# such pairs as quickly as floats, that halves the work.

from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.simd cimport (
    FAST_DOT16, FLOATS, REGISTERS, all_f32, all_i32, dot16, load_bits, load_f32, store_bits, vf32, vi32, vu64,
)


cdef enum:
    MOST_LAYERS = 16
    PIXEL_BLOCK = 10
    LARGEST_INPUT = 4095  # of a paired layer; its weights are scaled so that no sum can then overflow


cdef struct Layer:
    int32_t size  # the side of its square kernel
    int32_t stride
    int32_t skip  # the earlier layer whose output is added to its doubled input, or −1
    int32_t inputs, outputs  # channels
    int32_t paired  # 1 or 0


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
            fine += channels
            out += channels


cdef float pad_input(const float* source, Py_ssize_t height, Py_ssize_t width, Layer layer,
                     float* padded) noexcept nogil:
    """Surround a layer's input with zeros. Returns its unit, which is not 1 if it had to become whole numbers."""
    cdef Py_ssize_t words = layer.inputs >> layer.paired  # of one pixel
    cdef Py_ssize_t border = layer.size // 2
    cdef Py_ssize_t count = width * layer.inputs
    cdef Py_ssize_t y, x
    cdef Py_ssize_t pitch = (width + 2 * border) * words
    cdef int32_t highest = 0
    cdef int32_t bits
    cdef float largest = 0
    cdef float gain = 1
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
            floats[p][v] = all_f32(0)
            wholes[p][v] = all_i32(0)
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
    cdef Py_ssize_t words = layer.inputs >> paired
    cdef Py_ssize_t x = 0
    cdef Py_ssize_t y = 0
    cdef Py_ssize_t block, p, c
    cdef Py_ssize_t pitch = (width * layer.stride + layer.size - 1) * words
    cdef const float* patches[PIXEL_BLOCK]
    cdef int pixels = PIXEL_BLOCK if REGISTERS == 32 else PIXEL_BLOCK // 2
    for block in range(ceil_div(height * width, pixels)):
        for p in range(pixels):
            patches[p] = padded + layer.stride * (min(y, height - 1) * pitch + x * words)
            x += 1
            if x == width:
                x = 0
                y += 1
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
            gains[c] = scales[16 * block + c] * unit
            biases[c] = scales[outputs + 16 * block + c]
        for p in range(pixels):
            line = sums + p * outputs + 16 * block
            for c in range(16):
                memcpy(&whole, line + c, 4)
                line[c] = max((<float>whole if paired else line[c]) * gains[c] + biases[c], floor)


cdef const float* run_layer(const float* source, Py_ssize_t height, Py_ssize_t width, Layer layer, const float* weights,
                            float floor, float* padded, float* out) noexcept nogil:
    """Fill `out` with the layer's activations, and return the next layer's weights."""
    cdef float unit = pad_input(source, height, width, layer, padded)
    cdef const float* scales = weights + layer.size * layer.size * (layer.inputs >> layer.paired) * layer.outputs
    height //= layer.stride
    width //= layer.stride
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
    cdef Py_ssize_t count = plan.shape[0]
    cdef Py_ssize_t height = picture.shape[0]
    cdef Py_ssize_t width = picture.shape[1]
    cdef Py_ssize_t largest = 0
    cdef Py_ssize_t i
    cdef Py_ssize_t heights[MOST_LAYERS]  # of each layer's input
    cdef Py_ssize_t widths[MOST_LAYERS]
    cdef Py_ssize_t starts[MOST_LAYERS + 1]  # of its output
    cdef Layer layer
    starts[0] = 0
    for i in range(count):
        layer = layers[i]
        if layer.skip >= 0:
            height *= 2
            width *= 2
        heights[i] = height
        widths[i] = width
        largest = max(largest, (height + layer.size) * (width + layer.size) * layer.inputs)
        height //= layer.stride
        width //= layer.stride
        starts[i + 1] = starts[i] + (height * width + PIXEL_BLOCK) * layer.outputs

    cdef Scratch scratch = Scratch()
    cdef float* outputs = scratch.floats(starts[count] + 2 * largest)
    cdef float* joined = outputs + starts[count]
    cdef float* padded = joined + largest
    cdef float floor
    cdef const float* source = &picture[0, 0]
    cdef const float* weights = &parameters[0]
    with nogil:
        for i in range(count):
            layer = layers[i]
            if layer.skip >= 0:
                add_doubled(source, outputs + starts[layer.skip], heights[i], widths[i], layer.inputs, joined)
                source = joined
            floor = 0 if i + 1 < count else -INFINITY
            weights = run_layer(source, heights[i], widths[i], layer, weights, floor, padded, outputs + starts[i])
            source = outputs + starts[i]
        memcpy(&out[0, 0, 0], source, height * width * layer.outputs * sizeof(float))
