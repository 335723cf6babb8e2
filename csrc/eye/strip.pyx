# A strip's local contrast: its log brightness less the Gaussian-weighted mean of the valid pixels around.

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, extent, require
from common.median cimport median
from common.scratch cimport Scratch
from common.separable cimport borrow_taps, filter_plane


cdef enum:
    LEAST_SAMPLED = 30  # valid pixels, for a spread that can be trusted


cdef void fit_surface(const float* cells, Surface* surface) noexcept nogil:
    """From cells[row, column], by straight lines between the cells' centres."""
    cdef float* pixels = surface.rows
    cdef float shares_before[CELL_COLUMNS]
    cdef float shares_after[CELL_COLUMNS]
    cdef float centre, before, after, share
    cdef Py_ssize_t row, cell, x
    for x in range(CELL_COLUMNS):
        share = (2 * x + 1 - CELL_COLUMNS) / <float>(2 * CELL_COLUMNS)
        shares_before[x] = max(-share, <float>0)
        shares_after[x] = max(share, <float>0)
    for row in range(GRID_ROWS):
        before = cells[GRID_COLUMNS - 1]
        centre = cells[0]
        for cell in range(GRID_COLUMNS):
            after = cells[(cell + 1) % GRID_COLUMNS]
            for x in range(CELL_COLUMNS):
                pixels[x] = centre + shares_before[x] * (before - centre) + shares_after[x] * (after - centre)
            before = centre
            centre = after
            pixels += CELL_COLUMNS
        cells += GRID_COLUMNS


cdef inline float sum_of_eight(const float* v) noexcept nogil:
    return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]))


cdef void sum_cells(const float* values, const uint8_t* mask, float* sums, float* counts) noexcept nogil:
    """The sum of each cell's valid values, and their number."""
    cdef float column_sums[STRIP_COLUMNS]
    cdef uint64_t column_counts, eight_pixels  # a byte for each column of a cell
    cdef float total
    cdef Py_ssize_t row, cell, y, x
    for row in range(GRID_ROWS):
        for x in range(STRIP_COLUMNS):
            total = 0
            for y in range(CELL_ROWS):
                total += values[y * STRIP_COLUMNS + x] * <float>mask[y * STRIP_COLUMNS + x]
            column_sums[x] = total
        for cell in range(GRID_COLUMNS):
            sums[row * GRID_COLUMNS + cell] = sum_of_eight(column_sums + cell * CELL_COLUMNS)
        for cell in range(GRID_COLUMNS):
            column_counts = 0
            for y in range(CELL_ROWS):
                memcpy(&eight_pixels, mask + y * STRIP_COLUMNS + cell * CELL_COLUMNS, CELL_COLUMNS)
                column_counts += eight_pixels
            counts[row * GRID_COLUMNS + cell] = <int32_t>(column_counts * 0x0101010101010101ULL >> 56)  # their sum
        values += CELL_ROWS * STRIP_COLUMNS
        mask += CELL_ROWS * STRIP_COLUMNS


