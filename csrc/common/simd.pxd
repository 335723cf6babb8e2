# simd.h as Cython sees it. The vectors are declared as scalars so that operators pass through to C.

from libc.stdint cimport int32_t, uint8_t, uint64_t

# A `cdef inline` function is always inlined: many take a count or a flag that must be a constant in their loops.
cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

cdef extern from "common/simd.h" nogil:
    enum: VBYTES, VBITS, FLOATS, WORDS, LANES, REGISTERS, FAST_POPCOUNT, FAST_DOT16, MOST_PARTIAL_COUNTS
    ctypedef float vf32
    ctypedef double vf64
    ctypedef int vi32
    ctypedef long long vi16
    ctypedef unsigned long long vu64
    ctypedef struct pair:
        pass

    vu64 pinned(vu64)
    size_t widened(size_t)
    void keep_order()
    vf32 load_f32(const void*)
    vf64 load_f64(const void*)
    vi16 load_i16(const void*)
    vu64 load_bits(const void*)
    vu64 load_lanes(const uint8_t*, int)
    vu64 load_quadrants(const uint8_t*)
    void store_f32(void*, vf32)
    void store_bits(void*, vu64)
    void prefetch(const void*)
    vf32 all_f32(float)
    vf64 all_f64(double)
    vi16 all_i16_pairs(int32_t)
    vi32 all_i32(int32_t)
    vu64 all_u64(uint64_t)
    vi16 as_i16(vi32)
    vi32 greater_f32(vf32, vf32)
    vi32 greater_i32(vi32, vi32)
    vi32 select_i32(vi32, vi32, vi32)
    vf32 select_f32(vi32, vf32, vf32)
    uint64_t sum_u64(vu64)
    vu64 sum_each(const vu64*)
    vi32 max_i32(vi32, vi32)
    vi16 product_q15(vi16, vi16)
    vi32 pair_up(vi16, vi16, int)
    vi32 dot16(vi32, vi32, vi32)
    vu64 min_u8(vu64, vu64)
    vu64 max_u8(vu64, vu64)
    vu64 excess_u8(vu64, vu64)
    vu64 sum_bytes(vu64)
    vu64 partial_counts(vu64)
    vu64 word_counts(vu64)
    vu64 popcount(vu64)
    vu64 partial_counts_32(vu64)
    vi32 word_counts_32(vu64)
    int lowest_bit(uint64_t)
    int count_set_bits(uint64_t)
    vu64 add_bits(vu64*, vu64, vu64)
    pair pair_of(vu64, vu64)
    vu64 add_pair(vu64*, pair)
    pair add_pairs(vu64*, pair, pair)
    vu64 look_up(const uint8_t*, vu64)
    vu64 zip_bytes(vu64, vu64, int)
    vu64 bytes_after(vu64, int)
