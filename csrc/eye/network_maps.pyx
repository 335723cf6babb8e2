# What a network is fed, and the reading of its answers.

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from common.arithmetic cimport clamped, dot
from common.scratch cimport Scratch
from common.simd cimport FLOATS, all_f32, load_f32, vf32


cdef inline float quick_log(float x) noexcept nogil:
    """Of a positive number, to about six digits, in steps that vectorise: x = m · 2^e with m near 1, then a series."""
    cdef int32_t bits, exponent
    cdef float m, s, log_of_power
    cdef double series
    memcpy(&bits, &x, 4)
    exponent = (bits - 0x3f3504f3) >> 23  # the bits of √½
    bits -= exponent * (1 << 23)
    memcpy(&m, &bits, 4)
    s = (m - 1) / (m + 1)
    log_of_power = exponent * <float>0.69314718
    series = 2 + s * s * (<float>(2 / 3.0) + s * s * <float>0.4)  # log m = 2s + 2s³/3 + 2s⁵/5
    return log_of_power + s * series


cdef inline float mean_of(const float* values, Py_ssize_t size) noexcept nogil:
    """The mean of `size` values, which is a multiple of 16."""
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
    cdef Py_ssize_t size = view.shape[0] * view.shape[1]
    cdef Py_ssize_t i
    cdef float* values = &view[0, 0]
    cdef float shadow = shadow_floor * (mean_of(values, size) + 1)
    cdef float mean, gain
    for i in range(size):
        values[i] = quick_log(values[i] + shadow)
    mean = mean_of(values, size)
    for i in range(size):
        values[i] -= mean
    gain = 1 / (sqrtf(dot(values, values, size) / size) + least_spread)
    for i in range(size):
        values[i] *= gain


def unfold_chances(const float[:, :, :] answers, uint8_t[:, :, ::1] out):
    """255 times the logistic function of answers[row, column, 4 · map + 2 · y + x], at out[map, 2 · row + y, ...]."""
    cdef Py_ssize_t size = out.shape[1] * out.shape[2]
    cdef Py_ssize_t k, y, x, i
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
    cdef int32_t full = 255 - 2 * stray  # the whole number that stands for w = 1
    cdef int32_t weight, x, line, line_x, line_xx, line_squares
    cdef double area, sum_x, sum_y, sum_xx, sum_yy, sum_xy, squares
    cdef Py_ssize_t y
    area = sum_x = sum_y = sum_xx = sum_yy = sum_xy = squares = 0
    for y in range(chances.shape[0]):
        line = line_x = line_xx = line_squares = 0
        for x in range(<int32_t>chances.shape[1]):
            weight = min(max(chances[y, x] - stray, 0), full)
            line += weight
            line_x += weight * x
            line_xx += weight * x * x
            line_squares += weight * weight
        area += line
        sum_x += line_x
        sum_xx += line_xx
        squares += line_squares
        sum_y += y * line
        sum_yy += y * y * line
        sum_xy += y * line_x
    return area / full, sum_x / full, sum_y / full, sum_xx / full, sum_yy / full, sum_xy / full, squares / full / full
