# A template's texton histograms[band, side, texton].

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t


cdef enum:
    HISTOGRAM_TEXTONS = 64
    HISTOGRAM_BANDS = 4
    HISTOGRAM_PARTS = 2 * HISTOGRAM_BANDS
    HISTOGRAM_BINS = HISTOGRAM_PARTS * HISTOGRAM_TEXTONS
    SIDE_DIFFERENCES = HISTOGRAM_BANDS * HISTOGRAM_TEXTONS


@cython.final
cdef class StoredHistograms:
    cdef int32_t count_scale
    cdef int32_t prior  # in the unit of a stored byte's square
    cdef float descriptor_scale

    cdef void store_counts(self, const int32_t* counts, uint8_t* stored) noexcept nogil
    cdef void find_whole_histogram(self, const uint8_t* stored, float* shares) noexcept nogil
    cdef int find_category(self, const uint8_t* stored, const float* centres, Py_ssize_t categories) noexcept nogil
    cdef void find_root_shares(self, const uint8_t* part, float* out) noexcept nogil
    cdef void find_side_differences(self, const uint8_t* stored, int8_t* out) noexcept nogil
