"""Each kernel's loop in plain Numba, with fast math and the same algebra."""

import numpy as np
from numba import njit
from numba.extending import intrinsic

jit = njit(fastmath=True, error_model="numpy")


@intrinsic
def popcount(context, word):
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@jit
def texton_histogram(padded, taps, radii, textons):
    """`padded` has radii[-1] extra pixels all round; `taps` is [scale, term, axis, tap]."""
    reach = radii[-1]
    height = padded.shape[0] - 2 * reach
    width = padded.shape[1] - 2 * reach
    column = np.empty(padded.shape[1], np.float32)
    term = np.empty((8, width), np.float32)
    responses = np.empty((40, width), np.float32)
    counts = np.zeros(len(textons), np.int64)
    score = np.empty(width, np.float32)
    best = np.empty(width, np.float32)
    label = np.empty(width, np.int32)
    for y in range(height):
        for scale in range(5):
            first = reach - radii[scale]
            size = 2 * radii[scale] + 1
            for t in range(8):
                column[:] = 0
                out = term[t]
                out[:] = 0
                for k in range(size):
                    weight = taps[scale, t, 1, k]
                    row = padded[y + first + k]
                    for x in range(len(column)):
                        column[x] += weight * row[x]
                for k in range(size):
                    weight = taps[scale, t, 0, k]
                    row = column[first + k :]
                    for x in range(width):
                        out[x] += weight * row[x]
            for x in range(width):
                responses[8 * scale, x] = term[0, x]
                responses[8 * scale + 4, x] = term[4, x]
            for k in range(1, 4):
                for x in range(width):
                    responses[8 * scale + k, x] = term[k, x] - term[4 + k, x]
                    responses[8 * scale + 8 - k, x] = term[k, x] + term[4 + k, x]
        best[:] = -1e30
        for t in range(len(textons)):
            score[:] = -0.5 * np.dot(textons[t], textons[t])
            for f in range(40):
                weight = textons[t, f]
                row = responses[f]
                for x in range(width):
                    score[x] += weight * row[x]
            for x in range(width):
                label[x] = t if score[x] > best[x] else label[x]
                best[x] = max(best[x], score[x])
        for x in range(width):
            counts[label[x]] += 1
    return counts


@jit
def box_dimension(blocks):
    out = np.zeros(len(blocks))
    lows = np.empty((4, 16, 16), np.uint8)
    highs = np.empty((4, 16, 16), np.uint8)
    for i in range(len(blocks)):
        low = high = blocks[i]
        for level in range(4):
            count = 0
            for y in range(16 >> level):
                for x in range(16 >> level):
                    top = 2 * y
                    left = 2 * x
                    least = min(low[top, left], low[top, left + 1], low[top + 1, left], low[top + 1, left + 1])
                    most = max(high[top, left], high[top, left + 1])
                    most = max(most, high[top + 1, left], high[top + 1, left + 1])
                    lows[level, y, x] = least
                    highs[level, y, x] = most
                    count += (most >> (level + 1)) - (least >> (level + 1)) + 1
            low = lows[level]
            high = highs[level]
            out[i] += (0.3 - 0.2 * level) * np.log2(count)
    return out


@jit
def chi_square(a, b):
    out = np.empty((len(a), len(b)), np.float32)
    for j in range(len(b)):
        for i in range(len(a)):
            total = np.float32(0)
            for k in range(a.shape[1]):
                difference = a[i, k] - b[j, k]
                total += difference * difference / (a[i, k] + b[j, k] + np.float32(1e-30))
            out[i, j] = total
    return out


@jit
def masked_hamming(variants, rows):
    """Both as (n, 2, words) uint64: codes, then masks."""
    out = np.ones(len(rows))
    for i in range(len(rows)):
        for v in range(len(variants)):
            differing = valid = np.uint64(0)
            for w in range(rows.shape[2]):
                both = rows[i, 1, w] & variants[v, 1, w]
                differing += popcount((rows[i, 0, w] ^ variants[v, 0, w]) & both)
                valid += popcount(both)
            if valid:
                out[i] = min(out[i], differing / valid)
    return out
