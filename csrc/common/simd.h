/* The vector primitives: the only file that knows an instruction set.
 *
 * setup.py defines one TIER_* macro for each build. Arithmetic and logic come from the GCC/Clang vector extensions;
 * intrinsics appear only where those cannot say what is meant. A "lane" below is one 16-byte part of a vector.
 */
#pragma once
#include <stdint.h>
#include <string.h>

static inline const char *cpu_tiers(void) {
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
    if (!(HAS("sse4.2") && HAS("popcnt"))) return "portable";
    if (!(HAS("avx2") && HAS("fma") && HAS("bmi"))) return "portable popcnt";
    if (!(HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512vpopcntdq") &&
          HAS("avx512vnni")))
        return "portable popcnt avx2";
    return "portable popcnt avx2 avx512";
#elif defined(__aarch64__)
    return "portable neon";
#else
    return "portable";
#endif
}

/* A universal macOS module holds each tier for both architectures. On the wrong one it is portable, and never chosen. */
#ifndef __x86_64__
#undef TIER_POPCNT
#undef TIER_AVX2
#undef TIER_AVX512
#endif
#ifndef __aarch64__
#undef TIER_NEON
#endif

#if defined(TIER_AVX512)
#include <immintrin.h>
#define VBYTES 64
#define X86(name) _mm512_##name
typedef __m512i native;
#elif defined(TIER_AVX2)
#include <immintrin.h>
#define VBYTES 32
#define X86(name) _mm256_##name
typedef __m256i native;
#elif defined(TIER_POPCNT)
#include <immintrin.h>
#define VBYTES 16
#define X86(name) _mm_##name
typedef __m128i native;
#elif defined(TIER_NEON)
#include <arm_neon.h>
#define VBYTES 16
#else
#define VBYTES 16
#endif

#if defined(TIER_AVX512) || defined(TIER_NEON)
enum { REGISTERS = 32, FAST_POPCOUNT = 1 };
#else
enum { REGISTERS = 16, FAST_POPCOUNT = 0 };
#endif
#ifdef X86 /* NEON multiplies no more 16-bit pairs in an instruction than floats */
enum { FAST_DOT16 = 1 };
#else
enum { FAST_DOT16 = 0 };
#endif
/* What a vector of VBYTES bytes holds. */
enum { FLOATS = VBYTES / 4, WORDS = VBYTES / 8, LANES = VBYTES / 16, VBITS = VBYTES * 8 };

typedef float vf32 __attribute__((vector_size(VBYTES), may_alias));
typedef double vf64 __attribute__((vector_size(VBYTES), may_alias));
typedef int32_t vi32 __attribute__((vector_size(VBYTES), may_alias));
typedef int16_t vi16 __attribute__((vector_size(VBYTES), may_alias));
typedef uint64_t vu64 __attribute__((vector_size(VBYTES), may_alias));
typedef uint32_t vu32 __attribute__((vector_size(VBYTES), may_alias));
typedef uint8_t vu8 __attribute__((vector_size(VBYTES), may_alias));

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) for (int i = 0; i < (n); i++)

/* Keeps a value in a register as it stands, so that the compiler does not regroup a sum and run out of registers. */
#ifdef X86
#define PIN(v) __asm__("" : "+v"(v))
#else
#define PIN(v)
#endif
INLINE vu64 pinned(vu64 v) { PIN(v); return v; }

/* An index as a whole register. GCC would otherwise compute in the 16 bits that it came from, and widen it again. */
INLINE size_t widened(size_t index) { __asm__("" : "+r"(index)); return index; }

/* GCC moves no instruction past this. On ARM, it would otherwise start so many steps at once that registers run out. */
INLINE void keep_order(void) { __asm__ volatile(""); }

/* Loads and stores need no alignment. */
INLINE vf32 load_f32(const void *p) { vf32 v; memcpy(&v, p, VBYTES); return v; }
INLINE vf64 load_f64(const void *p) { vf64 v; memcpy(&v, p, VBYTES); return v; }
INLINE vi16 load_i16(const void *p) { vi16 v; memcpy(&v, p, VBYTES); return v; }
INLINE vu64 load_bits(const void *p) { vu64 v; memcpy(&v, p, VBYTES); return v; }
INLINE void store_f32(void *p, vf32 v) { memcpy(p, &v, VBYTES); }
INLINE void store_bits(void *p, vu64 v) { memcpy(p, &v, VBYTES); }

/* Into the first-level cache. Zen 5 stops where it is told to, and every scan is slower with a request for the second. */
INLINE void prefetch(const void *p) { __builtin_prefetch(p, 0, 3); }

