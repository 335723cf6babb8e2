# Work on a strip[radius, angle]: its local detail, and what hides it. The angle wraps around.

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport clamped
from common.median cimport median
from common.scratch cimport Scratch
from common.separable cimport Separable
from eye.rays cimport Placement, Rays, placed, sample_along


cdef enum:
    CELL_ROWS = 4
    CELL_COLUMNS = 8
    LEAST_SAMPLED = 30  # valid pixels, for a spread that can be trusted


cdef inline float sum_of_eight(const float* v) noexcept nogil:
    return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]))


@cython.final
cdef class Contrast:
    """A strip's log brightness less its background, the Gaussian-weighted mean of the valid pixels around.

    The background is found for cells, and is the bilinear surface through their centres.
    """
    cdef Py_ssize_t height, width, rows, columns  # in pixels, then in cells
    cdef const float[::1] log  # of each grey level
    cdef const int32_t[::1] sampled  # flat indices of pixels
    cdef float least_spread
    cdef Separable smoothing
    cdef Scratch scratch
    cdef float* cells  # room for four planes of them
    cdef float* wide  # a plane of cells, interpolated along the angle
    cdef float* lines  # room for two rows of pixels
    cdef float* values  # the log of each pixel
    cdef float* sizes  # room for the values of which a median is taken

    def __cinit__(self, Py_ssize_t height, Py_ssize_t width, log, down, across, sampled, float least_spread):
        self.height = height
        self.width = width
        self.rows = height // CELL_ROWS
        self.columns = width // CELL_COLUMNS
        self.log = log
        self.sampled = sampled
        self.least_spread = least_spread
        self.smoothing = Separable(down, across, self.columns, wrap=True, column_step=1)
        self.scratch = Scratch()
        self.cells = self.scratch.floats(4 * self.rows * self.columns)
        self.wide = self.scratch.floats(self.rows * width)
        self.lines = self.scratch.floats(2 * width)
        self.values = self.scratch.floats(height * width)
        self.sizes = self.scratch.floats(height * width)

    cdef void read_logs(self, const uint8_t* pixels) noexcept nogil:
        cdef const float* log = &self.log[0]
        cdef Py_ssize_t i
        for i in range(self.height * self.width):
            self.values[i] = log[pixels[i]]

    cdef void interpolate_across(self, const float* cells, float* wide) noexcept nogil:
        """From cells[row, column] to wide[row, x], by straight lines between the cells' centres."""
        cdef Py_ssize_t columns = self.columns
        cdef Py_ssize_t row, cell, x
        cdef float centre, before, after, share, slope
        for row in range(self.rows):
            before = cells[(row + 1) * columns - 1]
            centre = cells[row * columns]
            for cell in range(columns):
                after = cells[row * columns + (cell + 1 if cell + 1 < columns else 0)]
                for x in range(CELL_COLUMNS):
                    share = (2 * x + 1 - CELL_COLUMNS) / <float>(2 * CELL_COLUMNS)
                    slope = centre - before if share < 0 else after - centre
                    wide[x] = centre + share * slope
                before = centre
                centre = after
                wide += CELL_COLUMNS

    cdef void interpolate_down(self, const float* wide, Py_ssize_t y, float* out) noexcept nogil:
        """From wide[row, x] to the pixels of row y."""
        cdef float share = clamped((y + <float>0.5) / CELL_ROWS - <float>0.5, 0, self.rows - 1)
        cdef Py_ssize_t row = <Py_ssize_t>share
        cdef Py_ssize_t x
        cdef const float* above = wide + row * self.width
        cdef const float* below = wide + min(row + 1, self.rows - 1) * self.width
        share -= row
        for x in range(self.width):
            out[x] = above[x] + share * (below[x] - above[x])

    cdef void sum_cells(self, const uint8_t* mask, float* sums, float* counts) noexcept nogil:
        """The sum of each cell's valid values, and their number."""
        cdef Py_ssize_t width = self.width
        cdef Py_ssize_t row, y, x, cell
        cdef const float* values = self.values
        cdef float* total = self.lines
        cdef float* number = total + width
        for row in range(self.rows):
            memset(total, 0, 2 * width * sizeof(float))
            for y in range(row * CELL_ROWS, (row + 1) * CELL_ROWS):
                for x in range(width):
                    total[x] += values[y * width + x] * mask[y * width + x]
                    number[x] += mask[y * width + x]
            for cell in range(self.columns):
                sums[row * self.columns + cell] = sum_of_eight(total + cell * CELL_COLUMNS)
                counts[row * self.columns + cell] = sum_of_eight(number + cell * CELL_COLUMNS)

    cdef void detail(self, const uint8_t* mask, float* out) noexcept nogil:
        """out[y, x] = the value less the background."""
        cdef Py_ssize_t size = self.rows * self.columns
        cdef Py_ssize_t width = self.width
        cdef Py_ssize_t i, y
        cdef float* sums = self.cells
        cdef float* counts = sums + size
        cdef float* near_sums = sums + 2 * size
        cdef float* near_counts = sums + 3 * size
        cdef float* background = sums  # takes their place
        cdef double total = 0
        cdef double number = 0
        cdef float half_mean
        self.sum_cells(mask, sums, counts)
        for i in range(size):
            total += sums[i]
            number += counts[i]
        self.smoothing.all_rows(sums, self.rows, near_sums)
        self.smoothing.all_rows(counts, self.rows, near_counts)
        half_mean = 0.5 * total / max(number, 1.0)
        for i in range(size):  # half a pixel of the mean stands in where nothing is valid
            background[i] = (near_sums[i] + half_mean) / (near_counts[i] + <float>0.5)
        self.interpolate_across(background, self.wide)
        for y in range(self.height):
            self.interpolate_down(self.wide, y, self.lines)
            for i in range(width):
                out[y * width + i] = self.values[y * width + i] - self.lines[i]

    cdef float spread(self, const float* detail, const uint8_t* mask) noexcept nogil:
        """The robust standard deviation of the detail at the sampled pixels or, if few of those are valid, at all."""
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t i
        for i in range(self.sampled.shape[0]):
            self.sizes[count] = fabsf(detail[self.sampled[i]])
            count += mask[self.sampled[i]]  # keeps a valid value, without a branch
        if count < LEAST_SAMPLED:
            count = 0
            for i in range(self.height * self.width):
                self.sizes[count] = fabsf(detail[i])
                count += mask[i]
        return self.least_spread + 1.48 * median(self.sizes, count)  # σ = 1.48 median sizes, if normal


