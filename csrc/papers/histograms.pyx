# A template's texton histograms[band, side, texton], which are stored as a byte of scale · √count for each bin.
#
# The shares are ratios of whole numbers, so every tier gives the same. For one template these take less time than
# handing over the GIL would, so they keep it.

cimport cython
from libc.math cimport rintf, sqrt, sqrtf
from libc.stdint cimport int8_t, int32_t, uint8_t

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, extent


cdef enum:
    HISTOGRAM_TEXTONS = 64
    HISTOGRAM_BANDS = 4
    HISTOGRAM_PARTS = 2 * HISTOGRAM_BANDS
    HISTOGRAM_BINS = HISTOGRAM_PARTS * HISTOGRAM_TEXTONS


@cython.final
cdef class StoredHistograms:
    """fastiris/coarse/descriptor.py explains the arguments, and the functions of the same names."""
    cdef int32_t count_scale
    cdef int32_t prior  # in the unit of a stored byte's square
    cdef float descriptor_scale

    def __cinit__(self, int32_t count_scale, int32_t prior_count, float descriptor_scale):
        self.count_scale = count_scale
        self.prior = prior_count * count_scale * count_scale
        self.descriptor_scale = descriptor_scale

    cdef void find_root_shares(self, const uint8_t* part, float* out) noexcept nogil:
        cdef int32_t total = HISTOGRAM_TEXTONS * self.prior
        cdef int i
        for i in range(HISTOGRAM_TEXTONS):
            total += part[i] * part[i]
        for i in range(HISTOGRAM_TEXTONS):
            out[i] = sqrtf(<float>(part[i] * part[i] + self.prior) / <float>total)

    def store(self, counts, out):
        cdef Arrays arrays = Arrays()
        cdef const int32_t* whole = arrays.ints(counts, HISTOGRAM_BINS)
        cdef uint8_t* stored = arrays.octets_to_fill(out, HISTOGRAM_BINS)
        cdef int i
        for i in range(HISTOGRAM_BINS):
            stored[i] = <int32_t>(self.count_scale * sqrt(whole[i]) + 0.5)

    def whole_histograms(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t templates = extent(histograms, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, templates * HISTOGRAM_BINS)
        cdef float* shares = arrays.floats_to_fill(out, templates * HISTOGRAM_TEXTONS)
        cdef int32_t counts[HISTOGRAM_TEXTONS]
        cdef int32_t total
        cdef Py_ssize_t _, part, i
        for _ in range(templates):
            total = 0
            for i in range(HISTOGRAM_TEXTONS):
                counts[i] = 0
                for part in range(HISTOGRAM_PARTS):
                    counts[i] += stored[part * HISTOGRAM_TEXTONS + i] * stored[part * HISTOGRAM_TEXTONS + i]
                total += counts[i]
            total = max(total, self.count_scale * self.count_scale)
            for i in range(HISTOGRAM_TEXTONS):
                shares[i] = <float>counts[i] / <float>total
            stored += HISTOGRAM_BINS
            shares += HISTOGRAM_TEXTONS

    def root_shares(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t templates = extent(histograms, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, templates * HISTOGRAM_BINS)
        cdef float* roots = arrays.floats_to_fill(out, templates * HISTOGRAM_BINS)
        cdef Py_ssize_t part
        for part in range(templates * HISTOGRAM_PARTS):
            self.find_root_shares(stored + part * HISTOGRAM_TEXTONS, roots + part * HISTOGRAM_TEXTONS)

    def side_differences(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t bands = extent(histograms, 0) * HISTOGRAM_BANDS
        cdef const uint8_t* stored = arrays.octets(histograms, 2 * bands * HISTOGRAM_TEXTONS)
        cdef int8_t* differences = <int8_t*>arrays.octets_to_fill(out, bands * HISTOGRAM_TEXTONS)
        cdef float right[HISTOGRAM_TEXTONS]
        cdef float left[HISTOGRAM_TEXTONS]
        cdef Py_ssize_t _, i
        for _ in range(bands):
            self.find_root_shares(stored, right)
            self.find_root_shares(stored + HISTOGRAM_TEXTONS, left)
            for i in range(HISTOGRAM_TEXTONS):
                differences[i] = <int32_t>clamped(rintf((right[i] - left[i]) * self.descriptor_scale), -127, 127)
            stored += 2 * HISTOGRAM_TEXTONS
            differences += HISTOGRAM_TEXTONS
