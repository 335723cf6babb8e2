# The second half of the second stage: follow the edges of the pupil and the iris in the image itself.
#
# Each edge is traced near a guess: a polar view[row, angle], the best path round it, and a smooth contour through that.

cimport cython
from libc.math cimport INFINITY, M_PI, ceil, exp, fabsf, rint, sqrt, sqrtf
from libc.string cimport memcpy, memset

from common.arithmetic cimport clamped, dot, wrapped
from common.arrays cimport Arrays, extent, require
from common.median cimport median
from common.scratch cimport Scratch
from common.separable cimport Taps, borrow_taps, filter_plane
from eye.geometry cimport (
    FOURIER_TERMS, Boundary, FourierBasis, Point, adjust_boundary, borrow_basis, boundary_fields, draw_contour, ellipse,
    elongation, read_boundary, set_squeeze,
)
from eye.pyramid cimport Levels
from eye.rays cimport COVER_MAPS, Picture, Rays, borrow_cover, sample_along, sample_cover


cdef enum:
    POLAR_REACH = 16  # rows of a polar view on either side of the guess
    POLAR_ROWS = 2 * POLAR_REACH + 1
    POLAR_ANGLES = 128
    POLAR_SIZE = POLAR_ROWS * POLAR_ANGLES
    LEVEL_ROWS = 3  # every second row at either end of the view gives the brightness on that side


cdef struct EdgeStyle:  # fastiris/eye/tracing.py explains the fields
    double reach, filter_rows, widest_filter
    float leeway, least_step, reversal, knee, step_penalty, lash_weight, glare_weight


cdef struct PolarView:
    float shades[POLAR_SIZE]  # darker inside
    float shown[POLAR_ANGLES]  # how well the guess shows, from 0 to 1
    float inside, step  # the brightness within the edge, and how much it rises


cdef struct Edge:
    Boundary boundary
    double clarity, blur


cdef void trace_ring(const float* evidence, Py_ssize_t rows, Py_ssize_t columns, float penalty, float* best,
                     float* position, float* strength) noexcept nogil:
    """The path with the most evidence that pays `penalty` for each step to a neighbouring row (Viterbi).

    The columns form a ring; a run-in of a quarter turn at either end closes the path. `position` is refined between
    rows by a parabola, and `strength` is the evidence there. `best` is room for (2 · columns) × (rows + 2) sums.
    """
    cdef Py_ssize_t run_in = columns // 4
    cdef Py_ssize_t pitch = rows + 2
    cdef Py_ssize_t length = columns + 2 * run_in
    cdef Py_ssize_t i, x, y
    cdef float* before
    cdef float* now
    cdef float low, high, bend
    memset(best, 0, pitch * sizeof(float))
    best += 1  # past the border row, which no path enters

    # Forwards: best[i, y] becomes the sum along the best path that reaches row y in i steps.
    for i in range(length):
        x = wrapped(i - run_in, columns)
        now = best + (i + 1) * pitch
        (now - 1)[0] = now[rows] = -INFINITY
        for y in range(rows):
            now[y] = evidence[y * columns + x]
    for i in range(length):
        before = best + i * pitch
        now = best + (i + 1) * pitch
        for y in range(rows):
            now[y] += max(before[y], max(before[y - 1], before[y + 1]) - penalty)

    # Backwards, from the best end.
    now = best + length * pitch
    y = 0
    for i in range(rows):
        if now[i] > now[y]:
            y = i
    for i in range(length - 1, run_in - 1, -1):
        x = i - run_in
        if x < columns:
            position[x] = y
            strength[x] = evidence[y * columns + x]
            if 0 < y < rows - 1:
                low = evidence[(y - 1) * columns + x]
                high = evidence[(y + 1) * columns + x]
                bend = 2 * strength[x] - low - high
                if bend > 0:
                    position[x] += clamped((high - low) / (2 * bend), -1, 1)
        before = best + i * pitch
        if max(before[y - 1], before[y + 1]) - penalty > before[y]:
            y += 1 if before[y + 1] > before[y - 1] else -1


