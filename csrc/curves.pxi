# Curves through a map of evidence[row, column] that take one row in each column.
# Needs support.pxi, separable.pxi (weigh_lines).

def sum_curves(const float[:, ::1] evidence, const int32_t[:, ::1] shifts, float[:, ::1] out):
    """out[c, row] = Σ evidence[row + shifts[c, column], column], with no evidence beyond the map."""
    cdef Py_ssize_t rows = evidence.shape[0], columns = evidence.shape[1], c, y, x
    cdef int32_t reach = rows, pitch = 3 * rows
    cdef const int32_t* curve
    cdef Scratch scratch = Scratch()
    cdef float* turned = scratch.floats(columns * pitch)
    cdef float* ones = scratch.floats(columns)
    cdef const float** lines = <const float**>scratch.take(columns * sizeof(void*))
    with nogil:
        memset(turned, 0, columns * pitch * sizeof(float))
        for x in range(columns):
            ones[x] = 1
            for y in range(rows):
                turned[x * pitch + rows + y] = evidence[y, x]
        for c in range(shifts.shape[0]):
            curve = &shifts[c, 0]
            for x in range(columns):
                lines[x] = turned + (<int32_t>x * pitch + reach + min(max(curve[x], -reach), reach))
            weigh_lines(lines, ones, columns, out.shape[1], &out[c, 0])


def trace_ring(const float[:, ::1] evidence, float penalty, float[::1] position, float[::1] strength):
    """The path with the most evidence that pays `penalty` for each step to a neighbouring row (Viterbi).

    The columns form a ring; a run-in of a quarter turn at either end closes the path. `position` is refined between
    rows by a parabola, and `strength` is the evidence there.
    """
    cdef Py_ssize_t rows = evidence.shape[0], columns = evidence.shape[1], run_in = columns // 4, pitch = rows + 2
    cdef Py_ssize_t length = columns + 2 * run_in, i, x, y = 0
    cdef Scratch scratch = Scratch()
    cdef float* best = scratch.floats((length + 1) * pitch) + 1
    cdef float* before
    cdef float* now
    cdef float low, high, bend
    with nogil:
        memset(best - 1, 0, pitch * sizeof(float))
        for i in range(length):
            x, before, now = wrapped(i - run_in, columns), best + i * pitch, best + (i + 1) * pitch
            (now - 1)[0] = now[rows] = -INFINITY
            for y in range(rows):
                now[y] = evidence[y, x]
            for y in range(rows):
                now[y] += max(before[y], max(before[y - 1], before[y + 1]) - penalty)
        now, y = best + length * pitch, 0
        for i in range(rows):
            y = i if now[i] > now[y] else y
        for i in range(length - 1, run_in - 1, -1):
            x = i - run_in
            if x < columns:
                position[x], strength[x] = y, evidence[y, x]
                if 0 < y < rows - 1:
                    low, high = evidence[y - 1, x], evidence[y + 1, x]
                    bend = 2 * strength[x] - low - high
                    if bend > 0:
                        position[x] += clamped((high - low) / (2 * bend), -1, 1)
            before = best + i * pitch
            if max(before[y - 1], before[y + 1]) - penalty > before[y]:
                y += 1 if before[y + 1] > before[y - 1] else -1


cdef enum:
    MOST_TERMS = 32


def robust_fit(const float[:, ::1] basis, const float[::1] values, const float[::1] weights, const float[:, ::1] ridges,
               const float[::1] tolerances, float[::1] coefficients, float[::1] trust):
    """Fit basis[term, point] to the values, in one round of ridge regression for each tolerance.

    Round r penalises ridges[r, term] · coefficient², which must be positive. After it, `trust` is each point's weight
    times Tukey's biweight of its residual over tolerances[r].
    """
    cdef Py_ssize_t terms = basis.shape[0], points = basis.shape[1], r, i, j, k
    cdef Scratch scratch = Scratch()
    cdef float* weighted = scratch.floats(points)
    cdef double normal[MOST_TERMS][MOST_TERMS + 1]
    cdef double total
    cdef float residual
    with nogil:
        memcpy(&trust[0], &weights[0], points * sizeof(float))
        for r in range(tolerances.shape[0]):
            for i in range(terms):
                for k in range(points):
                    weighted[k] = trust[k] * basis[i, k]
                for j in range(i, terms):
                    normal[i][j] = dot(weighted, &basis[j, 0], points)
                normal[i][i] += ridges[r, i]
                normal[i][terms] = dot(weighted, &values[0], points)
            for i in range(terms):  # Gaussian elimination on the upper triangle
                for j in range(i + 1, terms):
                    total = normal[i][j] / normal[i][i]
                    for k in range(j, terms + 1):
                        normal[j][k] -= total * normal[i][k]
            memcpy(weighted, &values[0], points * sizeof(float))
            for i in range(terms - 1, -1, -1):
                total = normal[i][terms]
                for j in range(i + 1, terms):
                    total -= normal[i][j] * coefficients[j]
                coefficients[i] = residual = total / normal[i][i]
                for k in range(points):
                    weighted[k] -= residual * basis[i, k]
            for k in range(points):
                residual = max(1 - weighted[k] * weighted[k] / (tolerances[r] * tolerances[r]), <float>0)
                trust[k] = weights[k] * residual * residual
