# The nearest texton: the t that maximises v·t − |t|²/2. A vector register holds one component of FLOATS vectors.
# The textons come in groups of TEXTON_BLOCK: weights[group, component, member] and bias[group, member].
# In 16-bit arithmetic an int32 holds two components. Of equally near textons the first wins.
# Needs simd.pxi, support.pxi, gabor.pxi (FILTERS, GaborTiles).

cdef enum:
    TEXTON_BLOCK = 4
    VECTOR_BLOCK = REGISTERS // 8
    PAIRS = FILTERS // 2

ctypedef fused lanes:
    vf32
    vi32

ctypedef fused weight:
    float
    int32_t

QUICK_16_BIT = bool(FAST_DOT16)


cdef inline void nearest(lanes* vectors, Py_ssize_t size, const void* weights, const void* bias, Py_ssize_t groups,
                         vi32* labels) noexcept nogil:
    """Label VECTOR_BLOCK · FLOATS vectors, laid out as vectors[block, component]."""
    cdef lanes score[TEXTON_BLOCK][VECTOR_BLOCK]
    cdef lanes best[VECTOR_BLOCK]
    cdef vi32 better
    cdef Py_ssize_t group, c, t, v
    for v in range(VECTOR_BLOCK):
        labels[v] = all_i32(0)
        if lanes is vf32:
            best[v] = all_f32(-INFINITY)
        else:
            best[v] = all_i32(-2147483647)
    for group in range(groups):
        for t in range(TEXTON_BLOCK):
            for v in range(VECTOR_BLOCK):
                if lanes is vf32:
                    score[t][v] = all_f32((<float*>bias)[t])
                else:
                    score[t][v] = all_i32((<int32_t*>bias)[t])
        for c in range(size):
            for t in range(TEXTON_BLOCK):
                for v in range(VECTOR_BLOCK):
                    if lanes is vf32:
                        score[t][v] += vectors[v * size + c] * all_f32((<float*>weights)[t])
                    else:
                        score[t][v] = dot16(score[t][v], vectors[v * size + c], all_i32((<int32_t*>weights)[t]))
            weights = <int32_t*>weights + TEXTON_BLOCK
        for t in range(TEXTON_BLOCK):
            for v in range(VECTOR_BLOCK):
                if lanes is vf32:
                    better = greater_f32(score[t][v], best[v])
                    best[v] = select_f32(better, score[t][v], best[v])
                else:
                    better = greater_i32(score[t][v], best[v])
                    best[v] = select_i32(better, score[t][v], best[v])
                labels[v] = select_i32(better, all_i32(group * TEXTON_BLOCK + t), labels[v])
        bias = <int32_t*>bias + TEXTON_BLOCK


def nearest_texton(const float[:, ::1] vectors, const float[::1] origin, const float[:, :, ::1] weights,
                   const float[:, ::1] bias, int32_t[::1] out):
    cdef Py_ssize_t size = vectors.shape[1], block, first, count, i, c
    cdef Scratch scratch = Scratch()
    cdef float* turned = scratch.floats(VECTOR_BLOCK * size * FLOATS)
    cdef vi32 labels[VECTOR_BLOCK]
    with nogil:
        memset(turned, 0, VECTOR_BLOCK * size * VBYTES)
        for block in range(round_up(vectors.shape[0], VECTOR_BLOCK * FLOATS) // (VECTOR_BLOCK * FLOATS)):
            first = block * VECTOR_BLOCK * FLOATS
            count = min(<Py_ssize_t>(VECTOR_BLOCK * FLOATS), vectors.shape[0] - first)
            for i in range(count):
                for c in range(size):
                    turned[(i // FLOATS * size + c) * FLOATS + i % FLOATS] = vectors[first + i, c] - origin[c]
            nearest(<vf32*>turned, size, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
            memcpy(&out[first], labels, count * sizeof(int32_t))


def texton_map(GaborTiles tiles, const weight[:, :, ::1] weights, const weight[:, ::1] bias, float scale,
               int32_t[:, ::1] out):
    """Filter and label tile by tile. `scale` brings the responses to 16 bits where the weights are integers."""
    cdef vi32 labels[VECTOR_BLOCK]
    cdef vi32 packed[VECTOR_BLOCK * PAIRS]
    cdef vf32* responses
    cdef Py_ssize_t tile, block, x, y, i
    with nogil:
        for tile in range(round_up(tiles.columns, FLOATS) // FLOATS):
            x = tile * FLOATS
            tiles.compute(x)
            for block in range(round_up(tiles.rows, VECTOR_BLOCK) // VECTOR_BLOCK):
                y = block * VECTOR_BLOCK
                responses = tiles.responses + y * FILTERS
                if weight is float:
                    nearest(responses, FILTERS, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
                else:
                    for i in range(VECTOR_BLOCK * PAIRS):
                        packed[i] = pack_i16(responses[2 * i] * all_f32(scale), responses[2 * i + 1] * all_f32(scale))
                    nearest(&packed[0], PAIRS, &weights[0, 0, 0], &bias[0, 0], bias.shape[0], labels)
                for i in range(min(<Py_ssize_t>VECTOR_BLOCK, tiles.rows - y)):
                    if x + FLOATS <= tiles.columns:
                        memcpy(&out[y + i, x], &labels[i], VBYTES)
                    else:
                        memcpy(&out[y + i, x], &labels[i], (tiles.columns - x) * sizeof(int32_t))


def count_labels(const int32_t[:, ::1] labels, const uint8_t[:, :] mask, int64_t[:, ::1] out):
    """Add up the labels where the mask is set, in out.shape[0] bands of rows."""
    cdef Py_ssize_t y, x
    cdef int64_t* counts
    with nogil:
        for y in range(labels.shape[0]):
            counts = &out[y * out.shape[0] // labels.shape[0], 0]
            for x in range(labels.shape[1]):
                counts[labels[y, x]] += mask[y, x] != 0
