# The first half of the fourth stage: what both papers make of a strip. csrc/matching/iris_code.pyx is the second.

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t

from common.arithmetic cimport ceil_div
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE
from papers.enhancement cimport Enhancer
from papers.fractal cimport YU_COLUMNS, YU_ROWS, Dimensions, cut_yu_rows, find_dimensions, require_yu_shape
from papers.gabor cimport Plane, borrow_plane
from papers.histograms cimport HISTOGRAM_BINS, HISTOGRAM_TEXTONS, SIDE_DIFFERENCES, StoredHistograms
from papers.texton cimport TextonLabeller


@cython.final
cdef class Describer:
    """For one model. fastiris/coarse/description.py gives the arguments."""
    cdef Arrays arrays
    cdef TextonLabeller labeller
    cdef Py_ssize_t step
    cdef const int32_t* first_bins
    cdef StoredHistograms stored_form
    cdef const float* centres
    cdef Py_ssize_t categories
    cdef const float* yu_heights
    cdef Enhancer enhancer

    def __cinit__(self, TextonLabeller labeller not None, Py_ssize_t step, first_bins,
                  StoredHistograms stored_form not None, centres, yu_heights, Enhancer enhancer not None):
        require(step > 0, "a positive step")
        require_yu_shape(enhancer)
        self.arrays = Arrays()
        self.labeller = labeller
        self.step = step
        self.first_bins = self.arrays.ints(first_bins, ceil_div(STRIP_ROWS, step) * ceil_div(STRIP_COLUMNS, step))
        self.stored_form = stored_form
        self.categories = extent(centres, 0)
        self.centres = self.arrays.floats(centres, self.categories * HISTOGRAM_TEXTONS)
        self.yu_heights = self.arrays.floats(yu_heights, YU_ROWS)
        self.enhancer = enhancer

    def describe(self, pixels, mask, texture, histograms, descriptor):
        """Fill in the stored histograms and their side differences; return Qiu's category and Yu's dimensions."""
        cdef Arrays arrays = Arrays()
        cdef const uint8_t* grey = arrays.octets(pixels, STRIP_SIZE)
        cdef const uint8_t* valid = arrays.octets(mask, STRIP_SIZE)
        cdef Plane plane = borrow_plane(arrays, texture, self.step)
        require(plane.height == STRIP_ROWS and plane.width == STRIP_COLUMNS, "the texture of a strip")
        cdef uint8_t* stored = arrays.octets_to_fill(histograms, HISTOGRAM_BINS)
        cdef int8_t* differences = <int8_t*>arrays.octets_to_fill(descriptor, SIDE_DIFFERENCES)
        cdef Scratch scratch = Scratch()
        cdef uint8_t* yu_strip = <uint8_t*>scratch.take(YU_ROWS * YU_COLUMNS)
        cdef int32_t counts[HISTOGRAM_BINS]
        cdef Dimensions dimensions
        cdef int category
        with nogil:
            self.labeller.count_plane(plane, valid, self.first_bins, HISTOGRAM_BINS, scratch, counts)
            self.stored_form.store_counts(counts, stored)
            self.stored_form.find_side_differences(stored, differences)
            category = self.stored_form.find_category(stored, self.centres, self.categories)
            cut_yu_rows(grey, self.yu_heights, yu_strip)
            find_dimensions(yu_strip, self.enhancer, scratch, &dimensions)
        return category, (dimensions.upper, dimensions.lower)
