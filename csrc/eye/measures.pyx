# Quick measures of a strip and of a frame. Each takes less time than handing over the GIL would, so they keep it.
#
# `rows` is a Python range of a strip's rows.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from common.arithmetic cimport dot
from common.arrays cimport Arrays, extent, require
from common.scratch cimport Scratch
from common.simd cimport VBYTES, all_u64, load_bits, sum_bytes, sum_u64, vu64
from eye.strip cimport STRIP_COLUMNS, STRIP_ROWS, STRIP_SIZE


cdef Py_ssize_t count_visible(const uint8_t* mask) noexcept nogil:
    cdef vu64 total = all_u64(0)
    cdef Py_ssize_t i
    for i in range(STRIP_SIZE // VBYTES):
        total += sum_bytes(load_bits(mask + i * VBYTES))
    return sum_u64(total)


cdef Py_ssize_t row_start(Py_ssize_t y) except -1:
    require(0 <= y < STRIP_ROWS, "rows that lie in the strip")
    return y * STRIP_COLUMNS


def visible_share(mask):
    cdef Arrays arrays = Arrays()
    return count_visible(arrays.octets(mask, STRIP_SIZE)) / <double>STRIP_SIZE


def mean_brightness(pixels, mask, rows):
    """Of the pixels that show in these rows, or 0 of none."""
    cdef Arrays arrays = Arrays()
    cdef const uint8_t* grey = arrays.octets(pixels, STRIP_SIZE)
    cdef const uint8_t* valid = arrays.octets(mask, STRIP_SIZE)
    cdef int32_t total = 0
    cdef int32_t count = 0
    cdef Py_ssize_t start, x
    for y in rows:
        start = row_start(y)
        for x in range(STRIP_COLUMNS):
            total += grey[start + x] * valid[start + x]
            count += valid[start + x]
    return total / <double>max(count, 1)


def flat_share(pixels, rows, Py_ssize_t apart):
    """In these rows of the eye's lower half, the share of the pairs of pixels so far `apart` that are equal."""
    require(0 < apart < STRIP_COLUMNS // 2, "pixels that lie less than half a turn apart")
    cdef Arrays arrays = Arrays()
    cdef const uint8_t* lower_half = arrays.octets(pixels, STRIP_SIZE) + STRIP_COLUMNS // 2
    cdef Py_ssize_t pairs = STRIP_COLUMNS // 2 - apart
    cdef const uint8_t* line
    cdef int32_t equal = 0
    cdef Py_ssize_t x
    for y in rows:
        line = lower_half + row_start(y)
        for x in range(pairs):
            equal += line[x] == line[x + apart]
    return equal / <double>(len(rows) * pairs)


def texture_products(texture, rows, Py_ssize_t sideways, Py_ssize_t outwards):
    """The dot products of these rows, laid end to end: with themselves, moved sideways, and moved outwards."""
    require(sideways >= 0 and outwards >= 0, "steps forwards")
    cdef Arrays arrays = Arrays()
    cdef Scratch scratch = Scratch()
    cdef const float* values = arrays.floats(texture, STRIP_SIZE)
    cdef float* joined = scratch.floats(len(rows) * STRIP_COLUMNS)
    cdef Py_ssize_t size = 0
    cdef Py_ssize_t y
    cdef float moved_outwards = 0
    for y in rows:
        memcpy(joined + size, values + row_start(y), STRIP_COLUMNS * sizeof(float))
        moved_outwards += dot(joined + size, values + row_start((y + outwards) % STRIP_ROWS), STRIP_COLUMNS)
        size += STRIP_COLUMNS
    sideways = min(sideways, size)
    return dot(joined, joined, size), dot(joined, joined + sideways, size - sideways), moved_outwards


def count_by_sector(mask, rows, out):
    """How many pixels of these rows show, in each of the equal sectors of `out`."""
    cdef Arrays arrays = Arrays()
    cdef const uint8_t* valid = arrays.octets(mask, STRIP_SIZE)
    cdef Py_ssize_t sectors = extent(out, 0)
    cdef float* counts = arrays.floats_to_fill(out, sectors)
    cdef uint8_t by_column[STRIP_COLUMNS]
    cdef Py_ssize_t start, sector, x
    cdef int32_t count
    for x in range(STRIP_COLUMNS):
        by_column[x] = 0
    for y in rows:
        start = row_start(y)
        for x in range(STRIP_COLUMNS):
            by_column[x] += valid[start + x]
    for sector in range(sectors):
        count = 0
        for x in range(sector * STRIP_COLUMNS // sectors, (sector + 1) * STRIP_COLUMNS // sectors):
            count += by_column[x]
        counts[sector] = count


def row_differences(const uint8_t[:, :] pixels):
    """The sums of the squared steps to the row above, and to the row two above."""
    cdef int64_t to_next = 0
    cdef int64_t to_second = 0
    cdef Py_ssize_t y, x
    cdef int32_t step
    for y in range(2, pixels.shape[0]):
        for x in range(pixels.shape[1]):
            step = pixels[y, x] - pixels[y - 1, x]
            to_next += step * step
            step = pixels[y, x] - pixels[y - 2, x]
            to_second += step * step
    return to_next, to_second
