# Masked Hamming distance between the variants of a probe (its rotations) and rows of a gallery, row by row.
#
# A row or a variant is a code followed by its mask, each a multiple of 64 bytes; a row may go on beyond them. A row
# gets its lowest score, and the first variant that reaches it.

from libc.stdint cimport int32_t, uint8_t

from common.arithmetic cimport ceil_div
from common.simd cimport prefetch
from matching.scoring cimport Scoring


cdef enum:
    ROW_GROUP = 4  # rows that stay in the first-level cache while every variant passes


def hamming_rows(const uint8_t[:, ::1] variants, const uint8_t[:, :] rows, Scoring scoring, double[::1] scores,
                 int32_t[::1] best):
    cdef Py_ssize_t size = variants.shape[1] // 2
    cdef Py_ssize_t n = rows.shape[0]
    cdef Py_ssize_t group, first, last, i, variant, ahead, line
    cdef Py_ssize_t lines = ROW_GROUP * 2 * size // 64 // variants.shape[0] + 1  # to prefetch with each variant
    cdef double score
    with nogil:
        for group in range(ceil_div(n, ROW_GROUP)):
            first = group * ROW_GROUP
            last = min(n, (group + 1) * ROW_GROUP)
            ahead = last * rows.strides[0]
            for i in range(first, last):
                scores[i] = 1
                best[i] = 0
            for variant in range(variants.shape[0]):
                for line in range(lines):
                    prefetch(&rows[0, 0] + ahead)
                    ahead += 64
                for i in range(first, last):
                    score = score_pair(&variants[variant, 0], &rows[i, 0], size, &scoring.rule, NULL)
                    best[i] = variant if score < scores[i] else best[i]
                    scores[i] = min(scores[i], score)
