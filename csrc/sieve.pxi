# The sieve: a sample of each row's bits.
#
# Needs simd.pxi.

def sample_rows(const uint8_t[:, :] rows, const uint64_t[:, ::1] masks, uint8_t[:, ::1] out):
    """Fold each eight words of a row's code, and of its mask, into one word of each part."""
    cdef Py_ssize_t parts = masks.shape[0], lines = masks.shape[1] // 8, i, half, part, line, j
    cdef const uint8_t* source
    cdef uint64_t word, folded
    with nogil:
        for i in range(rows.shape[0]):
            for half in range(2):
                source = &rows[i, 0] + 64 * lines * half
                for part in range(parts):
                    for line in range(lines):
                        folded = 0
                        for j in range(8):
                            memcpy(&word, source + 64 * line + 8 * j, 8)
                            folded |= word & masks[part, 8 * line + j]
                        memcpy(&out[i, 8 * ((half * parts + part) * lines + line)], &folded, 8)