/* The same value in every element. */
INLINE vf32 all_f32(float x) { return x - (vf32){0}; }
INLINE vf64 all_f64(double x) { return x - (vf64){0}; }
INLINE vi16 all_i16_pairs(int32_t two) { return (vi16)(two + (vi32){0}); }
INLINE vi32 all_i32(int32_t x) { return x + (vi32){0}; }
INLINE vu64 all_u64(uint64_t x) { return x + (vu64){0}; }

INLINE vi16 as_i16(vi32 v) { return (vi16)v; }

/* A comparison sets all bits of the elements where it holds, and a selection takes those from a. */
INLINE vi32 greater_f32(vf32 a, vf32 b) { return a > b; }
INLINE vi32 greater_i32(vi32 a, vi32 b) { return a > b; }
INLINE vi32 select_i32(vi32 where, vi32 a, vi32 b) { return (where & a) | (~where & b); }
INLINE vf32 select_f32(vi32 where, vf32 a, vf32 b) { return (vf32)select_i32(where, (vi32)a, (vi32)b); }

INLINE uint64_t sum_u64(vu64 v) {
    uint64_t sum = 0;
    EACH(i, WORDS) sum += v[i];
    return sum;
}

/* The sums of neighbouring words: those of a, then those of b. */
INLINE vu64 add_neighbours(vu64 a, vu64 b) {
#if defined(TIER_AVX512)
    vu64 even = {0, 2, 4, 6, 8, 10, 12, 14};
    return (vu64)_mm512_permutex2var_epi64((native)a, (native)even, (native)b) +
           (vu64)_mm512_permutex2var_epi64((native)a, (native)(even + 1), (native)b);
#elif defined(TIER_NEON)
    return (vu64)vpaddq_u64((uint64x2_t)a, (uint64x2_t)b);
#else
    vu64 sums;
    EACH(i, WORDS / 2) {
        sums[i] = a[2 * i] + a[2 * i + 1];
        sums[WORDS / 2 + i] = b[2 * i] + b[2 * i + 1];
    }
    return sums;
#endif
}

/* For WORDS vectors: word i is the sum of the words of v[i]. */
INLINE vu64 sum_each(const vu64 *v) {
    vu64 tree[2 * WORDS]; /* node i joins the nodes 2 i and 2 i + 1 */
    EACH(i, WORDS) tree[WORDS + i] = v[i];
    for (int i = WORDS - 1; i > 0; i--) tree[i] = add_neighbours(tree[2 * i], tree[2 * i + 1]);
    return tree[1];
}

INLINE vi32 max_i32(vi32 a, vi32 b) {
#if defined(X86)
    return (vi32)X86(max_epi32)((native)a, (native)b);
#else
    return select_i32(a > b, a, b);
#endif
}

/* a · b / 2¹⁵, rounded. */
INLINE vi16 product_q15(vi16 a, vi16 b) {
#if defined(X86)
    return (vi16)X86(mulhrs_epi16)((native)a, (native)b);
#else
    EACH(i, 2 * FLOATS) a[i] = (a[i] * b[i] + 0x4000) >> 15;
    return a;
#endif
}

/* The even or the odd elements of two vectors, as the 16-bit halves of each int32. */
INLINE vi32 pair_up(vi16 low, vi16 high, int odd) {
    return (vi32)(odd ? (vu32)low >> 16 | ((vu32)high & 0xffff0000) : ((vu32)low & 0xffff) | (vu32)high << 16);
}

/* sum + a.low·b.low + a.high·b.high over the 16-bit halves of each int32. */
INLINE vi32 dot16(vi32 sum, vi32 a, vi32 b) {
#if defined(TIER_AVX512)
    sum = (vi32)_mm512_dpwssd_epi32((native)sum, (native)a, (native)b);
#elif defined(X86)
    sum += (vi32)X86(madd_epi16)((native)a, (native)b);
#else
    EACH(i, FLOATS) sum[i] += (int16_t)a[i] * (int16_t)b[i] + (a[i] >> 16) * (b[i] >> 16);
#endif
    PIN(sum);
    return sum;
}

/* Operations on unsigned bytes; `excess` is a − b, or 0 where b is larger. */
#if defined(X86)
#define BYTEWISE(name, x86, neon, plain) \
    INLINE vu64 name(vu64 a, vu64 b) { return (vu64)X86(x86)((native)a, (native)b); }
#elif defined(TIER_NEON)
#define BYTEWISE(name, x86, neon, plain) \
    INLINE vu64 name(vu64 a, vu64 b) { return (vu64)neon((uint8x16_t)a, (uint8x16_t)b); }
#else
#define BYTEWISE(name, x86, neon, plain) \
    INLINE vu64 name(vu64 a, vu64 b) { vu8 x = (vu8)a, y = (vu8)b, less = (vu8)(x < y); return (vu64)(plain); }
