# Qiu's equation 4, Σ (a − b)² / (a + b), for all pairs of rows.
#
# A tile of b is turned so that a vector holds one bin of FLOATS histograms. Division is the slow step, so two bins
# share one: n₁/s₁ + n₂/s₂ = (n₁s₂ + n₂s₁) / (s₁s₂). `scale` is a power of two that brings the largest count near 2³⁰,
# and a floor of 2⁻⁶⁰ under a and b makes empty bins add 0; between them, no product leaves the range of a float.

from libc.string cimport memcpy

from common.arithmetic cimport ceil_div, round_up
from common.scratch cimport Scratch
from common.simd cimport FLOATS, all_f32, vf32


cdef enum:
    CHI_BLOCK = 4  # vectors that are summed side by side
    CHI_WIDTH = CHI_BLOCK * FLOATS  # rows of b in a tile


cdef inline float chi_bin(float count, float scale) noexcept nogil:
    return max(count * scale, <float>8.673617379884035e-19)  # 2⁻⁶⁰


def chi_square(const float[:, ::1] a, const float[:, ::1] b, float scale, float[:, :] out):
    cdef Py_ssize_t bins = a.shape[1]
    cdef Py_ssize_t size = round_up(bins, 2)
    cdef Py_ssize_t tile, first, count, i, j, k
    cdef Scratch scratch = Scratch()
    cdef float* left = scratch.floats(a.shape[0] * size)  # a, scaled, as [row, bin]
    cdef float* turned = scratch.floats(size * CHI_WIDTH)  # a tile of b, scaled, as [bin, row]
    cdef const vf32* right = <vf32*>turned
    cdef vf32 total[CHI_BLOCK]
    cdef vf32 result[CHI_BLOCK]
    cdef vf32 a1, a2, b1, b2, d1, d2, s1, s2
    with nogil:
        for i in range(a.shape[0]):
            for k in range(size):
                left[i * size + k] = chi_bin(a[i, k] if k < bins else 0, scale)
        for k in range(size * CHI_WIDTH):
            turned[k] = chi_bin(0, scale)
        for tile in range(ceil_div(b.shape[0], CHI_WIDTH)):
            first = tile * CHI_WIDTH
            count = min(<Py_ssize_t>CHI_WIDTH, b.shape[0] - first)
            for j in range(count):
                for k in range(bins):
                    turned[k * CHI_WIDTH + j] = chi_bin(b[first + j, k], scale)
            for i in range(a.shape[0]):
                for j in range(CHI_BLOCK):
                    total[j] = all_f32(0)
                for k in range(size // 2):
                    a1 = all_f32(left[i * size + 2 * k])
                    a2 = all_f32(left[i * size + 2 * k + 1])
                    for j in range(CHI_BLOCK):
                        b1 = right[2 * k * CHI_BLOCK + j]
                        b2 = right[(2 * k + 1) * CHI_BLOCK + j]
                        d1 = a1 - b1
                        d2 = a2 - b2
                        s1 = a1 + b1
                        s2 = a2 + b2
                        total[j] += (d1 * d1 * s2 + d2 * d2 * s1) / (s1 * s2)
                for j in range(CHI_BLOCK):
                    result[j] = total[j] * all_f32(1 / scale)
                if count == CHI_WIDTH:  # a constant size makes the copy a few vector stores
                    memcpy(&out[i, first], result, CHI_WIDTH * sizeof(float))
                else:
                    memcpy(&out[i, first], result, count * sizeof(float))