def enhance_strip(Contrast contrast, const uint8_t[:, ::1] pixels, const uint8_t[:, ::1] mask, float limit,
                  float[:, ::1] out):
    """The detail in units of its spread, within ±limit, and 0 outside the mask. Returns the spread."""
    cdef const uint8_t* valid = &mask[0, 0]
    cdef float* detail = &out[0, 0]
    cdef float spread, gain
    cdef Py_ssize_t i
    with nogil:
        contrast.read_logs(&pixels[0, 0])
        contrast.detail(valid, detail)
        spread = contrast.spread(detail, valid)
        gain = 1 / spread
        for i in range(out.shape[0] * out.shape[1]):
            detail[i] = clamped(detail[i] * gain, -limit, limit) * valid[i]
    return spread


cdef struct MaskRule:  # fastiris/kernels/strips.py explains the fields
    float least_opening, most_lashes, most_glare
    float darkest, darkest_per_lash, least_darkest
    float brightest, brightest_per_glare, least_brightest


cdef void apply_mask_rule(MaskRule rule, float* opening, float* lashes, float* glare, Py_ssize_t size) noexcept nogil:
    """Turn three maps, 0 to 255, into a margin that is positive on iris, and how dark and how bright iris may be."""
    cdef float between, lash, shine
    cdef Py_ssize_t i
    for i in range(size):
        between = opening[i] / <float>255
        lash = lashes[i] / <float>255
        shine = glare[i] / <float>255
        opening[i] = min(between - rule.least_opening, rule.most_lashes - lash, rule.most_glare - shine)
        lashes[i] = -max(rule.darkest - rule.darkest_per_lash * lash, rule.least_darkest)
        glare[i] = max(rule.brightest - rule.brightest_per_glare * shine, rule.least_brightest)


