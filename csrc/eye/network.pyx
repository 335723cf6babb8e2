# A small U-Net: a chain of convolutions with skip connections.
#
# Activations are [row, column, channel]. A layer's outputs come in groups of 16, so that each vector holds outputs of
# one pixel. A group's parameters are weights[row, column, input, output], then a scale and a bias for each output.
# In a `paired` layer each 32-bit input and weight is two int16, of neighbouring channels: where the CPU multiplies
# such pairs as quickly as floats, that halves the work.
#
# No activation but the last layer's is negative, so their bits are in their order, and serve to find the largest.

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport INT32_MIN, int16_t, int32_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div, dot, quick_log, sum_of_floats, to_floats
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.simd cimport (
    FAST_DOT16, FLOATS, REGISTERS, all_f32, all_i32, dot16, load_bits, load_f32, max_i32, pinned, store_bits, vf32,
    vi32, vu64,
)


cdef enum:
    MOST_LAYERS = 16
    OUTPUT_GROUP = 16
    PIXEL_BLOCK = REGISTERS * 5 // 16  # pixels whose sums stay in registers, with two vectors for each
    LARGEST_INPUT = 4095  # of a paired layer; its weights are scaled so that no sum can then overflow


cdef struct Activations:
    const float* values
    Py_ssize_t height, width
    int32_t largest_bits


cdef struct Convolution:  # one layer at work
    Layer layer
    const float* parameters
    const float* padded  # its input, surrounded by zeros
    Py_ssize_t pitch  # of `padded`, in 32-bit words
    float unit  # of the input, which is not 1 if it had to become whole numbers
    int32_t floor_bits  # of the output: 0 rectifies it
    Py_ssize_t height, width  # of the output


cdef Py_ssize_t group_size(Layer layer) noexcept nogil:
    """The number of 32-bit parameters for one group of outputs."""
    return (layer.size * layer.size * (layer.inputs >> layer.paired) + 2) * OUTPUT_GROUP


