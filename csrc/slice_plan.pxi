# Which slices a probe adds up. Where its bit is a valid 1 it adds the rows' valid 0s to D, and the other way round;
# where it is masked it adds the rows' masks to a count that is taken from their whole mask to give V.
#
# Neighbouring rotations want many of the same slices. So variants go in couples, and each of a couple's two counts is
# split into three sums: of the slices that only the first wants, only the second, and both. The whole mask comes last.
#
# Needs simd.pxi, support.pxi, slices.pxi (CHUNK_BITS, CHUNK_BYTES, NOTHING).

cdef enum:
    CHUNK_WORDS = CHUNK_BITS // 64
    STRIDE = VBYTES // 8  # a plan holds offsets in 8-byte words, which an address can scale for free


cdef inline Py_ssize_t rank_of(Py_ssize_t variant, Py_ssize_t variants) noexcept nogil:
    """A variant's place by its angle, if they come as 0, −1, 1, −2, 2, ... Any other order only shares less."""
    return variants // 2 + (-(variant + 1) // 2 if variant % 2 else variant // 2)


cdef inline Py_ssize_t sums_of(Py_ssize_t variants) noexcept nogil:
    return (variants + 1) // 2 * 6 + 1


cdef void mark_wanted(const uint8_t* code, const uint8_t* mask, uint64_t* wanted) noexcept nogil:
    """A bit for each slice of a chunk."""
    cdef uint64_t c, m
    cdef int word
    for word in range(CHUNK_WORDS):
        memcpy(&c, code + 8 * word, 8)
        memcpy(&m, mask + 8 * word, 8)
        wanted[word], wanted[CHUNK_WORDS + word], wanted[2 * CHUNK_WORDS + word] = c & m, ~c & m, ~m


cdef uint16_t* plan_list(uint16_t* plan, const uint64_t* a, const uint64_t* b, bint of_masks, int sum) noexcept nogil:
    """Write one chunk of one of the three sums: the number of groups of eight slices, then the groups."""
    cdef uint16_t* end = plan + 1
    cdef uint64_t bits
    cdef int word
    for word in range(2 * CHUNK_WORDS * of_masks, (2 + of_masks) * CHUNK_WORDS):
        bits = (~a[word] if sum == 1 else a[word]) & (~b[word] if sum == 0 else b[word])
        while bits:
            end[0] = (64 * word + lowest_bit(bits)) * STRIDE
            end += 1
            bits &= bits - 1
    while (end - plan - 1) % 8:
        end[0] = NOTHING * STRIDE
        end += 1
    plan[0] = (end - plan - 1) // 8
    return end


@cython.final
cdef class SlicedPlan:
    """For each chunk, a list for each sum."""
    cdef Scratch scratch
    cdef uint16_t* lists
    cdef Py_ssize_t variants, size

    def __init__(self, const uint8_t[:, ::1] variants):
        cdef Py_ssize_t size = variants.shape[1] // 2, n = variants.shape[0], chunk, variant, couple, i
        cdef Py_ssize_t words = 3 * CHUNK_WORDS
        cdef const uint8_t* code
        cdef const uint64_t* first
        self.scratch, self.variants, self.size = Scratch(), n, size
        self.lists = <uint16_t*>self.scratch.take(2 * size // CHUNK_BYTES * ((n + 1) * CHUNK_BITS + 8 * sums_of(n)))
        cdef uint64_t* wanted = <uint64_t*>self.scratch.take((n + 2) * words * 8)
        cdef uint64_t* everything = wanted + (n + 1) * words
        cdef uint16_t* end = self.lists
        with nogil:
            memset(wanted + n * words, 0, words * 8)  # the partner of a variant that is left over
            memset(everything, 255, words * 8)
            for chunk in range(size // CHUNK_BYTES):
                for variant in range(n):
                    code = &variants[variant, chunk * CHUNK_BYTES]
                    mark_wanted(code, code + size, wanted + rank_of(variant, n) * words)
                for couple in range((n + 1) // 2):
                    first = wanted + 2 * couple * words
                    for i in range(6):
                        end = plan_list(end, first, first + words, i // 3, i % 3)
                end = plan_list(end, everything, everything, True, 2)