cdef void fit_ridge(const float* basis, Py_ssize_t terms, Py_ssize_t points, const float* values, const float* weights,
                    const float* ridges, float* residuals, float* coefficients) noexcept nogil:
    """Weighted least squares of basis[term, point], with a penalty of ridges[term] · coefficient², all positive."""
    cdef double normal[FOURIER_TERMS][FOURIER_TERMS + 1]
    cdef double factor, total
    cdef Py_ssize_t i, j, k
    cdef float* weighted = residuals  # their room is free until the end
    for i in range(terms):  # the normal equations, with their right side as the last column
        for k in range(points):
            weighted[k] = weights[k] * basis[i * points + k]
        for j in range(i, terms):
            normal[i][j] = dot(weighted, basis + j * points, points)
        normal[i][i] += ridges[i]
        normal[i][terms] = dot(weighted, values, points)
    for i in range(terms):  # Gaussian elimination on the upper triangle
        for j in range(i + 1, terms):
            factor = normal[i][j] / normal[i][i]
            for k in range(j, terms + 1):
                normal[j][k] -= factor * normal[i][k]
    memcpy(residuals, values, points * sizeof(float))
    for i in range(terms - 1, -1, -1):  # back substitution
        total = normal[i][terms]
        for j in range(i + 1, terms):
            total -= normal[i][j] * coefficients[j]
        coefficients[i] = total / normal[i][i]
        for k in range(points):
            residuals[k] -= coefficients[i] * basis[i * points + k]


