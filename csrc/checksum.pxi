# A checksum that keeps up with memory: Σ word[i] · key[i] mod 2⁶⁴ over 32-bit words, with odd keys. It changes with
# any change to one word, and is the same on every tier. It guards against damage, not against an attacker.
# Needs simd.pxi.

def checksums(const uint8_t[:, ::1] rows, const uint32_t[::1] keys, uint64_t[::1] out):
    cdef Py_ssize_t words = rows.shape[1] // 4, i, j
    cdef const uint8_t* row
    cdef const uint32_t* key = &keys[0]
    cdef uint32_t word
    cdef uint64_t total
    with nogil:
        for i in range(rows.shape[0]):
            row, total = &rows[i, 0], 0
            for j in range(words):
                memcpy(&word, row + 4 * j, 4)
                total += <uint64_t>word * key[j]
            out[i] = total


def gather(const uint8_t[:, ::1] rows, const int64_t[::1] chosen, uint8_t[:, ::1] out):
    """Copy scattered rows. Copying four side by side, and asking for the next four, halves the wait for memory."""
    cdef Py_ssize_t size = rows.shape[1], last = chosen.shape[0] - 1, whole = size // 64 * 64, group, line, j, part, at
    cdef const uint8_t* sources[8]
    cdef uint8_t* targets[4]
    with nogil:
        for group in range((last + 4) // 4):
            for j in range(8):  # the last row stands in for any beyond it
                sources[j] = &rows[chosen[min(4 * group + j, last)], 0]
            for j in range(4):
                targets[j] = &out[min(4 * group + j, last), 0]
            for line in range(size // 64):
                for j in range(4):
                    prefetch(sources[4 + j] + 64 * line)
                    for part in range(64 // VBYTES):
                        at = 64 * line + part * VBYTES
                        store_bits(targets[j] + at, load_bits(sources[j] + at))
            for j in range(4 if whole < size else 0):
                prefetch(sources[4 + j] + whole)
                memcpy(targets[j] + whole, sources[j] + whole, size - whole)
