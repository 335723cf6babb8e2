# The first half of the third stage: Daugman's rubber sheet (Yu's equations 4 and 5), its mask, and its texture.

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from common.arithmetic cimport wrapped
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from eye.geometry cimport Boundary, FourierBasis, borrow_basis, draw_contour, read_boundary
from eye.masking cimport MaskRule, mask_strip
from eye.measures cimport count_visible
from eye.pyramid cimport Levels
from eye.rays cimport COVER_MAPS, Picture, Rays, borrow_cover, sample_along, sample_cover
from eye.streaks cimport StreakRule, mask_streaks
from eye.strip cimport (
    CELL_COLUMNS, GRID_COLUMNS, GRID_ROWS, GRID_SIZE, STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE, Contrast,
)


cdef struct Sheet:  # a ray for each column of the strip: its x for all columns, then its y
    float start[2 * STRIP_COLUMNS]  # on the pupil's edge
    float course[2 * STRIP_COLUMNS]  # from there to the limbus


cdef struct Annulus:
    Boundary pupil, iris
    Py_ssize_t turn_columns


cdef Annulus read_annulus(found) except *:
    """From a Python `Segmentation`."""
    return Annulus(pupil=read_boundary(found.pupil), iris=read_boundary(found.iris), turn_columns=found.turn_columns)


cdef void mark_within_frame(const Sheet* sheet, const float* along, Py_ssize_t rows, const Picture* frame,
                            uint8_t* mask) noexcept nogil:
    cdef float right = frame.width - 1
    cdef float bottom = frame.height - 1
    cdef float share, x, y
    cdef Py_ssize_t row, j
    for row in range(rows):
        share = along[row]
        for j in range(STRIP_COLUMNS):
            x = sheet.start[j] + share * sheet.course[j]
            y = sheet.start[STRIP_COLUMNS + j] + share * sheet.course[STRIP_COLUMNS + j]
            mask[j] = min(x, y, right - x, bottom - y) >= <float>0
        mask += STRIP_COLUMNS


