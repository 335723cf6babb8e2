# The product of two small matrices.


cdef enum:
    MATRIX_ROW_BLOCK = 8


cdef void multiply_matrices(const float* left, Py_ssize_t left_pitch, const float* right, Py_ssize_t rows,
                            Py_ssize_t inner, Py_ssize_t columns, float* out) noexcept nogil
