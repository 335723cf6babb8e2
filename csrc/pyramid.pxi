# The image pyramid, and the search in it for dark discs.
# Needs simd.pxi, support.pxi.

def halve(const uint8_t[:, ::1] image, uint8_t[:, ::1] out):
    """The rounded mean of each 2×2 block."""
    cdef Py_ssize_t y, x, width = out.shape[1]
    cdef const uint8_t* a
    cdef const uint8_t* b
    cdef uint8_t* row
    with nogil:
        for y in range(out.shape[0]):
            a, b, row = &image[2 * y, 0], &image[2 * y + 1, 0], &out[y, 0]
            for x in range(width):
                row[x] = <uint16_t>(a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >> 2


cdef inline uint8_t extreme(uint8_t a, uint8_t b, uint8_t c, bint greatest) noexcept nogil:
    return max(a, b, c) if greatest else min(a, b, c)


cdef inline void extreme_3x3(const uint8_t* image, Py_ssize_t height, Py_ssize_t width, bint greatest, uint8_t* line,
                             uint8_t* out) noexcept nogil:
    cdef Py_ssize_t y, x
    cdef const uint8_t* above
    cdef const uint8_t* below
    for y in range(height):
        above, below = image + max(y - 1, 0) * width, image + min(y + 1, height - 1) * width
        for x in range(width):
            line[x + 1] = extreme(above[x], image[y * width + x], below[x], greatest)
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            out[y * width + x] = extreme(line[x], line[x + 1], line[x + 2], greatest)


def despeckle(const uint8_t[:, ::1] image, uint8_t[:, ::1] out):
    """A 3×3 opening, which removes thin bright things."""
    cdef Py_ssize_t height = image.shape[0], width = image.shape[1]
    cdef Scratch scratch = Scratch()
    cdef uint8_t* halfway = <uint8_t*>scratch.take(height * width + width + 2)
    with nogil:
        extreme_3x3(&image[0, 0], height, width, False, halfway + height * width, halfway)
        extreme_3x3(halfway, height, width, True, halfway + height * width, &out[0, 0])


cdef enum:
    DIRECTIONS = 16
    DISC_MARGIN = 10  # the farthest that a probe lies from a disc's centre
    DISC_CELL = 8  # each cell of this side gives one candidate


def dark_discs(const uint8_t[:, ::1] image, const uint8_t[::1] tone, const int32_t[:, :, :, ::1] probes, int cap,
               int32_t[:, ::1] out):
    """The best disc of each cell, as (score, x, y, size).

    probes[size, direction] holds the (x, y) offsets of a point inside the rim and of one outside it. A disc scores the
    sum over directions of how much brighter the outer point is, from 0 to `cap`, after the mapping `tone`.
    Sixteen caps must fit a byte.
    """
    cdef Py_ssize_t height = image.shape[0], width = image.shape[1], y, x, k, size, band, part
    cdef Py_ssize_t pitch = round_up(width, VBYTES) + 2 * DISC_MARGIN, cells = round_up(width, DISC_CELL) // DISC_CELL
    cdef Scratch scratch = Scratch()
    cdef uint8_t* padded = <uint8_t*>scratch.take((height + 2 * DISC_MARGIN) * pitch)
    cdef uint8_t* tops = <uint8_t*>scratch.take(2 * pitch)  # the best score in each column of a band of cells
    cdef uint8_t* places = tops + pitch  # and its size and row
    cdef uint8_t scores[VBYTES]
    cdef const uint8_t* source
    cdef const uint8_t* shade = &tone[0]
    cdef uint8_t* row
    cdef Py_ssize_t inner[DIRECTIONS]
    cdef Py_ssize_t outer[DIRECTIONS]
    cdef vu64 total, caps = all_u64(<uint64_t>cap * 0x0101010101010101ULL)
    cdef int32_t* best
    cdef uint8_t here
    with nogil:
        for y in range(height + 2 * DISC_MARGIN):
            source, row = &image[min(max(y - DISC_MARGIN, 0), height - 1), 0], padded + y * pitch
            for x in range(width):
                row[DISC_MARGIN + x] = shade[source[x]]
            memset(row, row[DISC_MARGIN], DISC_MARGIN)
            memset(row + DISC_MARGIN + width, row[DISC_MARGIN + width - 1], pitch - DISC_MARGIN - width)
        for band in range(round_up(height, DISC_CELL) // DISC_CELL):
            memset(tops, 0, 2 * pitch)
            for size in range(probes.shape[0]):
                for k in range(DIRECTIONS):
                    inner[k] = probes[size, k, 0, 1] * pitch + probes[size, k, 0, 0]
                    outer[k] = probes[size, k, 1, 1] * pitch + probes[size, k, 1, 0]
                for y in range(band * DISC_CELL, min((band + 1) * DISC_CELL, height)):
                    here = size * DISC_CELL + y % DISC_CELL
                    for part in range(round_up(width, VBYTES) // VBYTES):
                        row = padded + (y + DISC_MARGIN) * pitch + DISC_MARGIN + part * VBYTES
                        total = all_u64(0)
                        for k in range(DIRECTIONS):
                            total += min_u8(excess_u8(load_bits(row + outer[k]), load_bits(row + inner[k])), caps)
                        store_bits(scores, total)
                        for x in range(VBYTES):
                            k = part * VBYTES + x
                            places[k] = here if scores[x] > tops[k] else places[k]
                        store_bits(tops + part * VBYTES, max_u8(load_bits(tops + part * VBYTES), total))
            for x in range(width):
                best = &out[band * cells + x // DISC_CELL, 0]
                if tops[x] > best[0]:
                    best[0], best[1] = tops[x], x
                    best[2], best[3] = band * DISC_CELL + places[x] % DISC_CELL, places[x] // DISC_CELL