#endif
BYTEWISE(min_u8, min_epu8, vminq_u8, (x & less) | (y & ~less))
BYTEWISE(max_u8, max_epu8, vmaxq_u8, (y & less) | (x & ~less))
BYTEWISE(excess_u8, subs_epu8, vqsubq_u8, (x - y) & ~less)

/* The sum of each eight bytes. */
INLINE vu64 sum_bytes(vu64 v) {
#if defined(X86)
    return (vu64)X86(sad_epu8)((native)v, (native)all_u64(0));
#elif defined(TIER_NEON)
    return (vu64)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)v)));
#else
    v = (v & 0x00ff00ff00ff00ffull) + (v >> 8 & 0x00ff00ff00ff00ffull);
    v += v >> 16;
    return (v + (v >> 32)) & 0xffff;
#endif
}

/* The set bits of each byte, or of each word where that is as quick. Up to MOST_PARTIAL_COUNTS of these can be added
 * before word_counts turns them into the set bits of each 64-bit word. */
INLINE vu64 partial_counts(vu64 v) {
#if defined(TIER_AVX512)
    return (vu64)_mm512_popcnt_epi64((native)v);
#elif defined(X86)
    vu64 table;
    vu64 nibble = all_u64(0x0f0f0f0f0f0f0f0full);
    EACH(i, WORDS) table[i] = i % 2 ? 0x0403030203020201ull : 0x0302020102010100ull;
    return (vu64)X86(shuffle_epi8)((native)table, (native)(v & nibble)) +
           (vu64)X86(shuffle_epi8)((native)table, (native)(v >> 4 & nibble));
#elif defined(TIER_NEON)
    return (vu64)vcntq_u8((uint8x16_t)v);
#else
    v -= v >> 1 & 0x5555555555555555ull;
    v = (v & 0x3333333333333333ull) + (v >> 2 & 0x3333333333333333ull);
    return (v + (v >> 4)) & 0x0f0f0f0f0f0f0f0full;
#endif
}
#if defined(TIER_AVX512)
enum { MOST_PARTIAL_COUNTS = INT32_MAX };
INLINE vu64 word_counts(vu64 partial) { return partial; }
#else
enum { MOST_PARTIAL_COUNTS = 255 / 8 };
INLINE vu64 word_counts(vu64 partial) { return sum_bytes(partial); }
#endif
INLINE vu64 popcount(vu64 v) { return word_counts(partial_counts(v)); }

/* The same two steps for 32-bit words. */
#if defined(TIER_AVX512)
INLINE vu64 partial_counts_32(vu64 v) { return (vu64)_mm512_popcnt_epi32((native)v); }
INLINE vi32 word_counts_32(vu64 partial) { return (vi32)partial; }
#else
INLINE vu64 partial_counts_32(vu64 v) { return partial_counts(v); }
INLINE vi32 word_counts_32(vu64 partial) {
#if defined(X86)
    native pairs = X86(maddubs_epi16)((native)partial, (native)all_i32(0x01010101));
    return (vi32)X86(madd_epi16)(pairs, (native)all_i32(0x00010001));
#elif defined(TIER_NEON)
    return (vi32)vpaddlq_u16(vpaddlq_u8((uint8x16_t)partial));
#else
    vu32 pairs = ((vu32)partial & 0x00ff00ff) + ((vu32)partial >> 8 & 0x00ff00ff);
    return (vi32)((pairs & 0xffff) + (pairs >> 16));
#endif
}
#endif

INLINE int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
INLINE int count_set_bits(uint64_t word) { return __builtin_popcountll(word); }

/* Adders on every bit. add_pair adds two bits to *sum and returns the carry; add_pairs adds four and returns both.
 * Without three-input logic a pair is kept as (a, a ^ b), which lets two full adders share gates: 8 instead of 10.
 * NEON takes 6: where a and b differ, it selects the sum's bit as the carry. */