cdef void sample_cells(const Picture* cover, const Sheet* sheet, float* maps) noexcept nogil:
    """The maps of a cover at the centres of the strip's cells."""
    cdef float start[2 * GRID_COLUMNS]
    cdef float course[2 * GRID_COLUMNS]
    cdef float along[GRID_ROWS]
    cdef int i
    for i in range(2 * GRID_COLUMNS):
        start[i] = sheet.start[i * CELL_COLUMNS + CELL_COLUMNS // 2]
        course[i] = sheet.course[i * CELL_COLUMNS + CELL_COLUMNS // 2]
    for i in range(GRID_ROWS):
        along[i] = (i + 0.5) / GRID_ROWS
    sample_cover(cover, Rays(start=&start[0], course=&course[0], count=GRID_COLUMNS), along, GRID_ROWS, maps)


@cython.final
cdef class Unwrapper:
    """fastiris/eye/normalization.py explains the arguments."""
    cdef Arrays arrays
    cdef FourierBasis basis
    cdef const float* along
    cdef double full_detail_radius_px
    cdef Contrast contrast
    cdef MaskRule mask_rule
    cdef StreakRule streak_rule

    def __cinit__(self, basis, along, double full_detail_radius_px, Contrast contrast not None, MaskRule mask_rule,
                  StreakRule streak_rule):
        self.arrays = Arrays()
        self.basis = borrow_basis(self.arrays, basis)
        require(self.basis.angles == STRIP_COLUMNS, "a basis with an angle for each column of a strip")
        self.along = self.arrays.floats(along, STRIP_ROWS)
        self.full_detail_radius_px = full_detail_radius_px
        self.contrast = contrast
        self.mask_rule = mask_rule
        self.streak_rule = streak_rule

    cdef void stretch(self, const Annulus* annulus, Sheet* sheet) noexcept nogil:
        cdef float inner[2 * STRIP_COLUMNS]
        cdef float outer[2 * STRIP_COLUMNS]
        cdef Py_ssize_t turn = wrapped(annulus.turn_columns, STRIP_COLUMNS)
        cdef Py_ssize_t axis, column, source
        draw_contour(&annulus.pupil, self.basis, inner)
        draw_contour(&annulus.iris, self.basis, outer)
        for axis in range(2):
            for column in range(STRIP_COLUMNS):
                source = axis * STRIP_COLUMNS + ((column + turn) & (STRIP_COLUMNS - 1))
                sheet.start[axis * STRIP_COLUMNS + column] = inner[source]
                sheet.course[axis * STRIP_COLUMNS + column] = outer[source] - inner[source]

    cdef int read_sheet(self, Levels levels, const Annulus* annulus, const Sheet* sheet, const float* along,
                        Py_ssize_t rows, float* room, uint8_t* pixels, uint8_t* mask) except -1 nogil:
        """The pixels at the shares `along` of each ray. `mask` says which lie within the frame."""
        cdef const Picture* image = levels.level(annulus.iris.terms[0] / self.full_detail_radius_px)
        cdef Rays rays = Rays(start=&sheet.start[0], course=&sheet.course[0], count=STRIP_COLUMNS)
        cdef Py_ssize_t i
        sample_along(image, rays, along, rows, room)
        for i in range(rows * STRIP_COLUMNS):
            pixels[i] = <int32_t>(room[i] + <float>0.5)
        mark_within_frame(sheet, along, rows, &levels.pictures[0], mask)
        return 0

    cdef float enhance_without_streaks(self, const float* logs, Scratch scratch, uint8_t* mask,
                                       float* texture) except -1 nogil:
        """Take the streaks from the mask, round by round, and return the spread of the texture that is left."""
        cdef float spread = self.contrast.find_texture(logs, mask, scratch, texture)
        cdef uint8_t* narrowed = <uint8_t*>scratch.take(STRIP_SIZE)
        cdef int _
        for _ in range(self.streak_rule.most_rounds):
            memcpy(narrowed, mask, STRIP_SIZE)
            mask_streaks(texture, self.streak_rule, scratch, narrowed)
            if count_visible(mask) - count_visible(narrowed) < self.streak_rule.least_share * STRIP_SIZE:
                break
            memcpy(mask, narrowed, STRIP_SIZE)
            spread = self.contrast.find_texture(logs, mask, scratch, texture)
        return spread

    def unwrap(self, Levels levels not None, found, cover, allowed, pixels, mask, texture):
        """Fill a strip's pixels, mask and texture, and return the spread. The mask stays within any `allowed`."""
        cdef Arrays arrays = Arrays()
        cdef Annulus annulus = read_annulus(found)
        cdef Picture cover_maps = borrow_cover(arrays, cover)
        cdef const uint8_t* given = NULL
        if allowed is not None:
            given = arrays.octets(allowed, STRIP_SIZE)
        cdef uint8_t* grey = arrays.octets_to_fill(pixels, STRIP_SIZE)
        cdef uint8_t* valid = arrays.octets_to_fill(mask, STRIP_SIZE)
        cdef float* enhanced = arrays.floats_to_fill(texture, STRIP_SIZE)
        cdef Scratch scratch = Scratch()
        cdef float* logs = scratch.floats(STRIP_SIZE)
        cdef float* maps = scratch.floats(COVER_MAPS * GRID_SIZE)
        cdef Sheet sheet
        cdef float spread
        cdef Py_ssize_t i
        with nogil:
            self.stretch(&annulus, &sheet)
            self.read_sheet(levels, &annulus, &sheet, self.along, STRIP_ROWS, logs, grey, valid)
            if given:
                for i in range(STRIP_SIZE):
                    valid[i] &= given[i]
            self.contrast.read_logs(grey, logs)
            sample_cells(&cover_maps, &sheet, maps)
            mask_strip(self.contrast, logs, maps, self.mask_rule, scratch, valid)
            spread = self.enhance_without_streaks(logs, scratch, valid, enhanced)
        return spread

    def rubber_sheet(self, Levels levels not None, found, along, pixels, mask):
        """`read_sheet`, for Python."""
        cdef Arrays arrays = Arrays()
        cdef Annulus annulus = read_annulus(found)
        cdef Py_ssize_t rows = extent(along, 0)
        cdef const float* shares = arrays.floats(along, rows)
        cdef uint8_t* grey = arrays.octets_to_fill(pixels, rows * STRIP_COLUMNS)
        cdef uint8_t* valid = arrays.octets_to_fill(mask, rows * STRIP_COLUMNS)
        cdef Scratch scratch = Scratch()
        cdef Sheet sheet
        with nogil:
            self.stretch(&annulus, &sheet)
            self.read_sheet(levels, &annulus, &sheet, shares, rows, scratch.floats(rows * STRIP_COLUMNS), grey, valid)

    def rays(self, found, out):
        """Fill out[start or course, x or y, column]."""
        cdef Arrays arrays = Arrays()
        cdef Annulus annulus = read_annulus(found)
        self.stretch(&annulus, <Sheet*>arrays.floats_to_fill(out, 4 * STRIP_COLUMNS))