@cython.final
cdef class Contrast:
    """fastiris/eye/strip.py explains the arguments. `sampled` is in ascending order."""

    def __cinit__(self, log, down, across, sampled, float least_spread, float limit):
        self.arrays = Arrays()
        self.log = self.arrays.floats(log, 256)
        self.down = borrow_taps(self.arrays, down)
        self.across = borrow_taps(self.arrays, across)
        self.sampled_count = extent(sampled, 0)
        self.sampled = self.arrays.ints(sampled, self.sampled_count)
        self.least_spread = least_spread
        self.limit = limit
        cdef Py_ssize_t i
        for i in range(self.sampled_count):
            require(0 <= self.sampled[i] < STRIP_SIZE, "sampled pixels that lie in the strip")

    cdef void read_logs(self, const uint8_t* pixels, float* logs) noexcept nogil:
        cdef const float* log = self.log
        cdef Py_ssize_t i
        for i in range(STRIP_SIZE):
            logs[i] = log[pixels[i]]

    cdef int find_background(self, const float* logs, const uint8_t* mask, Scratch scratch,
                             Surface* background) except -1 nogil:
        cdef float sums[GRID_SIZE]
        cdef float counts[GRID_SIZE]
        cdef float near_sums[GRID_SIZE]
        cdef float near_counts[GRID_SIZE]
        cdef float means[GRID_SIZE]
        cdef double total = 0
        cdef double number = 0
        cdef Py_ssize_t i
        sum_cells(logs, mask, sums, counts)
        for i in range(GRID_SIZE):
            total += sums[i]
            number += counts[i]
        filter_plane(sums, GRID_ROWS, GRID_COLUMNS, self.down, self.across, True, scratch, near_sums)
        filter_plane(counts, GRID_ROWS, GRID_COLUMNS, self.down, self.across, True, scratch, near_counts)
        cdef float half_mean = 0.5 * total / max(number, 1.0)
        for i in range(GRID_SIZE):  # half a pixel of the mean stands in where nothing is valid
            means[i] = (near_sums[i] + half_mean) / (near_counts[i] + <float>0.5)
        fit_surface(means, background)
        return 0

    cdef float find_spread(self, const float* logs, const uint8_t* mask, const Surface* background,
                           Scratch scratch) except -1 nogil:
        """The robust standard deviation of the contrast at the sampled pixels or, if few of those are valid, at all."""
        cdef void* mark = scratch.mark()
        cdef float* sizes = scratch.floats(self.sampled_count)
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t i = 0
        cdef Py_ssize_t at, x
        cdef SurfaceRow row
        cdef int y
        for y in range(STRIP_ROWS):
            row = surface_row(background, y)
            while i < self.sampled_count and self.sampled[i] // STRIP_COLUMNS == y:
                at = self.sampled[i]
                sizes[count] = fabsf(logs[at] - surface_at(row, at - y * STRIP_COLUMNS))
                count += mask[at] != 0  # keeps a valid value, without a branch
                i += 1
        if count < LEAST_SAMPLED:
            sizes = scratch.floats(STRIP_SIZE)
            count = 0
            for y in range(STRIP_ROWS):
                row = surface_row(background, y)
                for x in range(STRIP_COLUMNS):
                    sizes[count] = fabsf(logs[y * STRIP_COLUMNS + x] - surface_at(row, x))
                    count += mask[y * STRIP_COLUMNS + x] != 0
        cdef float spread = self.least_spread + 1.48 * median(sizes, count)  # σ = 1.48 median sizes, if normal
        scratch.free_since(mark)
        return spread

    cdef float find_texture(self, const float* logs, const uint8_t* mask, Scratch scratch,
                            float* texture) except -1 nogil:
        """The contrast in units of its spread, within ±limit, and 0 outside the mask. Returns the spread."""
        cdef void* mark = scratch.mark()
        cdef Surface* background = <Surface*>scratch.take(sizeof(Surface))
        self.find_background(logs, mask, scratch, background)
        cdef float spread = self.find_spread(logs, mask, background, scratch)
        cdef float gain = 1 / spread
        cdef float limit = self.limit
        cdef SurfaceRow row
        cdef Py_ssize_t x
        cdef int y
        for y in range(STRIP_ROWS):
            row = surface_row(background, y)
            for x in range(STRIP_COLUMNS):
                texture[x] = clamped((logs[x] - surface_at(row, x)) * gain, -limit, limit) * <float>mask[x]
            logs += STRIP_COLUMNS
            mask += STRIP_COLUMNS
            texture += STRIP_COLUMNS
        scratch.free_since(mark)
        return spread

    def enhance(self, pixels, mask, texture):
        """`find_texture` of a strip's pixels, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Scratch scratch = Scratch()
        cdef const uint8_t* grey = arrays.octets(pixels, STRIP_SIZE)
        cdef const uint8_t* valid = arrays.octets(mask, STRIP_SIZE)
        cdef float* out = arrays.floats_to_fill(texture, STRIP_SIZE)
        cdef float* logs = scratch.floats(STRIP_SIZE)
        cdef float spread
        with nogil:
            self.read_logs(grey, logs)
            spread = self.find_texture(logs, valid, scratch, out)
        return spread
