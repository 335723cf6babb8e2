# The product of two small matrices. BLAS would start threads of its own, past the user's limit.

from common.simd cimport FLOATS, all_f32, load_f32, store_f32, vf32


cdef void multiply_matrices(const float* left, Py_ssize_t left_pitch, const float* right, Py_ssize_t rows,
                            Py_ssize_t inner, Py_ssize_t columns, float* out) noexcept nogil:
    """out = left @ right, where `rows` is a multiple of MATRIX_ROW_BLOCK, and `columns` of FLOATS."""
    cdef vf32 total[MATRIX_ROW_BLOCK]
    cdef vf32 factors
    cdef Py_ssize_t block, vector, k, i
    for block in range(rows // MATRIX_ROW_BLOCK):
        for vector in range(columns // FLOATS):
            for i in range(MATRIX_ROW_BLOCK):
                total[i] = all_f32(0)
            for k in range(inner):
                factors = load_f32(right + k * columns + vector * FLOATS)
                for i in range(MATRIX_ROW_BLOCK):
                    total[i] += all_f32(left[i * left_pitch + k]) * factors
            for i in range(MATRIX_ROW_BLOCK):
                store_f32(out + i * columns + vector * FLOATS, total[i])
        left += MATRIX_ROW_BLOCK * left_pitch
        out += MATRIX_ROW_BLOCK * columns
