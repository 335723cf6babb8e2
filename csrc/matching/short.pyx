# The cheapest test of a search: 512 bits of each row, which fill one cache line, against the variants of a probe.
#
# Only the probe's mask counts: a row's hidden bits are noise, which costs no more mates than its mask would save.
# So the differing bits in four positions depend on the row's four bits alone, and the probe brings a table of the 16
# cases. With the bytes of VBYTES rows transposed, one look-up serves them all. Variants go in sevens.

from libc.stdint cimport int16_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport ceil_div
from common.simd cimport VBYTES, all_u64, look_up, prefetch, store_bits, vu64
from matching.slices cimport transpose_bytes


cdef enum:
    SHORT_BYTES = 64
    PIECES = SHORT_BYTES // 16  # of a row, whose counts each fit a byte
    BLOCK_BYTES = VBYTES * SHORT_BYTES  # of the rows that are transposed together


cdef inline void count_seven(const vu64* columns, const uint8_t* tables, uint8_t* out) noexcept nogil:
    """out[variant, row] = the differing bits in 16 columns, which are at most 128."""
    cdef vu64 sums[7]
    cdef vu64 nibble = all_u64(0x0f0f0f0f0f0f0f0fULL)
    cdef vu64 low, high
    cdef int column, v
    for v in range(7):
        sums[v] = all_u64(0)
    for column in range(16):
        low = columns[column] & nibble
        high = (columns[column] >> 4) & nibble
        for v in range(7):
            sums[v] += look_up(tables, low) + look_up(tables + 16, high)
            tables += 32
    for v in range(7):
        store_bits(out + v * VBYTES, sums[v])


cdef inline uint64_t nibble_counts(uint64_t nibbles) noexcept nogil:
    """The set bits of each byte, which is below 16."""
    nibbles -= (nibbles >> 1) & 0x0505050505050505ULL
    return (nibbles & 0x0303030303030303ULL) + ((nibbles >> 2) & 0x0303030303030303ULL)


cdef inline void fill_table(uint64_t code, uint64_t mask, uint8_t* table) noexcept nogil:
    """table[case] = the valid bits in which `case`, from 0 to 15, differs from four bits of a code."""
    cdef uint64_t every_byte = 0x0101010101010101ULL
    cdef uint64_t first_cases = 0x0706050403020100ULL  # the other eight have bit 3 set as well
    cdef uint64_t halves[2]
    halves[0] = nibble_counts((first_cases ^ (code * every_byte)) & (mask * every_byte))
    halves[1] = nibble_counts((first_cases ^ ((code ^ 8) * every_byte)) & (mask * every_byte))
    memcpy(table, halves, 16)


def short_tables(const uint8_t[:, ::1] variants, uint8_t[:, ::1] tables, int16_t[::1] valid):
    """The arguments of short_scores, for variants of a code and its mask. They repeat to fill the last seven."""
    cdef uint64_t code, mask
    cdef const uint8_t* variant
    cdef Py_ssize_t v, byte, high
    with nogil:
        for v in range(valid.shape[0]):
            variant = &variants[v % variants.shape[0], 0]
            valid[v] = 0
            for byte in range(SHORT_BYTES):
                for high in range(2):
                    code = (variant[byte] >> (4 * high)) & 15
                    mask = (variant[SHORT_BYTES + byte] >> (4 * high)) & 15
                    fill_table(code, mask, &tables[v // 7, ((7 * byte + v % 7) * 2 + high) * 16])
                    valid[v] += nibble_counts(mask)


def short_scores(const uint8_t[:, ::1] tables, const int16_t[::1] valid, const uint8_t[:, ::1] rows, float[::1] out):
    """out[row] = ½ − the best variant's surplus of agreeing over differing bits / 1024.

    `tables` holds 16 bytes for each [seven, byte of a row, variant, low or high four bits].
    """
    cdef vu64 columns[SHORT_BYTES]
    cdef uint8_t padded[BLOCK_BYTES]
    cdef uint8_t counts[PIECES][7 * VBYTES]
    cdef int16_t differing
    cdef int16_t best[VBYTES]
    cdef Py_ssize_t block, first, count, seven, piece, i, v
    cdef const uint8_t* source
    with nogil:
        memset(padded, 0, BLOCK_BYTES)
        for block in range(ceil_div(rows.shape[0], VBYTES)):
            first = block * VBYTES
            count = min(<Py_ssize_t>VBYTES, rows.shape[0] - first)
            source = &rows[first, 0]
            if count < VBYTES:
                memcpy(padded, source, count * SHORT_BYTES)
                source = padded
            for piece in range(PIECES):
                transpose_bytes(source + 16 * piece, SHORT_BYTES, columns + 16 * piece)
            for i in range(VBYTES):
                best[i] = -512
            for seven in range(tables.shape[0]):
                for piece in range(PIECES):
                    for i in range(VBYTES // 4):
                        prefetch(source + 2 * BLOCK_BYTES + (piece * VBYTES // 4 + i) * 64)
                    count_seven(columns + 16 * piece, &tables[seven, piece * 16 * 7 * 32], counts[piece])
                for v in range(7):
                    for i in range(VBYTES):
                        differing = 0
                        for piece in range(PIECES):
                            differing += counts[piece][v * VBYTES + i]
                        best[i] = max(best[i], <int16_t>(valid[7 * seven + v] - 2 * differing))
            for i in range(count):
                out[first + i] = <float>0.5 - best[i] / <float>1024
