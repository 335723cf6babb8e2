# The fastiris code of a strip: the signs of separable filters on a grid of 16 radii and 128 angles.
#
# A line is filtered along the radius at full width, and then along the angle at every fourth column. A record holds
# code[angle, filter] and then mask[angle, filter], each a little-endian word with a bit for each radius.

from libc.stdint cimport int32_t, uint8_t

from common.scratch cimport Scratch
from common.separable cimport weigh_lines


cdef enum:
    CODE_RADII = 16
    CODE_ANGLES = 128
    CODE_STEP = 4
    CODE_WIDTH = CODE_ANGLES * CODE_STEP
    CODE_MARGIN = 8  # in steps; no filter reaches further along the angle
    CODE_PHASE = CODE_ANGLES + 2 * CODE_MARGIN
    MOST_CODE_TAPS = 2 * CODE_MARGIN * CODE_STEP + 1


cdef void filter_down(const float* strip, Py_ssize_t height, Py_ssize_t row, const float* taps, Py_ssize_t count,
                      float* phases) noexcept nogil:
    """One line, wrapped around, as phases[column % step, column // step]. The first and last rows go on for ever."""
    cdef const float* rows[MOST_CODE_TAPS]
    cdef float line[CODE_WIDTH]
    cdef Py_ssize_t k, x
    for k in range(count):
        rows[k] = strip + min(max(row + k - count // 2, 0), height - 1) * CODE_WIDTH
    weigh_lines(rows, taps, count, CODE_WIDTH, line)
    for x in range(CODE_ANGLES):
        for k in range(CODE_STEP):
            phases[k * CODE_PHASE + CODE_MARGIN + x] = line[x * CODE_STEP + k]
    for k in range(CODE_STEP):  # the margins
        for x in range(k * CODE_PHASE, k * CODE_PHASE + CODE_MARGIN):
            phases[x] = phases[x + CODE_ANGLES]
            phases[x + CODE_MARGIN + CODE_ANGLES] = phases[x + CODE_MARGIN]


cdef void filter_across(const float* phases, const float* taps, Py_ssize_t count, float* out) noexcept nogil:
    """Filter the phases of one line along the angle, at every CODE_STEP-th column."""
    cdef const float* shifted[MOST_CODE_TAPS]
    cdef size_t column
    cdef Py_ssize_t k
    for k in range(count):
        column = CODE_MARGIN * CODE_STEP + k - count // 2
        shifted[k] = phases + column % CODE_STEP * CODE_PHASE + column // CODE_STEP
    weigh_lines(shifted, taps, count, CODE_ANGLES, out)


cdef void quantize(const float* responses, const float* cover, float least_cover, float fragile, uint8_t* code,
                   uint8_t* mask, Py_ssize_t pitch) noexcept nogil:
    """One filter's words from its responses[radius, angle]. A bit counts if it is covered, and not near zero."""
    cdef float sizes[CODE_ANGLES]
    cdef int32_t signs[CODE_ANGLES]
    cdef int32_t valid[CODE_ANGLES]
    cdef float total = 0
    cdef float least
    cdef int32_t covered = 0
    cdef int32_t radius
    cdef Py_ssize_t x, i
    for x in range(CODE_ANGLES):
        sizes[x] = 0
        signs[x] = 0
        valid[x] = 0

    # The mean size of the covered responses. Comparisons serve as numbers, so that the loops use vectors.
    for radius in range(CODE_RADII):
        for x in range(CODE_ANGLES):
            i = radius * CODE_ANGLES + x
            sizes[x] += abs(responses[i]) * <int32_t>(cover[i] > least_cover)
            covered += cover[i] > least_cover
    for x in range(CODE_ANGLES):
        total += sizes[x]
    least = fragile * (total / (covered + 1)) + <float>1e-6

    for radius in range(CODE_RADII):
        for x in range(CODE_ANGLES):
            i = radius * CODE_ANGLES + x
            signs[x] |= <int32_t>(responses[i] > 0) << radius
            valid[x] |= <int32_t>((cover[i] > least_cover) & (abs(responses[i]) > least)) << radius
    for x in range(CODE_ANGLES):
        for i in range(2):
            code[x * pitch + i] = signs[x] >> (8 * i)
            mask[x * pitch + i] = valid[x] >> (8 * i)


def iris_code(const float[:, ::1] texture, const uint8_t[:, ::1] mask, Py_ssize_t first_row,
              const float[::1] mask_down, list scales, float least_cover, float fragile, uint8_t[:, :, :, ::1] out):
    """Each scale is (down, across): taps along the radius, and rows of real, imaginary and mask taps along the angle.

    `out` is [code or mask, angle, filter, byte].
    """
    cdef Py_ssize_t height = texture.shape[0]
    cdef Py_ssize_t size = CODE_RADII * CODE_ANGLES
    cdef Py_ssize_t line = CODE_STEP * CODE_PHASE
    cdef Py_ssize_t scale, radius, part, i
    cdef Scratch scratch = Scratch()
    cdef float* visible = scratch.floats(height * CODE_WIDTH)
    cdef float* visible_lines = scratch.floats(CODE_RADII * line)
    cdef float* phases = scratch.floats(line)
    cdef float* planes = scratch.floats(3 * size)  # [real, imaginary or cover, radius, angle]
    cdef const float* cover = planes + 2 * size
    cdef const float* source
    cdef const uint8_t* is_iris = &mask[0, 0]
    cdef const float[::1] down
    cdef const float[:, ::1] across
    for scale in range(len(scales)):
        down, across = scales[scale]
        with nogil:
            if scale == 0:  # all scales share the mask's pass along the radius
                for i in range(height * CODE_WIDTH):
                    visible[i] = is_iris[i] != 0
                for radius in range(CODE_RADII):
                    filter_down(visible, height, first_row + radius * CODE_STEP, &mask_down[0], mask_down.shape[0],
                                visible_lines + radius * line)
            for radius in range(CODE_RADII):
                filter_down(&texture[0, 0], height, first_row + radius * CODE_STEP, &down[0], down.shape[0], phases)
                for part in range(3):
                    source = phases if part < 2 else visible_lines + radius * line
                    filter_across(source, &across[part, 0], across.shape[1],
                                  planes + part * size + radius * CODE_ANGLES)
            for part in range(2):
                quantize(planes + part * size, cover, least_cover, fragile,
                         &out[0, 0, 2 * scale + part, 0], &out[1, 0, 2 * scale + part, 0], 2 * out.shape[2])
