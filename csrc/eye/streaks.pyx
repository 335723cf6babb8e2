# Streaks in a strip's texture: connected patches, all far above or all far below their background, that reach far.
#
# They are found by flooding a grid of every second row and column. The columns wrap around.

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from common.arithmetic cimport wrapped
from common.scratch cimport Scratch


cdef struct StreakRule:
    float level  # in the texture's units
    int least_length, margin, first_row, last_row  # in pixels of the strip


cdef struct Spot:
    int16_t y, x  # x goes on past the seam, so that a patch's extent is a difference


cdef Py_ssize_t flood(int16_t* signs, int columns, Spot* patch, int* squared_length) noexcept nogil:
    """Gather and clear the patch of patch[0], and return its size. A row of zeros lies above and below `signs`."""
    cdef Spot here = patch[0]
    cdef Spot low = here  # the corners of the bounding box
    cdef Spot high = here
    cdef int16_t sign = signs[here.y * columns + here.x]
    cdef Py_ssize_t size = 1
    cdef Py_ssize_t done = 0
    cdef Py_ssize_t at
    cdef int y, x
    signs[here.y * columns + here.x] = 0
    while done < size:
        here = patch[done]
        done += 1
        low = Spot(min(low.y, here.y), min(low.x, here.x))
        high = Spot(max(high.y, here.y), max(high.x, here.x))
        for x in range(here.x - 1, here.x + 2):
            for y in range(here.y - 1, here.y + 2):
                at = y * columns + wrapped(x, columns)
                if signs[at] == sign:
                    signs[at] = 0
                    patch[size] = Spot(y, x)
                    size += 1
    cdef int height = high.y - low.y + 1
    cdef int width = high.x - low.x + 1
    squared_length[0] = height * height + width * width
    return size


cdef inline void clear_square(uint8_t* mask, int height, int width, int centre_y, int centre_x,
                              int radius) noexcept nogil:
    cdef int y, x
    for y in range(max(centre_y - radius, 0), min(centre_y + radius + 1, height)):
        for x in range(centre_x - radius, centre_x + radius + 1):
            mask[y * width + wrapped(x, width)] = 0


def mask_streaks(const float[:, ::1] texture, StreakRule rule, uint8_t[:, ::1] mask):
    """Clear the mask on the streaks and within the margin around them."""
    cdef int height = texture.shape[0]
    cdef int width = texture.shape[1]
    cdef int rows = height // 2
    cdef int columns = width // 2
    cdef int row, column, squared_length
    cdef Py_ssize_t size, i
    cdef Scratch scratch = Scratch()
    cdef int16_t* signs = <int16_t*>scratch.take((rows + 2) * columns * sizeof(int16_t)) + columns
    cdef Spot* patch = <Spot*>scratch.take(rows * columns * sizeof(Spot))
    cdef const float* line
    with nogil:
        memset(signs - columns, 0, (rows + 2) * columns * sizeof(int16_t))
        for row in range((rule.first_row + 1) // 2, min(rule.last_row // 2 + 1, rows)):
            line = &texture[2 * row, 0]
            for column in range(columns):  # +1 far above the background, −1 far below it
                signs[row * columns + column] = (line[2 * column] > rule.level) - (line[2 * column] < -rule.level)
        for row in range(rows):
            for column in range(columns):
                if not signs[row * columns + column]:
                    continue
                patch[0] = Spot(row, column)
                size = flood(signs, columns, patch, &squared_length)
                if 4 * squared_length > rule.least_length * rule.least_length:  # a step of the grid is two pixels
                    for i in range(size):
                        clear_square(&mask[0, 0], height, width, 2 * patch[i].y, 2 * patch[i].x, rule.margin)