cdef float side_level(const float* rows, const float* shown, Py_ssize_t angles, float* room) noexcept nogil:
    """The median of every second row, over the angles that show at least half as well as the best."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t y, x
    cdef float best = 0
    for x in range(angles):
        best = max(best, shown[x])
    for y in range(LEVEL_ROWS):
        for x in range(angles):
            room[count] = rows[2 * y * angles + x]
            count += 2 * shown[x] >= best  # keeps the value, without a branch
    return median(room, count)


cdef Taps rising_taps(double sigma, float* weights) noexcept nogil:
    """Taps that give the height of a step upwards: the derivative of a Gaussian. They reach 2.5 σ to either side."""
    cdef int reach = <int>ceil(2.5 * sigma)
    cdef double total = 0
    cdef int k
    for k in range(reach + 1):
        weights[reach + k] = k * exp(-0.5 * k * k / (sigma * sigma))
        total += weights[reach + k]
    for k in range(reach + 1):
        weights[reach + k] /= total
        weights[reach - k] = -weights[reach + k]
    return Taps(weights=weights, count=2 * reach + 1)


@cython.final
cdef class EdgeTracer:
    """Traces one kind of edge. Its fit has, for each round, a row of penalties in `ridges` and a tolerance in rows."""
    cdef Arrays arrays
    cdef EdgeStyle style
    cdef FourierBasis basis
    cdef Taps along_the_edge
    cdef const float* ridges
    cdef const float* tolerances
    cdef Py_ssize_t rounds, terms

    def __cinit__(self, EdgeStyle style, basis, along_the_edge, ridges, tolerances):
        self.arrays = Arrays()
        self.style = style
        self.basis = borrow_basis(self.arrays, basis)
        self.along_the_edge = borrow_taps(self.arrays, along_the_edge)
        self.rounds = extent(ridges, 0)
        self.terms = extent(ridges, 1)
        self.ridges = self.arrays.floats(ridges, self.rounds * self.terms)
        self.tolerances = self.arrays.floats(tolerances, self.rounds)
        require(self.basis.angles == POLAR_ANGLES, "a basis of 128 angles")
        require(self.rounds > 0 and self.terms <= FOURIER_TERMS, "at least one round of at most 13 terms")
        require(0 < style.filter_rows <= style.widest_filter <= POLAR_REACH / 2.5, "a filter that fits the polar view")

    cdef void read_shown(self, const Picture* cover, Rays ring, float* shown) noexcept nogil:
        """The guess shows where it lies between the lids, under no lashes or glare."""
        cdef float maps[COVER_MAPS * POLAR_ANGLES]
        cdef const float* opening = maps
        cdef const float* lashes = maps + POLAR_ANGLES
        cdef const float* glare = maps + 2 * POLAR_ANGLES
        cdef float on_guess = 0
        cdef float hidden
        cdef Py_ssize_t x
        sample_cover(cover, ring, &on_guess, 1, maps)
        for x in range(POLAR_ANGLES):
            hidden = (self.style.lash_weight * lashes[x] + self.style.glare_weight * glare[x]) / 255
            shown[x] = clamped(2 * opening[x] / 255 - 1, 0, 1) * clamped(1 - hidden, 0, 1)

    cdef void look_around(self, const Picture* image, const Picture* cover, const Boundary* guess, double row_px,
                          PolarView* view) noexcept nogil:
        cdef float on_guess[2 * POLAR_ANGLES]
        cdef float outwards[2 * POLAR_ANGLES]
        cdef float along[POLAR_ROWS]
        cdef float room[LEVEL_ROWS * POLAR_ANGLES]
        cdef Boundary one_row = ellipse(0, row_px, guess.squeeze)
        cdef Rays ring = Rays(start=&on_guess[0], course=&outwards[0], count=POLAR_ANGLES)
        cdef Py_ssize_t i
        draw_contour(guess, self.basis, on_guess)
        draw_contour(&one_row, self.basis, outwards)
        for i in range(POLAR_ROWS):
            along[i] = i - POLAR_REACH
        self.read_shown(cover, ring, view.shown)
        sample_along(image, ring, along, POLAR_ROWS, view.shades)

        cdef const float* inner_rows = view.shades + 2 * POLAR_ANGLES
        cdef const float* outer_rows = view.shades + (POLAR_ROWS - 1 - 2 * LEVEL_ROWS) * POLAR_ANGLES
        cdef float inside = side_level(inner_rows, view.shown, POLAR_ANGLES, room)
        cdef float outside = side_level(outer_rows, view.shown, POLAR_ANGLES, room)
        if inside > self.style.reversal * (outside + 1):
            for i in range(POLAR_SIZE):
                view.shades[i] = inside + outside - view.shades[i]
            inside, outside = outside, inside
        view.inside = inside
        view.step = max(outside - inside, self.style.least_step * outside + 1)

    cdef int weigh_edges(self, const PolarView* view, double filter_rows, Scratch scratch,
                         float* evidence) except -1 nogil:
        """How much brighter it gets outwards at each point, about 1 for a full edge where it was expected."""
        cdef float* shades = scratch.floats(POLAR_SIZE)
        cdef float rise[POLAR_ROWS]
        cdef float knee = self.style.knee
        cdef float inside = view.inside
        cdef float gain = 1 / view.step
        cdef float value, astray, nearness
        cdef Py_ssize_t y, x
        for x in range(POLAR_SIZE):
            shades[x] = (view.shades[x] - inside) * gain
        if knee:
            for x in range(POLAR_SIZE):
                value = clamped(shades[x], 0, 1)
                shades[x] = value * (<float>1 + knee) / (value + knee)
        filter_plane(shades, POLAR_ROWS, POLAR_ANGLES, rising_taps(filter_rows, rise), self.along_the_edge, True,
                     scratch, evidence)
        if not knee:  # a long faint edge outweighs a short strong one
            for x in range(POLAR_SIZE):
                evidence[x] = <float>2 * evidence[x] / (fabsf(evidence[x]) + <float>1)
        for y in range(POLAR_ROWS):
            astray = (y - POLAR_REACH) / self.style.leeway
            nearness = 1.3 / (1 + astray * astray)
            for x in range(POLAR_ANGLES):
                evidence[y * POLAR_ANGLES + x] *= nearness * view.shown[x]
        return 0

    cdef void fit_contour(self, float* departure, const float* strength, float* coefficients,
                          float* trust) noexcept nogil:
        """Replace the path's departure from the guess by a smooth one.

        After each round, a point's trust is its squared strength times Tukey's biweight at that round's tolerance.
        """
        cdef float weights[POLAR_ANGLES]
        cdef float residuals[POLAR_ANGLES]
        cdef float value, tolerance, closeness
        cdef Py_ssize_t k, x
        for x in range(POLAR_ANGLES):
            value = clamped(strength[x], 0, 1)
            trust[x] = weights[x] = value * value
        for k in range(self.rounds):
            fit_ridge(self.basis.rows, self.terms, POLAR_ANGLES, departure, trust, self.ridges + k * self.terms,
                      residuals, coefficients)
            tolerance = self.tolerances[k]
            for x in range(POLAR_ANGLES):
                closeness = max(<float>1 - residuals[x] * residuals[x] / (tolerance * tolerance), <float>0)
                trust[x] = weights[x] * closeness * closeness
        for x in range(POLAR_ANGLES):
            departure[x] -= residuals[x]

    cdef int trace(self, Levels levels, const Picture* cover, const Boundary* guess, double iris_radius,
                   Scratch scratch, Edge* edge) except -1 nogil:
        cdef double row_px = min(self.style.reach * iris_radius, guess.terms[0] / 2) / POLAR_REACH
        cdef double rows_in_a_pixel = rint(10 / row_px) / 10
        cdef double filter_rows = self.style.filter_rows
        if rows_in_a_pixel > filter_rows:
            filter_rows = min(rows_in_a_pixel, self.style.widest_filter)
        cdef void* mark = scratch.mark()
        cdef PolarView* view = <PolarView*>scratch.take(sizeof(PolarView))
        cdef float* evidence = scratch.floats(POLAR_SIZE)
        cdef float* sums = scratch.floats(2 * POLAR_ANGLES * (POLAR_ROWS + 2))
        self.look_around(levels.level(row_px * self.style.filter_rows), cover, guess, row_px, view)
        self.weigh_edges(view, filter_rows, scratch, evidence)

        # The best path round the ring, and a smooth contour through it.
        cdef float departure[POLAR_ANGLES]  # in rows
        cdef float strength[POLAR_ANGLES]
        cdef float trust[POLAR_ANGLES]
        cdef float terms_in_rows[FOURIER_TERMS]
        cdef double terms_px[FOURIER_TERMS]
        cdef Py_ssize_t k, x, row
        trace_ring(evidence, POLAR_ROWS, POLAR_ANGLES, self.style.step_penalty, sums, departure, strength)
        for x in range(POLAR_ANGLES):
            departure[x] -= POLAR_REACH
        self.fit_contour(departure, strength, terms_in_rows, trust)
        for k in range(self.terms):
            terms_px[k] = terms_in_rows[k] * row_px
        edge.boundary = guess[0]
        adjust_boundary(&edge.boundary, terms_px, self.terms)

        # How clear and how steep the edge is along that contour.
        cdef double clear = 0
        cdef double seen = 0
        cdef double climb = 0
        cdef float clarity
        for x in range(POLAR_ANGLES):
            row = <Py_ssize_t>clamped(departure[x] + POLAR_ROWS / <float>2, 1, POLAR_ROWS - 2)
            clarity = sqrtf(trust[x])
            clear += clarity
            seen += view.shown[x]
            climb += clarity * (view.shades[(row + 1) * POLAR_ANGLES + x] - view.shades[(row - 1) * POLAR_ANGLES + x])
        cdef double slope = climb / (2 * view.step * (clear + 1))  # the share of its step that it climbs in a row
        edge.clarity = min(clear / (seen + 1), 1.0)
        edge.blur = row_px / iris_radius / (sqrt(2 * M_PI) * max(slope, 1.0 / POLAR_ROWS))
        scratch.free_since(mark)
        return 0


cdef Point shared_ovalness(const Boundary* pupil, const Boundary* limbus, double pupil_error_px,
                           double limbus_error) noexcept nogil:
    """A mean of the two, each weighted by how well it is measured, and shrunk to 0 where it could be mere error."""
    cdef double pupil_weight = (pupil.terms[0] / pupil_error_px) ** 2
    cdef double limbus_weight = 1 / (limbus_error * limbus_error)
    cdef double total = pupil_weight + limbus_weight
    cdef Point mean = (pupil_weight * elongation(pupil) + limbus_weight * elongation(limbus)) * (1 / total)
    cdef double significance = abs(mean) * abs(mean) * total
    return mean * (significance * significance / (1 + significance * significance))


def trace_edges(Levels levels not None, outline, EdgeTracer pupil_tracer not None, EdgeTracer limbus_tracer not None,
                double pupil_error_px, double limbus_error):
    """For the pupil and for the limbus of a Python `Outline`: the fields of its boundary, its clarity and its blur."""
    cdef Arrays arrays = Arrays()
    cdef Scratch scratch = Scratch()
    cdef Picture cover = borrow_cover(arrays, outline.cover)
    cdef Boundary pupil_guess = read_boundary(outline.pupil)
    cdef Boundary iris_guess = read_boundary(outline.iris)
    cdef Edge pupil, limbus
    cdef Point squeeze
    with nogil:
        pupil_tracer.trace(levels, &cover, &pupil_guess, iris_guess.terms[0], scratch, &pupil)
        limbus_tracer.trace(levels, &cover, &iris_guess, iris_guess.terms[0], scratch, &limbus)
        squeeze = shared_ovalness(&pupil.boundary, &limbus.boundary, pupil_error_px, limbus_error)
        set_squeeze(&pupil.boundary, squeeze)
        set_squeeze(&limbus.boundary, squeeze)
    return ((boundary_fields(&pupil.boundary), pupil.clarity, pupil.blur),
            (boundary_fields(&limbus.boundary), limbus.clarity, limbus.blur))