cdef Activations add_doubled(Activations coarse, Activations fine, Py_ssize_t channels, float* out) noexcept nogil:
    """fine + coarse, doubled in size, in `out`."""
    cdef const float* cell
    cdef Py_ssize_t y, x, c, at
    cdef vi32 largest = all_i32(0)
    cdef vf32 total
    for y in range(fine.height):
        for x in range(fine.width):
            cell = coarse.values + (y // 2 * coarse.width + x // 2) * channels
            at = (y * fine.width + x) * channels
            for c in range(channels // FLOATS):
                total = load_f32(fine.values + at + c * FLOATS) + load_f32(cell + c * FLOATS)
                largest = max_i32(largest, bits_of(total))
                store_bits(out + at + c * FLOATS, <vu64>bits_of(total))
    return Activations(values=out, height=fine.height, width=fine.width, largest_bits=largest_element(largest))


cdef inline vi32 bits_of(vf32 values) noexcept nogil:
    return <vi32>load_bits(&values)


cdef inline int32_t largest_element(vi32 values) noexcept nogil:
    cdef int32_t largest = 0
    cdef int i
    for i in range(FLOATS):
        largest = max(largest, (<int32_t*>&values)[i])
    return largest


cdef float pad_input(Activations source, Layer layer, Py_ssize_t pitch, float* padded) noexcept nogil:
    """Surround a layer's input with zeros, and return its unit."""
    cdef Py_ssize_t border = layer.size // 2
    cdef Py_ssize_t margin = border * (layer.inputs >> layer.paired)
    cdef Py_ssize_t count = source.width * layer.inputs
    cdef Py_ssize_t y, x
    cdef const float* values
    cdef float* line
    cdef float largest
    cdef float gain = 1
    if layer.paired:
        memcpy(&largest, &source.largest_bits, 4)
        gain = LARGEST_INPUT / (largest + <float>1e-6)
    memset(padded, 0, (border * pitch + margin) * sizeof(float))
    for y in range(source.height):
        values = source.values + y * count
        line = padded + (y + border) * pitch + margin
        if layer.paired:
            for x in range(count):
                (<int16_t*>line)[x] = <int32_t>(values[x] * gain + <float>0.5)
        else:
            memcpy(line, values, count * sizeof(float))
        memset(line + pitch - 2 * margin, 0, 2 * margin * sizeof(float))  # this row's end, and the next one's start
    memset(padded + (source.height + border) * pitch, 0, border * pitch * sizeof(float))
    return 1 / gain


cdef inline vi32 convolve_block(const Convolution* work, const float** patches, const float* weights,
                                Py_ssize_t apart, bint paired, int vectors, float* out) noexcept nogil:
    """The activations of a block of pixels, for one or two vectors of outputs whose weights lie `apart`.

    Returns the bits of the largest.
    """
    cdef vf32 floats[PIXEL_BLOCK][2]
    cdef vi32 wholes[PIXEL_BLOCK][2]
    cdef Py_ssize_t words = work.layer.size * (work.layer.inputs >> paired)  # of one row of a patch
    cdef Py_ssize_t outputs = work.layer.outputs
    cdef Py_ssize_t row, i, p, v
    cdef int32_t bits
    cdef vu64 factors[2]
    cdef const float* lines[PIXEL_BLOCK]
    cdef vf32 scale, bias, total
    cdef vi32 activation
    cdef vi32 floor = all_i32(work.floor_bits)
    cdef vi32 largest = all_i32(0)
    cdef vf32 unit = all_f32(work.unit)
    for p in range(PIXEL_BLOCK):
        for v in range(vectors):
            floats[p][v] = all_f32(0)
            wholes[p][v] = all_i32(0)
    for row in range(work.layer.size):
        for p in range(PIXEL_BLOCK):
            lines[p] = patches[p] + row * work.pitch
        for i in range(words):
            for v in range(vectors):
                factors[v] = pinned(load_bits(weights + v * apart))  # or each product would load them again
            for p in range(PIXEL_BLOCK):
                memcpy(&bits, lines[p] + i, 4)
                for v in range(vectors):
                    if paired:
                        wholes[p][v] = dot16(wholes[p][v], all_i32(bits), <vi32>factors[v])
                    else:
                        floats[p][v] += all_f32(lines[p][i]) * <vf32>factors[v]
            weights += OUTPUT_GROUP
    for v in range(vectors):
        scale = load_f32(weights + v * apart) * unit
        bias = load_f32(weights + v * apart + OUTPUT_GROUP)
        for p in range(PIXEL_BLOCK):
            total = to_floats(wholes[p][v]) if paired else floats[p][v]
            activation = max_i32(bits_of(total * scale + bias), floor)
            largest = max_i32(largest, activation)
            store_bits(out + p * outputs + v * FLOATS, <vu64>activation)
    return largest


cdef inline vi32 convolve_outputs(const Convolution* work, Py_ssize_t first, bint paired, int vectors,
                                  float* out) noexcept nogil:
    """All pixels of some outputs, so that their weights stay in cache. The last block repeats some pixels."""
    cdef Py_ssize_t size = group_size(work.layer)
    cdef const float* weights = work.parameters + first // OUTPUT_GROUP * size + first % OUTPUT_GROUP
    cdef Py_ssize_t apart = size if FLOATS == <int>OUTPUT_GROUP else FLOATS
    cdef Py_ssize_t words = work.layer.inputs >> paired
    cdef const float* patches[PIXEL_BLOCK]
    cdef vi32 largest = all_i32(0)
    cdef Py_ssize_t x = 0
    cdef Py_ssize_t y = 0
    cdef Py_ssize_t block, p
    for block in range(ceil_div(work.height * work.width, PIXEL_BLOCK)):
        for p in range(PIXEL_BLOCK):
            patches[p] = work.padded + work.layer.stride * (y * work.pitch + x * words)
            x += 1
            if x == work.width:
                x = 0
                y = min(y + 1, work.height - 1)
        largest = max_i32(largest, convolve_block(work, patches, weights, apart, paired, vectors, out + first))
        out += PIXEL_BLOCK * work.layer.outputs
    return largest


cdef inline int32_t convolve(const Convolution* work, bint paired, float* out) noexcept nogil:
    """Fill `out`, which has room for PIXEL_BLOCK more pixels, and return the bits of its largest value."""
    cdef vi32 largest = all_i32(0)
    cdef Py_ssize_t first = 0
    while first + 2 * FLOATS <= work.layer.outputs:
        largest = max_i32(largest, convolve_outputs(work, first, paired, 2, out))
        first += 2 * FLOATS
    if FLOATS == <int>OUTPUT_GROUP and first < work.layer.outputs:
        largest = max_i32(largest, convolve_outputs(work, first, paired, 1, out))
    return largest_element(largest)


cdef int32_t convolve_pairs(const Convolution* work, float* out) noexcept nogil:
    return convolve(work, True, out)


cdef int32_t convolve_floats(const Convolution* work, float* out) noexcept nogil:
    return convolve(work, False, out)


cdef int run_layer(Activations source, Layer layer, const float* parameters, bint is_last, Scratch scratch,
                   Activations* out) except -1 nogil:
    cdef Convolution work
    work.layer = layer
    work.parameters = parameters
    work.pitch = (source.width + layer.size - 1) * (layer.inputs >> layer.paired)
    work.floor_bits = INT32_MIN if is_last else 0
    work.height = source.height // layer.stride
    work.width = source.width // layer.stride

    cdef float* values = scratch.floats((work.height * work.width + PIXEL_BLOCK) * layer.outputs)
    cdef void* mark = scratch.mark()
    cdef float* padded = scratch.floats((source.height + layer.size) * work.pitch)
    work.padded = padded
    work.unit = pad_input(source, layer, work.pitch, padded)
    out.values = values
    out.height = work.height
    out.width = work.width
    out.largest_bits = convolve_pairs(&work, values) if FAST_DOT16 and layer.paired else convolve_floats(&work, values)
    scratch.free_since(mark)
    return 0


@cython.final
cdef class Network:
    """Each row of `plan` is a Layer. All layers but the last are rectified."""

    def __cinit__(self, plan, parameters):
        self.arrays = Arrays()
        self.layer_count = extent(plan, 0)
        require(0 < self.layer_count <= MOST_LAYERS, "a network of 1 to 16 layers")
        self.layers = <const Layer*>self.arrays.ints(plan, self.layer_count * sizeof(Layer) // sizeof(int32_t))
        self.side_multiple = 1
        self.cell_px = 1
        self.channels = 1
        cdef Py_ssize_t cell_sides[MOST_LAYERS]
        cdef Py_ssize_t size = 0
        cdef Py_ssize_t i
        cdef Layer layer
        for i in range(self.layer_count):
            layer = self.layers[i]
            require(layer.inputs == self.channels and layer.outputs % OUTPUT_GROUP == 0, "layers whose channels fit")
            require(layer.size % 2 == 1 and layer.stride > 0, "kernels of an odd size, with a stride")
            if layer.skip >= 0:
                require(layer.skip < i and self.layers[layer.skip].outputs == layer.inputs, "a skip of equal channels")
                require(2 * cell_sides[layer.skip] == self.cell_px, "a skip from a layer of twice the size")
                self.cell_px //= 2
            self.cell_px *= layer.stride
            cell_sides[i] = self.cell_px
            self.side_multiple *= layer.stride
            self.channels = layer.outputs
            size += layer.outputs // OUTPUT_GROUP * group_size(layer)
        self.parameters = self.arrays.floats(parameters, size)

    cdef const float* run(self, const float* picture, Py_ssize_t height, Py_ssize_t width,
                          Scratch scratch) except NULL nogil:
        """The answers[row, column, channel], in the scratch. The picture's sides are multiples of `side_multiple`."""
        cdef Activations outputs[MOST_LAYERS]
        cdef Activations source = Activations(values=picture, height=height, width=width, largest_bits=0)
        cdef const float* parameters = self.parameters
        cdef float* joined
        cdef Layer layer
        cdef Py_ssize_t i
        for i in range(self.layer_count):
            layer = self.layers[i]
            if layer.skip >= 0:
                joined = scratch.floats(4 * source.height * source.width * layer.inputs)
                source = add_doubled(source, outputs[layer.skip], layer.inputs, joined)
            run_layer(source, layer, parameters, i + 1 == self.layer_count, scratch, &outputs[i])
            parameters += layer.outputs // OUTPUT_GROUP * group_size(layer)
            source = outputs[i]
        return source.values

    def answer(self, picture, out):
        """`run`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t height = extent(picture, 0)
        cdef Py_ssize_t width = extent(picture, 1)
        require(height % self.side_multiple == 0 and width % self.side_multiple == 0, "sides that all strides divide")
        cdef Py_ssize_t size = (height // self.cell_px) * (width // self.cell_px) * self.channels
        cdef const float* pixels = arrays.floats(picture, height * width)
        cdef float* answers = arrays.floats_to_fill(out, size)
        with nogil:
            memcpy(answers, self.run(pixels, height, width, scratch), size * sizeof(float))


cdef float mean_of(const float* values, Py_ssize_t size) noexcept nogil:
    """The mean of `size` values, which is a multiple of 16."""
    cdef vf32 sums = all_f32(0)
    cdef Py_ssize_t i
    for i in range(size // FLOATS):
        sums += load_f32(values + i * FLOATS)
    return sum_of_floats(sums) / size


cdef void standardise_view(float* view, Py_ssize_t size, Exposure exposure) noexcept nogil:
    """In place: log(view + shadow_floor · (mean + 1)), less its mean, over its standard deviation + least_spread."""
    cdef float shadow = exposure.shadow_floor * (mean_of(view, size) + 1)
    cdef float mean, gain
    cdef Py_ssize_t i
    for i in range(size):
        view[i] = quick_log(view[i] + shadow)
    mean = mean_of(view, size)
    for i in range(size):
        view[i] -= mean
    gain = 1 / (sqrtf(dot(view, view, size) / size) + exposure.least_spread)
    for i in range(size):
        view[i] *= gain


def standardise(view, Exposure exposure):
    """`standardise_view`, for Python."""
    cdef Arrays arrays = Arrays()
    cdef Py_ssize_t size = extent(view, 0) * extent(view, 1)
    require(size % OUTPUT_GROUP == 0, "a multiple of 16 pixels")
    standardise_view(arrays.floats_to_fill(view, size), size, exposure)