typedef struct { vu64 first, second; } pair;
#if defined(TIER_AVX512)
INLINE pair pair_of(vu64 a, vu64 b) { return (pair){a, b}; }
INLINE vu64 add_pair(vu64 *sum, pair p) {
    PIN(p.first);
    PIN(p.second);
    *sum = (vu64)_mm512_ternarylogic_epi64((native)*sum, (native)p.first, (native)p.second, 0x96);
    /* Where the bits differ, the carry is the new sum's opposite. So each step overwrites a value that is done with. */
    return (vu64)_mm512_ternarylogic_epi64((native)p.first, (native)p.second, (native)*sum, 0xd4);
}
INLINE pair add_pairs(vu64 *sum, pair p, pair q) {
    vu64 first_carry = add_pair(sum, p);
    vu64 second_carry = add_pair(sum, q);
    return (pair){first_carry, second_carry};
}
#elif defined(TIER_NEON)
INLINE pair pair_of(vu64 a, vu64 b) { return (pair){a, a ^ b}; }
INLINE vu64 add_pair(vu64 *sum, pair p) {
    vu64 carry = (vu64)vbslq_u64((uint64x2_t)p.second, (uint64x2_t)*sum, (uint64x2_t)p.first);
    *sum ^= p.second;
    return carry;
}
INLINE pair add_pairs(vu64 *sum, pair p, pair q) {
    vu64 first_carry = add_pair(sum, p);
    vu64 second_carry = add_pair(sum, q);
    return pair_of(first_carry, second_carry);
}
#else
INLINE pair pair_of(vu64 a, vu64 b) {
    PIN(a);
    vu64 odd = a ^ b;
    PIN(odd);
    return (pair){a, odd};
}
INLINE vu64 add_pair(vu64 *sum, pair p) {
    vu64 mixed = p.second | (p.first ^ *sum);
    *sum ^= p.second;
    return mixed ^ *sum;
}
INLINE pair add_pairs(vu64 *sum, pair p, pair q) {
    vu64 mixed = p.second | (p.first ^ *sum);
    vu64 halfway = *sum ^ p.second;
    PIN(halfway);
    pair carries = {mixed ^ halfway, mixed ^ (~q.second & (q.first ^ halfway))};
    *sum = halfway ^ q.second;
    PIN(carries.first);
    PIN(carries.second);
    PIN(*sum);
    return carries;
}
#endif

/* One step of adding two numbers plane by plane. On x86 the carry out waits for the carry in as briefly as it can. */
INLINE vu64 add_bits(vu64 *sum, vu64 bits, vu64 carry) {
#if defined(TIER_AVX512) || defined(TIER_NEON)
    return add_pair(sum, pair_of(bits, carry));
#else
    vu64 both = *sum & bits, odd = *sum ^ bits;
    *sum = odd ^ carry;
    return both | (odd & carry);
#endif
}

/* For each byte of v, which is below 16, that byte of the table. */
INLINE vu64 look_up(const uint8_t *table, vu64 v) {
#if defined(X86)
    __m128i lane = _mm_loadu_si128((const __m128i *)table);
#if defined(TIER_AVX512)
    native lanes = _mm512_broadcast_i32x4(lane);
#elif defined(TIER_AVX2)
    native lanes = _mm256_broadcastsi128_si256(lane);
#else
    native lanes = lane;
#endif
    vu64 found = (vu64)X86(shuffle_epi8)(lanes, (native)v);
    PIN(found);
    return found;
#elif defined(TIER_NEON)
    return (vu64)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)v);
#else
    vu8 found;
    EACH(i, 16) found[i] = table[((vu8)v)[i]];
    return (vu64)found;
#endif
}

/* The bytes of the low or the high half of each lane of a and b, alternating. */
INLINE vu64 zip_bytes(vu64 a, vu64 b, int high) {
#if defined(X86)
    return (vu64)(high ? X86(unpackhi_epi8)((native)a, (native)b) : X86(unpacklo_epi8)((native)a, (native)b));
#elif defined(TIER_NEON)
    return (vu64)(high ? vzip2q_u8((uint8x16_t)a, (uint8x16_t)b) : vzip1q_u8((uint8x16_t)a, (uint8x16_t)b));
#else
    vu8 zipped;
    EACH(i, 16) zipped[i] = ((vu8)(i % 2 ? b : a))[i / 2 + 8 * high];
    return (vu64)zipped;
#endif
}

/* A lane from p, and each further one from `apart` bytes further on. */
INLINE vu64 load_lanes(const uint8_t *p, int apart) {
#define LANE(i) _mm_loadu_si128((const __m128i *)(p + (i) * apart))
#if defined(TIER_AVX512)
    native low = _mm512_inserti32x4(_mm512_castsi128_si512(LANE(0)), LANE(1), 1);
    return (vu64)_mm512_inserti32x4(_mm512_inserti32x4(low, LANE(2), 2), LANE(3), 3);
#elif defined(TIER_AVX2)
    return (vu64)_mm256_set_m128i(LANE(1), LANE(0));
#else
    return load_bits(p);
#endif
}

/* One row of LANES of the four 16×16 quadrants of a 32×32 block, a quadrant in each lane. */
INLINE vu64 load_quadrants(const uint8_t *p) {
#if defined(TIER_AVX512)
    return (vu64)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)p)),
                                    _mm256_loadu_si256((const __m256i *)(p + 512)), 1);
#else
    return load_bits(p);
#endif
}

/* Brings the byte that lies 1, 2, 4 or 8 places further on to the start of each group of twice as many. */
INLINE vu64 bytes_after(vu64 v, int places) {
    if (places < 8) return v >> (8 * places);
#if defined(X86)
    return (vu64)X86(unpackhi_epi64)((native)v, (native)v);
#else
    return (vu64){v[1], v[1]};
#endif
}
