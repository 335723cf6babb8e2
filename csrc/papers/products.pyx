# Products of matrices for Ma's matcher. BLAS would start threads of its own, past the user's limit.

from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t

from common.arithmetic cimport ceil_div
from common.scratch cimport Scratch
from common.separable cimport weigh_lines


cdef enum:
    PRODUCT_ROWS = 32  # of the right matrix at a time, so that they stay in cache for every row of the left


def float_product(const float[:, ::1] left, const float[:, ::1] right, float[:, ::1] out):
    """out += left @ right."""
    cdef Py_ssize_t width = right.shape[1]
    cdef Py_ssize_t block, first, count, i, k
    cdef const float* rows[PRODUCT_ROWS]
    cdef Scratch scratch = Scratch()
    cdef float* part = scratch.floats(width)
    with nogil:
        for block in range(ceil_div(right.shape[0], PRODUCT_ROWS)):
            first = block * PRODUCT_ROWS
            count = min(<Py_ssize_t>PRODUCT_ROWS, right.shape[0] - first)
            for k in range(count):
                rows[k] = &right[first + k, 0]
            for i in range(left.shape[0]):
                weigh_lines(rows, &left[i, first], count, width, part)
                for k in range(width):
                    out[i, k] += part[k]


def best_dot_products(const int16_t[:, ::1] probes, const int16_t[:, :, ::1] records, int32_t[:, ::1] best,
                      int64_t[:, ::1] which):
    """For each probe and record, the largest dot product with the record's vectors, and the first that reaches it."""
    cdef Py_ssize_t size = probes.shape[1]
    cdef Py_ssize_t row, p, v, i
    cdef const int16_t* probe
    cdef const int16_t* vector
    cdef uint32_t total  # unsigned, so that a record that is no unit vector wraps around and nothing worse
    cdef int32_t largest, best_vector
    with nogil:
        for row in range(records.shape[0]):
            for p in range(probes.shape[0]):
                probe = &probes[p, 0]
                largest = -2147483647
                best_vector = 0
                for v in range(records.shape[1]):
                    vector = &records[row, v, 0]
                    total = 0
                    for i in range(size):
                        total += <uint32_t>(<int32_t>probe[i] * vector[i])
                    best_vector = v if <int32_t>total > largest else best_vector
                    largest = max(largest, <int32_t>total)
                best[p, row] = largest
                which[p, row] = best_vector
