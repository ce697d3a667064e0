/* The operations of operations.h for AVX2, if WIDTH is 8, or else for SSE4.1.
 *
 * None uses a gather instruction: on many CPUs it is slower than loading lane by lane. */

#define HALF (WIDTH / 2)

#if WIDTH == 8
typedef __m256i Ints;
typedef __m256 Floats;
typedef __m256d Doubles;
#define BY_LANE(name) _mm256_##name
#define WHOLE(name) _mm256_##name##si256
#define f_from_bits _mm256_castsi256_ps
#define d_from_bits _mm256_castsi256_pd
#else
typedef __m128i Ints;
typedef __m128 Floats;
typedef __m128d Doubles;
#define BY_LANE(name) _mm_##name
#define WHOLE(name) _mm_##name##si128
#define f_from_bits _mm_castsi128_ps
#define d_from_bits _mm_castsi128_pd
#endif

#define i_load(from) WHOLE(loadu_)((const Ints *)(from))
#define i_store(to, a) WHOLE(storeu_)((Ints *)(to), a)
#define f_bits WHOLE(castps_)
#define d_bits WHOLE(castpd_)
#define i_each BY_LANE(set1_epi32)
#define i_add BY_LANE(add_epi32)
#define i_sub BY_LANE(sub_epi32)
#define i_min BY_LANE(min_epi32)
#define i_max BY_LANE(max_epi32)
#define i_and WHOLE(and_)
#define i_or WHOLE(or_)
#define i_xor WHOLE(xor_)
#define i_and_not(a, b) WHOLE(andnot_)(b, a)
#define i_equal BY_LANE(cmpeq_epi32)
#define i_greater BY_LANE(cmpgt_epi32)
#define i_select(mask, a, b) BY_LANE(blendv_epi8)(b, a, mask)
#define i_square_halves(a) BY_LANE(madd_epi16)(a, a)
#define i_mask_bits(a) ((unsigned)BY_LANE(movemask_ps)(f_from_bits(a)))
#define f_each BY_LANE(set1_ps)
#define f_from_ints BY_LANE(cvtepi32_ps)
#define f_add BY_LANE(add_ps)
#define f_sub BY_LANE(sub_ps)
#define f_mul BY_LANE(mul_ps)
#define f_div BY_LANE(div_ps)
#define d_each BY_LANE(set1_pd)
#define d_add BY_LANE(add_pd)
#define d_sub BY_LANE(sub_pd)
#define d_mul BY_LANE(mul_pd)
#define d_div BY_LANE(div_pd)

#define EVEN_IN_HALVES(a, b) f_bits(BY_LANE(shuffle_ps)(f_from_bits(a), f_from_bits(b), 0x88))
#define LOAD_64(from) _mm_loadl_epi64((const __m128i *)(from))
#define LOAD_128(from) _mm_loadu_si128((const __m128i *)(from))

#if WIDTH == 8

#define ORDER_BYTES 8
#define d_greater(a, b) d_bits(_mm256_cmp_pd(a, b, _CMP_GT_OQ))
#define i_shift_left(a, bits) _mm256_sllv_epi32(a, i_each(bits))
#define i_shift_right(a, bits) _mm256_srlv_epi32(a, i_each(bits))
#define i_permute(a, order) _mm256_permutevar8x32_epi32(a, _mm256_cvtepu8_epi32(LOAD_64(order)))
#define d_load_ints(from) _mm256_cvtepi32_pd(LOAD_128(from))
#define i_even_lanes(a, b) _mm256_permute4x64_epi64(EVEN_IN_HALVES(a, b), 0xD8)
#define i_each_last(a) _mm256_permutevar8x32_epi32(a, i_each(7))
#define i_load_twice(from) BY_LANE(shuffle_epi32)(_mm256_cvtepu32_epi64(LOAD_128(from)), 0xA0)
#define FOLD_HALVES(how, a) how(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))
#define LOAD_TWO(from, k) \
    _mm256_inserti128_si256(_mm256_castsi128_si256(LOAD_128(from[k])), LOAD_128(from[k + 2]), 1)

/* Lanes 0 and 1 of `a`, 2 and 3 of `b`, and so on. */
ALWAYS_INLINE Ints blend_pairs(Ints a, Ints b, Ints c, Ints d) {
    return _mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x0C), _mm256_blend_epi32(c, d, 0xC0), 0xF0);
}

ALWAYS_INLINE Ints two_words(const void *const *from) {
    return _mm256_blend_epi32(i_each(load_word(from[0])), i_each(load_word(from[1])), 0xAA);
}

ALWAYS_INLINE Ints i_gather(const void *const *from) {
    return blend_pairs(two_words(from), two_words(from + 2), two_words(from + 4),
                       two_words(from + 6));
}

#else

#define ORDER_BYTES 16
#define d_greater(a, b) d_bits(_mm_cmpgt_pd(a, b))
#define i_shift_left(a, bits) _mm_sll_epi32(a, _mm_cvtsi32_si128(bits))
#define i_shift_right(a, bits) _mm_srl_epi32(a, _mm_cvtsi32_si128(bits))
#define i_permute(a, order) _mm_shuffle_epi8(a, LOAD_128(order))
#define d_load_ints(from) _mm_cvtepi32_pd(LOAD_64(from))
#define i_even_lanes EVEN_IN_HALVES
#define i_each_last(a) _mm_shuffle_epi32(a, 0xFF)
#define i_load_twice(from) _mm_shuffle_epi32(LOAD_64(from), 0x50)
#define FOLD_HALVES(how, a) (a)
#define LOAD_TWO(from, k) LOAD_128(from[k])

ALWAYS_INLINE Ints i_gather(const void *const *from) {
    return _mm_setr_epi32(load_word(from[0]), load_word(from[1]), load_word(from[2]),
                          load_word(from[3]));
}

#endif

ALWAYS_INLINE Ints i_running_sums(Ints a) {
    a = i_add(a, WHOLE(slli_)(a, 4));
    a = i_add(a, WHOLE(slli_)(a, 8));
#if WIDTH == 8 /* those shifts stay within each half */
    a = i_add(a, _mm256_shuffle_epi32(_mm256_permute2x128_si256(a, a, 0x08), 0xFF));
#endif
    return a;
}

ALWAYS_INLINE int32_t i_sum(Ints a) {
    __m128i four = FOLD_HALVES(_mm_add_epi32, a);
    __m128i two = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32(two, 0xB1)));
}

ALWAYS_INLINE int32_t i_greatest(Ints a) {
    __m128i four = FOLD_HALVES(_mm_max_epi32, a);
    __m128i two = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32(two, 0xB1)));
}

ALWAYS_INLINE void d_gather_two(const void *const *from, Doubles *first, Doubles *second) {
    Doubles even = d_from_bits(LOAD_TWO(from, 0)), odd = d_from_bits(LOAD_TWO(from, 1));
    *first = BY_LANE(unpacklo_pd)(even, odd);
    *second = BY_LANE(unpackhi_pd)(even, odd);
}
