# What hides the iris in a strip: what the network's maps say, and the outliers of brightness.

from libc.stdint cimport uint8_t

from common.scratch cimport Scratch
from eye.strip cimport (
    GRID_SIZE, STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE, Contrast, Surface, SurfaceRow, fit_surface, surface_at,
    surface_row,
)


cdef struct Allowance:
    Surface margin  # positive on the iris
    Surface darkest, brightest  # that the iris may be, in spreads


cdef void apply_mask_rule(MaskRule rule, float* maps, Allowance* allowance) noexcept nogil:
    """The maps[opening, lashes or glare; cell] are from 0 to 255, and are used up."""
    cdef float opening, lashes, glare
    cdef Py_ssize_t i
    for i in range(GRID_SIZE):
        opening = maps[i] / <float>255
        lashes = maps[GRID_SIZE + i] / <float>255
        glare = maps[2 * GRID_SIZE + i] / <float>255
        maps[i] = min(opening - rule.least_opening, rule.most_lashes - lashes, rule.most_glare - glare)
        maps[GRID_SIZE + i] = -max(rule.darkest - rule.darkest_per_lash * lashes, rule.least_darkest)
        maps[2 * GRID_SIZE + i] = max(rule.brightest - rule.brightest_per_glare * glare, rule.least_brightest)
    fit_surface(maps, &allowance.margin)
    fit_surface(maps + GRID_SIZE, &allowance.darkest)
    fit_surface(maps + 2 * GRID_SIZE, &allowance.brightest)


cdef void find_usual(const float* logs, const Surface* background, float spread, const Allowance* allowance,
                     uint8_t* usual) noexcept nogil:
    """Which pixels are neither too dark nor too bright."""
    cdef SurfaceRow level, darkest, brightest
    cdef float value
    cdef Py_ssize_t x
    cdef int y
    for y in range(STRIP_ROWS):
        level = surface_row(background, y)
        darkest = surface_row(&allowance.darkest, y)
        brightest = surface_row(&allowance.brightest, y)
        for x in range(STRIP_COLUMNS):
            value = logs[x] - surface_at(level, x)
            usual[x] = (value >= spread * surface_at(darkest, x)) & (value <= spread * surface_at(brightest, x))
        logs += STRIP_COLUMNS
        usual += STRIP_COLUMNS


cdef void erode(const uint8_t* kept, const uint8_t* clear, uint8_t* out) noexcept nogil:
    """The clear pixels that are kept, as are their eight neighbours."""
    cdef uint8_t line[STRIP_COLUMNS + 2]
    cdef Py_ssize_t y, x, above, here, below
    for y in range(STRIP_ROWS):
        above = max(y - 1, 0) * STRIP_COLUMNS
        here = y * STRIP_COLUMNS
        below = min(y + 1, <Py_ssize_t>STRIP_ROWS - 1) * STRIP_COLUMNS
        for x in range(STRIP_COLUMNS):
            line[x + 1] = kept[above + x] & kept[here + x] & kept[below + x]
        line[0] = line[STRIP_COLUMNS]
        line[STRIP_COLUMNS + 1] = line[1]
        for x in range(STRIP_COLUMNS):
            out[here + x] = line[x] & line[x + 1] & line[x + 2] & clear[here + x]


cdef int mask_strip(Contrast contrast, const float* logs, float* maps, MaskRule rule, Scratch scratch,
                    uint8_t* mask) except -1 nogil:
    """Take from `mask` what the maps at the cells' centres hide, and the outliers of brightness with their neighbours.

    Lashes pull the background down and so hide each other; a second round, without the first's finds, shows the rest.
    """
    cdef void* mark = scratch.mark()
    cdef Allowance* allowance = <Allowance*>scratch.take(sizeof(Allowance))
    cdef Surface* background = &allowance.margin  # takes its place once `clear` is known
    cdef uint8_t* clear = <uint8_t*>scratch.take(STRIP_SIZE)  # by the maps alone
    cdef uint8_t* usual = <uint8_t*>scratch.take(STRIP_SIZE)  # in brightness
    cdef SurfaceRow margin
    cdef Py_ssize_t x, here
    cdef int y
    apply_mask_rule(rule, maps, allowance)
    for y in range(STRIP_ROWS):
        margin = surface_row(&allowance.margin, y)
        here = y * STRIP_COLUMNS
        for x in range(STRIP_COLUMNS):
            clear[here + x] = mask[here + x] & (surface_at(margin, x) > <float>0)

    contrast.find_background(logs, clear, scratch, background)
    cdef float spread = contrast.find_spread(logs, clear, background, scratch)
    find_usual(logs, background, spread, allowance, usual)
    erode(usual, clear, mask)

    contrast.find_background(logs, mask, scratch, background)
    find_usual(logs, background, spread, allowance, usual)
    erode(usual, clear, mask)
    scratch.free_since(mark)
    return 0
