# Trace a closed edge near a guess: a polar view[row, angle], the best path round it, and a smooth contour through that.

from libc.math cimport INFINITY, fabsf, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport clamped, dot, wrapped
from common.median cimport median
from common.scratch cimport Scratch
from common.separable cimport Separable
from eye.rays cimport Placement, Rays, placed, sample_along


cdef enum:
    MOST_TERMS = 32
    LEVEL_ROWS = 3  # every second row at either end of the view gives the brightness on that side


cdef struct EdgeStyle:
    float leeway  # an edge this many rows from the guess counts half
    float least_step  # a smaller share of the brightness is no full edge
    float reversal  # where the inside is this many times as bright as the outside, the edge is sought in the negative
    float knee  # if not 0, brightness is clipped to the two sides', and the first rise out of the dark counts most
    float step_penalty
    float lash_weight, glare_weight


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
    cdef double normal[MOST_TERMS][MOST_TERMS + 1]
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


cdef void weigh_edges(const float* view, Py_ssize_t rows, Py_ssize_t angles, float inside, float step,
                      const float* shown, Separable rise, EdgeStyle style, float* shades,
                      float* evidence) noexcept nogil:
    """How much brighter it gets outwards at each point, about 1 for a full edge where it was expected."""
    cdef Py_ssize_t y, x
    cdef float value, astray, nearness
    for x in range(rows * angles):
        shades[x] = (view[x] - inside) * (1 / step)
    if style.knee:
        for x in range(rows * angles):
            value = clamped(shades[x], 0, 1)
            shades[x] = value * (1 + style.knee) / (value + style.knee)
    rise.all_rows(shades, rows, evidence)
    if not style.knee:  # a long faint edge outweighs a short strong one
        for x in range(rows * angles):
            evidence[x] = 2 * evidence[x] / (fabsf(evidence[x]) + 1)
    for y in range(rows):
        astray = (y - (rows - 1) / <float>2) / style.leeway
        nearness = <float>1.3 / (1 + astray * astray)
        for x in range(angles):
            evidence[y * angles + x] *= nearness * shown[x]


cdef inline void read_shown(const uint8_t* maps, Py_ssize_t height, Py_ssize_t width, Placement at, Rays ring,
                            EdgeStyle style, float* room, float* shown) noexcept nogil:
    """How well the guess shows at each angle, from 0 to 1: it lies between the lids, under no lashes or glare."""
    cdef float* opening = room
    cdef float* lashes = room + ring.count
    cdef float* glare = room + 2 * ring.count
    cdef float on_guess = 0
    cdef float hidden
    cdef Py_ssize_t k, x
    for k in range(3):
        sample_along(placed(maps + k * height * width, height, width, at), ring, &on_guess, 1, room + k * ring.count)
    for x in range(ring.count):
        hidden = (style.lash_weight * lashes[x] + style.glare_weight * glare[x]) / 255
        shown[x] = clamped(2 * opening[x] / 255 - 1, 0, 1) * clamped(1 - hidden, 0, 1)


def trace_edge(const uint8_t[:, ::1] image, Placement image_at, const uint8_t[:, :, ::1] maps, Placement maps_at,
               const float[:, ::1] rays, const float[::1] along, down, across, EdgeStyle style,
               const float[:, ::1] basis, const float[:, ::1] ridges, const float[::1] tolerances,
               float[::1] coefficients):
    """Fit the edge's departure from the middle row, in rows.

    Returns its clarity, and the share of its step that it climbs in a row.
    `rays` holds the x and y of the guess at each angle, then of the way outwards. The maps are of opening, lashes and
    glare. After each round of the fit, a point's trust is its weight times Tukey's biweight at that round's tolerance.
    """
    cdef Py_ssize_t rows = along.shape[0]
    cdef Py_ssize_t angles = rays.shape[1]
    cdef Py_ssize_t k, x, row, on_contour
    cdef Rays ring = Rays(start=&rays[0, 0], course=&rays[2, 0], count=angles)
    cdef Separable rise = Separable(down, across, angles, wrap=True, column_step=1)
    cdef Scratch scratch = Scratch()
    cdef float* view = scratch.floats(2 * rows * angles)
    cdef float* evidence = view + rows * angles
    cdef float* room = scratch.floats(2 * angles * (rows + 2))  # for each step in turn
    cdef float* residuals = room
    cdef float* shown = scratch.floats(4 * angles)
    cdef float* position = shown + angles
    cdef float* weights = shown + 2 * angles
    cdef float* trust = shown + 3 * angles
    cdef float clear = 0
    cdef float seen = 0
    cdef float slope = 0
    cdef float inside, outside, step, strength, closeness, clarity
    with nogil:
        # The polar view, and the evidence for an edge at each point of it.
        read_shown(&maps[0, 0, 0], maps.shape[1], maps.shape[2], maps_at, ring, style, room, shown)
        sample_along(placed(&image[0, 0], image.shape[0], image.shape[1], image_at), ring, &along[0], rows, view)
        inside = side_level(view + 2 * angles, shown, angles, room)
        outside = side_level(view + (rows - 1 - 2 * LEVEL_ROWS) * angles, shown, angles, room)
        if inside > style.reversal * (outside + 1):
            for x in range(rows * angles):
                view[x] = inside + outside - view[x]
            inside, outside = outside, inside
        step = max(outside - inside, style.least_step * outside + 1)
        weigh_edges(view, rows, angles, inside, step, shown, rise, style, room, evidence)

        # The best path round the ring, and a smooth contour through it.
        trace_ring(evidence, rows, angles, style.step_penalty, room, position, weights)
        for x in range(angles):
            position[x] -= (rows - 1) / <float>2
            strength = clamped(weights[x], 0, 1)
            trust[x] = weights[x] = strength * strength
        for k in range(tolerances.shape[0]):
            fit_ridge(&basis[0, 0], ridges.shape[1], angles, position, trust, &ridges[k, 0], residuals,
                      &coefficients[0])
            for x in range(angles):
                closeness = max(1 - residuals[x] * residuals[x] / (tolerances[k] * tolerances[k]), <float>0)
                trust[x] = weights[x] * closeness * closeness

        # How clear and how steep the edge is along that contour.
        for x in range(angles):
            row = <Py_ssize_t>clamped(position[x] - residuals[x] + rows / <float>2, 1, rows - 2)
            on_contour = row * angles + x
            clarity = sqrtf(trust[x])
            clear += clarity
            seen += shown[x]
            slope += clarity * (view[on_contour + angles] - view[on_contour - angles]) / 2
    return min(clear / (seen + 1), 1), slope / (step * (clear + 1))