cdef void erode(const uint8_t* kept, const uint8_t* clear, Py_ssize_t height, Py_ssize_t width, uint8_t* line,
                uint8_t* out) noexcept nogil:
    """The clear pixels that are kept, as are their eight neighbours. `line` has room for two more than a row."""
    cdef Py_ssize_t y, x, above, below
    for y in range(height):
        above = max(y - 1, 0) * width
        below = min(y + 1, height - 1) * width
        for x in range(width):
            line[x + 1] = kept[above + x] & kept[y * width + x] & kept[below + x]
        line[0] = line[width]
        line[width + 1] = line[1]
        for x in range(width):
            out[y * width + x] = line[x] & line[x + 1] & line[x + 2] & clear[y * width + x]


def mask_strip(Contrast contrast, const uint8_t[:, ::1] pixels, const uint8_t[:, :, ::1] maps, Placement at,
               const float[:, ::1] start, const float[:, ::1] course, const float[::1] along, MaskRule rule,
               uint8_t[:, ::1] mask):
    """Take from `mask` what the maps of opening, lashes and glare hide, and the outliers of brightness.

    The rays lead to the centres of the cells. Lashes pull the background down and so hide each other; a second round,
    without the first's finds, shows the rest.
    """
    cdef Py_ssize_t height = contrast.height
    cdef Py_ssize_t width = contrast.width
    cdef Py_ssize_t size = contrast.rows * contrast.columns
    cdef Py_ssize_t k, y, x
    cdef Py_ssize_t plane = contrast.rows * width
    cdef Scratch scratch = Scratch()
    cdef float* surfaces = scratch.floats(3 * plane)  # what apply_mask_rule gives, as [map, row of cells, x]
    cdef float* margins = surfaces
    cdef float* darkest = surfaces + plane
    cdef float* brightest = surfaces + 2 * plane
    cdef Rays centres = Rays(start=&start[0, 0], course=&course[0, 0], count=contrast.columns)
    cdef float* detail = scratch.floats(height * width)
    cdef uint8_t* clear = <uint8_t*>scratch.take((2 * height + 1) * width + 2)  # by the maps alone
    cdef uint8_t* usual = clear + height * width  # in brightness
    cdef uint8_t* spare_line = usual + height * width
    cdef uint8_t* valid = &mask[0, 0]
    cdef float* low = contrast.lines
    cdef float* high = low + width
    cdef float spread = 0
    cdef float value
    with nogil:
        # What the maps hide.
        for k in range(3):
            sample_along(placed(&maps[k, 0, 0], maps.shape[1], maps.shape[2], at), centres, &along[0], contrast.rows,
                         contrast.cells + k * size)
        apply_mask_rule(rule, contrast.cells, contrast.cells + size, contrast.cells + 2 * size, size)
        for k in range(3):
            contrast.interpolate_across(contrast.cells + k * size, surfaces + k * plane)
        for y in range(height):
            contrast.interpolate_down(margins, y, low)
            for x in range(width):
                valid[y * width + x] &= low[x] > 0
        memcpy(clear, valid, height * width)

        # The outliers.
        contrast.read_logs(&pixels[0, 0])
        for k in range(2):
            contrast.detail(valid, detail)
            if k == 0:
                spread = contrast.spread(detail, valid)
            for y in range(height):
                contrast.interpolate_down(darkest, y, low)
                contrast.interpolate_down(brightest, y, high)
                for x in range(width):
                    value = detail[y * width + x]
                    usual[y * width + x] = (value >= spread * low[x]) & (value <= spread * high[x])
            erode(usual, clear, height, width, spare_line, valid)
