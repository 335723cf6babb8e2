# The first half of the second stage: the outliner network's maps of a close-up, and the two ellipses in them.
#
# A cell's answers are 2×2 logits for each map, and then one logit for an open eye and four numbers for its tilt.

cimport cython
from libc.math cimport M_PI, sqrt
from libc.stdint cimport int32_t, uint8_t

from common.arithmetic cimport clamped
from common.arrays cimport Arrays, require
from common.scratch cimport Scratch
from eye.geometry cimport (
    Boundary, Placement, Point, Tilt, boundary_fields, ellipse, grid_around, inverse, place, point, polar, read_tilt,
    wrapped_angle,
)
from eye.network cimport Exposure, Network, standardise_view
from eye.pyramid cimport Levels
from eye.rays cimport COVER_MAPS


cdef enum:
    DISC_MAPS = 2  # the pupil and the iris, before the maps of the cover
    OUTLINE_MAPS = DISC_MAPS + COVER_MAPS
    WHOLE_EYE_ANSWERS = 5


cdef struct Disc:
    Boundary edge
    double crispness  # 1 for a map of only yes and no


cdef void unfold_chances(const float* answers, Py_ssize_t channels, Py_ssize_t side, float* logits,
                         uint8_t* out) noexcept nogil:
    """One map of `side`×`side` chances from 0 to 255, from the first four answers of each cell."""
    cdef Py_ssize_t y, x, i
    cdef float* corner
    cdef float odds
    for y in range(side // 2):
        for x in range(side // 2):
            corner = logits + 2 * (y * side + x)
            for i in range(2):
                corner[i] = answers[i]
                corner[side + i] = answers[2 + i]
            answers += channels
    for x in range(side * side):
        odds = <float>1 + clamped(logits[x], -8, 8) / <float>1024  # e^x is about this to the power of 1,024
        for i in range(10):
            odds *= odds
        out[x] = <int32_t>(<float>255 * odds / (<float>1 + odds) + <float>0.5)


cdef Disc fit_disc(const uint8_t* chances, int32_t side, int32_t stray, Placement to_image) noexcept nogil:
    """The ellipse with the area and the moments of a weight that rises from 0 at `stray` to 1 at 255 − stray."""
    cdef int32_t full = 255 - 2 * stray  # the whole number that stands for a weight of 1
    cdef int32_t weight, x, y, line, line_x, line_xx, line_squares
    cdef double total, sum_x, sum_y, sum_xx, sum_yy, sum_xy, squares
    total = sum_x = sum_y = sum_xx = sum_yy = sum_xy = squares = 0
    for y in range(side):
        line = line_x = line_xx = line_squares = 0
        for x in range(side):
            weight = min(max(chances[x] - stray, 0), full)
            line += weight
            line_x += weight * x
            line_xx += weight * x * x
            line_squares += weight * weight
        chances += side
        total += line
        sum_x += line_x
        sum_xx += line_xx
        squares += line_squares
        sum_y += y * line
        sum_yy += y * y * line
        sum_xy += y * line_x
    total += 1e-3 * full

    cdef Point centre = point(sum_x / total, sum_y / total)
    cdef double xx = sum_xx / total - centre.real * centre.real
    cdef double yy = sum_yy / total - centre.imag * centre.imag
    cdef double xy = sum_xy / total - centre.real * centre.imag
    cdef Point anisotropy = point(xx - yy, 2 * xy) * (1 / (xx + yy + 1e-3))
    cdef Point squeeze_in_map = anisotropy * (1 / (1 + sqrt(max(1 - abs(anisotropy) * abs(anisotropy), 0.1))))
    cdef Point squeeze = squeeze_in_map * to_image.axis / to_image.axis.conjugate()
    cdef double radius_in_map = sqrt(total / full / M_PI * (1 + abs(squeeze)) / (1 - abs(squeeze)))
    return Disc(edge=ellipse(place(to_image, centre), radius_in_map * abs(to_image.axis), squeeze),
                crispness=squares / full / total)


@cython.final
cdef class Outliner:
    """It looks at close-ups of `side`×`side` pixels, and draws maps of half that resolution."""
    cdef Network network
    cdef Exposure exposure
    cdef Py_ssize_t side
    cdef int stray

    def __cinit__(self, Network network not None, Exposure exposure, Py_ssize_t side, int stray):
        require(network.cell_px == 4 and network.channels >= 4 * OUTLINE_MAPS + WHOLE_EYE_ANSWERS, "an outliner")
        require(0 < side <= 128 and side % network.side_multiple == 0, "a close-up that the outliner can read")
        self.network = network
        self.exposure = exposure
        self.side = side
        self.stray = stray

    cdef void pool_answers(self, const float* answers, float* means) noexcept nogil:
        """The mean, over the cells, of what each says of the whole eye."""
        cdef Py_ssize_t cells = (self.side // 4) * (self.side // 4)
        cdef Py_ssize_t cell, k
        cdef float total
        for k in range(WHOLE_EYE_ANSWERS):
            total = 0
            for cell in range(cells):
                total += answers[cell * self.network.channels + 4 * OUTLINE_MAPS + k]
            means[k] = total / cells

    def outline(self, Levels levels not None, Point centre, double step_px, double turn, maps):
        """Fill maps[map, y, x] from a close-up around `centre` that is turned clockwise by `turn` radians.

        Returns the fields of the pupil, of the iris and of the way from the image to the maps; and the logit, the tilt,
        the way up and the certainty.
        """
        cdef Py_ssize_t side = self.side
        cdef Py_ssize_t map_side = side // 2
        cdef Py_ssize_t map_size = map_side * map_side
        cdef Arrays arrays = Arrays()
        cdef uint8_t* chances = arrays.octets_to_fill(maps, OUTLINE_MAPS * map_size)
        cdef Scratch scratch = Scratch()
        cdef float* close_up = scratch.floats(side * side)
        cdef float* logits = scratch.floats(map_size)
        cdef Placement map_to_image = grid_around(centre, polar(2 * step_px, turn), map_side, map_side)
        cdef const float* answers
        cdef float of_whole_eye[WHOLE_EYE_ANSWERS]
        cdef Disc pupil, iris
        cdef Py_ssize_t k
        with nogil:
            levels.cut_view(grid_around(centre, polar(step_px, turn), side, side), side, side, step_px, scratch,
                            close_up)
            standardise_view(close_up, side * side, self.exposure)
            answers = self.network.run(close_up, side, side, scratch)
            for k in range(OUTLINE_MAPS):
                unfold_chances(answers + 4 * k, self.network.channels, map_side, logits, chances + k * map_size)
            pupil = fit_disc(chances, map_side, self.stray, map_to_image)
            iris = fit_disc(chances + map_size, map_side, self.stray, map_to_image)
            self.pool_answers(answers, of_whole_eye)
        cdef Tilt tilt = read_tilt(of_whole_eye + 1)
        cdef Placement to_maps = inverse(map_to_image)
        verdicts = of_whole_eye[0], wrapped_angle(turn + tilt.angle), tilt.way_up, min(pupil.crispness, iris.crispness)
        return boundary_fields(&pupil.edge), boundary_fields(&iris.edge), (to_maps.axis, to_maps.origin), verdicts
