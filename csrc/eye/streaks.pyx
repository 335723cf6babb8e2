# Streaks in a strip's texture: connected patches, all far above or all far below their background, that reach far.
#
# They are found by flooding a grid of every second row and column. The columns wrap around.

from libc.stdint cimport int8_t, int16_t, uint8_t
from libc.string cimport memset

from common.scratch cimport Scratch
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS


cdef enum:
    SPOT_ROWS = STRIP_ROWS // 2
    SPOT_COLUMNS = STRIP_COLUMNS // 2


cdef struct Spot:
    int16_t y, x  # x goes on past the seam, so that a patch's extent is a difference


cdef Py_ssize_t flood(int8_t* signs, Spot* patch, int* squared_length) noexcept nogil:
    """Gather and clear the patch of patch[0], and return its size. A row of zeros lies above and below `signs`."""
    cdef Spot here = patch[0]
    cdef Spot low = here  # the corners of the bounding box
    cdef Spot high = here
    cdef int8_t sign = signs[here.y * SPOT_COLUMNS + here.x]
    cdef Py_ssize_t size = 1
    cdef Py_ssize_t done = 0
    cdef int8_t* neighbour
    cdef bint joins
    cdef int right, down
    signs[here.y * SPOT_COLUMNS + here.x] = 0
    while done < size:
        here = patch[done]
        done += 1
        low = Spot(min(low.y, here.y), min(low.x, here.x))
        high = Spot(max(high.y, here.y), max(high.x, here.x))
        for right in range(-1, 2):
            for down in range(-1, 2):  # without a branch, which the CPU could not predict
                neighbour = signs + (here.y + down) * SPOT_COLUMNS + ((here.x + right) & (SPOT_COLUMNS - 1))
                joins = neighbour[0] == sign
                neighbour[0] -= sign * joins
                patch[size] = Spot(here.y + down, here.x + right)
                size += joins
    cdef int height = high.y - low.y + 1
    cdef int width = high.x - low.x + 1
    squared_length[0] = height * height + width * width
    return size


cdef void clear_square(uint8_t* mask, int centre_y, int centre_x, int radius) noexcept nogil:
    cdef int y, x
    for y in range(max(centre_y - radius, 0), min(centre_y + radius + 1, <int>STRIP_ROWS)):
        for x in range(centre_x - radius, centre_x + radius + 1):
            mask[y * STRIP_COLUMNS + (x & (STRIP_COLUMNS - 1))] = 0


cdef int mask_streaks(const float* texture, StreakRule rule, Scratch scratch, uint8_t* mask) except -1 nogil:
    """Clear the mask on the streaks and within the margin around them."""
    cdef void* mark = scratch.mark()
    cdef int8_t* signs = <int8_t*>scratch.take((SPOT_ROWS + 2) * SPOT_COLUMNS) + SPOT_COLUMNS
    cdef Spot* patch = <Spot*>scratch.take((SPOT_ROWS * SPOT_COLUMNS + 1) * sizeof(Spot))
    cdef const float* line
    cdef int row, column, squared_length
    cdef Py_ssize_t size, i
    memset(signs - SPOT_COLUMNS, 0, (SPOT_ROWS + 2) * SPOT_COLUMNS)
    for row in range(max((rule.first_row + 1) // 2, 0), min(rule.last_row // 2 + 1, <int>SPOT_ROWS)):
        line = texture + 2 * row * STRIP_COLUMNS
        for column in range(SPOT_COLUMNS):  # +1 far above the background, −1 far below it
            signs[row * SPOT_COLUMNS + column] = (line[2 * column] > rule.level) - (line[2 * column] < -rule.level)
    for row in range(SPOT_ROWS):
        for column in range(SPOT_COLUMNS):
            if not signs[row * SPOT_COLUMNS + column]:
                continue
            patch[0] = Spot(row, column)
            size = flood(signs, patch, &squared_length)
            if 4 * squared_length > rule.least_length * rule.least_length:  # a step of the grid is two pixels
                for i in range(size):
                    clear_square(mask, 2 * patch[i].y, 2 * patch[i].x, rule.margin)
    scratch.free_since(mark)
    return 0
