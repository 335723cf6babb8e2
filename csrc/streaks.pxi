# Streaks in a strip's texture: connected patches, all far above or all far below their background, that reach far.
#
# They are found by flooding a grid of every second row and column. The columns wrap around.
#
# Needs support.pxi.

cdef struct StreakRule:
    float level  # in the texture's units
    int least_length, margin, first_row, last_row  # in pixels of the strip

cdef struct Spot:
    int16_t y, x  # x goes on past the seam, so that a patch's extent is a difference


cdef Py_ssize_t flood(int16_t* signs, int columns, Spot* patch, int* squared_length) noexcept nogil:
    """Gather and clear the patch of patch[0], and return its size. A row of zeros lies above and below `signs`."""
    cdef Spot here = patch[0], low = here, high = here
    cdef int16_t sign = signs[here.y * columns + here.x]
    cdef Py_ssize_t size = 1, done = 0, at
    cdef int y, x
    signs[here.y * columns + here.x] = 0
    while done < size:
        here, done = patch[done], done + 1
        low, high = Spot(min(low.y, here.y), min(low.x, here.x)), Spot(max(high.y, here.y), max(high.x, here.x))
        for x in range(here.x - 1, here.x + 2):
            for y in range(here.y - 1, here.y + 2):
                at = y * columns + wrapped(x, columns)
                if signs[at] == sign:
                    signs[at], patch[size], size = 0, Spot(y, x), size + 1
    squared_length[0] = (high.y - low.y + 1) * (high.y - low.y + 1) + (high.x - low.x + 1) * (high.x - low.x + 1)
    return size


def mask_streaks(const float[:, ::1] texture, StreakRule rule, uint8_t[:, ::1] mask):
    """Clear the mask on the streaks and within the margin around them."""
    cdef int height = texture.shape[0], width = texture.shape[1], rows = height // 2, columns = width // 2
    cdef int row, column, y, x, squared_length
    cdef Py_ssize_t size, i
    cdef Scratch scratch = Scratch()
    cdef int16_t* signs = <int16_t*>scratch.take((rows + 2) * columns * sizeof(int16_t)) + columns
    cdef Spot* patch = <Spot*>scratch.take(rows * columns * sizeof(Spot))
    cdef const float* line
    with nogil:
        memset(signs - columns, 0, (rows + 2) * columns * sizeof(int16_t))
        for row in range((rule.first_row + 1) // 2, min(rule.last_row // 2 + 1, rows)):
            line = &texture[2 * row, 0]
            for column in range(columns):
                signs[row * columns + column] = (line[2 * column] > rule.level) - (line[2 * column] < -rule.level)
        for row in range(rows):
            for column in range(columns):
                if not signs[row * columns + column]:
                    continue
                patch[0] = Spot(row, column)
                size = flood(signs, columns, patch, &squared_length)
                for i in range(size if 4 * squared_length > rule.least_length * rule.least_length else 0):
                    for y in range(max(2 * patch[i].y - rule.margin, 0), min(2 * patch[i].y + rule.margin + 1, height)):
                        for x in range(2 * patch[i].x - rule.margin, 2 * patch[i].x + rule.margin + 1):
                            mask[y, wrapped(x, width)] = 0
