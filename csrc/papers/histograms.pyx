# A template's texton histograms[band, side, texton], which are stored as a byte of scale · √count for each bin.
#
# The shares are ratios of whole numbers, so every tier gives the same.

cimport cython
from libc.math cimport INFINITY, rintf, sqrt, sqrtf
from libc.stdint cimport int8_t, int32_t, uint8_t

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, extent


@cython.final
cdef class StoredHistograms:
    """fastiris/coarse/descriptor.py explains the arguments, and what is derived from each row of `histograms`."""

    def __cinit__(self, int32_t count_scale, int32_t prior_count, float descriptor_scale):
        self.count_scale = count_scale
        self.prior = prior_count * count_scale * count_scale
        self.descriptor_scale = descriptor_scale

    cdef void store_counts(self, const int32_t* counts, uint8_t* stored) noexcept nogil:
        cdef int i
        for i in range(HISTOGRAM_BINS):
            stored[i] = <int32_t>(self.count_scale * sqrt(counts[i]) + 0.5)

    cdef void find_whole_histogram(self, const uint8_t* stored, float* shares) noexcept nogil:
        cdef int32_t counts[HISTOGRAM_TEXTONS]
        cdef int32_t total = 0
        cdef Py_ssize_t part, i
        for i in range(HISTOGRAM_TEXTONS):
            counts[i] = 0
            for part in range(HISTOGRAM_PARTS):
                counts[i] += stored[part * HISTOGRAM_TEXTONS + i] * stored[part * HISTOGRAM_TEXTONS + i]
            total += counts[i]
        total = max(total, self.count_scale * self.count_scale)
        for i in range(HISTOGRAM_TEXTONS):
            shares[i] = <float>counts[i] / <float>total

    cdef int find_category(self, const uint8_t* stored, const float* centres, Py_ssize_t categories) noexcept nogil:
        """The number, from 1, of the centre that is nearest to the whole histogram by Qiu's equation 4."""
        cdef float shares[HISTOGRAM_TEXTONS]
        cdef float least = INFINITY
        cdef float distance, difference
        cdef int nearest = 0
        cdef int category, i
        self.find_whole_histogram(stored, shares)
        for category in range(categories):
            distance = 0
            for i in range(HISTOGRAM_TEXTONS):
                difference = shares[i] - centres[i]
                distance += difference * difference / (shares[i] + centres[i] + <float>1e-30)
            if distance < least:
                least = distance
                nearest = category
            centres += HISTOGRAM_TEXTONS
        return nearest + 1

    cdef void find_root_shares(self, const uint8_t* part, float* out) noexcept nogil:
        cdef int32_t total = HISTOGRAM_TEXTONS * self.prior
        cdef int i
        for i in range(HISTOGRAM_TEXTONS):
            total += part[i] * part[i]
        for i in range(HISTOGRAM_TEXTONS):
            out[i] = sqrtf(<float>(part[i] * part[i] + self.prior) / <float>total)

    cdef void find_side_differences(self, const uint8_t* stored, int8_t* out) noexcept nogil:
        cdef float right[HISTOGRAM_TEXTONS]
        cdef float left[HISTOGRAM_TEXTONS]
        cdef float difference
        cdef Py_ssize_t band, i
        for band in range(HISTOGRAM_BANDS):
            self.find_root_shares(stored + 2 * band * HISTOGRAM_TEXTONS, right)
            self.find_root_shares(stored + (2 * band + 1) * HISTOGRAM_TEXTONS, left)
            for i in range(HISTOGRAM_TEXTONS):
                difference = rintf((right[i] - left[i]) * self.descriptor_scale)
                out[band * HISTOGRAM_TEXTONS + i] = <int32_t>clamped(difference, -127, 127)

    def store(self, counts, out):
        cdef Arrays arrays = Arrays()
        self.store_counts(arrays.ints(counts, HISTOGRAM_BINS), arrays.octets_to_fill(out, HISTOGRAM_BINS))

    def whole_histograms(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t rows = extent(histograms, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, rows * HISTOGRAM_BINS)
        cdef float* shares = arrays.floats_to_fill(out, rows * HISTOGRAM_TEXTONS)
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows):
                self.find_whole_histogram(stored + row * HISTOGRAM_BINS, shares + row * HISTOGRAM_TEXTONS)

    def categories(self, histograms, centres, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t rows = extent(histograms, 0)
        cdef Py_ssize_t categories = extent(centres, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, rows * HISTOGRAM_BINS)
        cdef const float* centre_shares = arrays.floats(centres, categories * HISTOGRAM_TEXTONS)
        cdef int32_t* nearest = arrays.ints_to_fill(out, rows)
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows):
                nearest[row] = self.find_category(stored + row * HISTOGRAM_BINS, centre_shares, categories)

    def root_shares(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t rows = extent(histograms, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, rows * HISTOGRAM_BINS)
        cdef float* roots = arrays.floats_to_fill(out, rows * HISTOGRAM_BINS)
        cdef Py_ssize_t part
        with nogil:
            for part in range(rows * HISTOGRAM_PARTS):
                self.find_root_shares(stored + part * HISTOGRAM_TEXTONS, roots + part * HISTOGRAM_TEXTONS)

    def side_differences(self, histograms, out):
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t rows = extent(histograms, 0)
        cdef const uint8_t* stored = arrays.octets(histograms, rows * HISTOGRAM_BINS)
        cdef int8_t* differences = <int8_t*>arrays.octets_to_fill(out, rows * SIDE_DIFFERENCES)
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows):
                self.find_side_differences(stored + row * HISTOGRAM_BINS, differences + row * SIDE_DIFFERENCES)
