# Regular stripes, as a sharp peak in the spectrum of the slopes of log brightness.
#
# The slopes are a complex image, with a row and a column fewer: the step to the right, and the step down as its
# imaginary part.

cimport cython
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport uint8_t

from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from eye.spectrum cimport Transform, find_power


cdef struct StripeRule:  # fastiris/eye/banding.py explains the fields
    float edge, least_peak
    int least_cycles, peak_radius, surroundings_radius


@cython.final
cdef class StripeFinder:
    """`log` has the log brightness of each grey level."""
    cdef Arrays arrays
    cdef const float* log
    cdef StripeRule rule

    def __cinit__(self, log, StripeRule rule):
        require(0 <= rule.peak_radius < rule.surroundings_radius, "surroundings that are wider than a peak")
        self.arrays = Arrays()
        self.log = self.arrays.floats(log, 256)
        self.rule = rule

    cdef void saturate_slopes(self, const float* logs, Py_ssize_t height, Py_ssize_t width, float* out) noexcept nogil:
        """height × width slopes, each divided by its size plus that of an edge."""
        cdef float* imaginary = out + height * width
        cdef float edge = self.rule.edge
        cdef float right, down, gain
        cdef const float* row
        cdef Py_ssize_t y, x
        for y in range(height):
            row = logs + y * (width + 1)
            for x in range(width):
                right = row[x + 1] - row[x]
                down = row[x + width + 1] - row[x]
                gain = <float>1 / (sqrtf(right * right + down * down) + edge)
                out[y * width + x] = right * gain
                imaginary[y * width + x] = down * gain

    cdef Py_ssize_t find_peak(self, const float* logs, Transform down, Transform across,
                              Scratch scratch) except -2 nogil:
        """Where in the spectrum the most powerful of the waves that stand out lies, or −1. Slow waves do not count.

        The most prominent one may be only a harmonic, which the saturation of strong stripes leaves in a quiet place.
        """
        cdef int height = down.points
        cdef int width = across.points
        cdef float* slopes = scratch.floats(2 * height * width)
        cdef float* power = scratch.floats(height * width)
        cdef float* around = scratch.floats(height * width)
        self.saturate_slopes(logs, height, width, slopes)
        find_power(slopes, down, across, self.rule.peak_radius, self.rule.surroundings_radius, scratch, power, around)
        cdef Py_ssize_t peak = -1
        cdef int i, cycles
        for i in range(height * width):
            if power[i] > self.rule.least_peak * (fabsf(around[i]) + <float>1e-6):
                cycles = max(abs(i // width - height // 2), abs(i % width - width // 2))
                if cycles >= self.rule.least_cycles and (peak < 0 or power[i] > power[peak]):
                    peak = i
        return peak

    def is_striped(self, const uint8_t[:, :] pixels, Transform down not None, Transform across not None):
        cdef Py_ssize_t height = down.points + 1
        cdef Py_ssize_t width = across.points + 1
        require(pixels.shape[0] == height and pixels.shape[1] == width, "transforms of the size of the slopes")
        cdef Scratch scratch = Scratch()
        cdef float* logs = scratch.floats(height * width)
        cdef Py_ssize_t y, x, peak
        with nogil:
            for y in range(height):
                for x in range(width):
                    logs[y * width + x] = self.log[pixels[y, x]]
            peak = self.find_peak(logs, down, across, scratch)
        return peak >= 0

    def peak(self, log_pixels, Transform down not None, Transform across not None):
        """`find_peak`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef const float* logs = arrays.floats(log_pixels, (down.points + 1) * (across.points + 1))
        cdef Py_ssize_t peak
        with nogil:
            peak = self.find_peak(logs, down, across, scratch)
        return peak

    def saturated_slopes(self, log_pixels, out):
        """`saturate_slopes`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t height = extent(out, 1)
        cdef Py_ssize_t width = extent(out, 2)
        cdef const float* logs = arrays.floats(log_pixels, (height + 1) * (width + 1))
        self.saturate_slopes(logs, height, width, arrays.floats_to_fill(out, 2 * height * width))
