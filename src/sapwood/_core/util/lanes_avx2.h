/* The AVX2 forms of the operations of lanes.h. Only that file includes this one.
 *
 * None uses a gather instruction: on many CPUs it is slower than loading lane by lane. */

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt"), unused)) static
#define LOAD(from) _mm256_loadu_si256((const __m256i *)(from))
#define STORE(to, vector) _mm256_storeu_si256((__m256i *)(to), vector)
#define EACH(number) _mm256_set1_epi32(number)
#define LANE_NUMBERS _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)

/* For each mask of lanes, the permutation that puts those lanes first and the others after them,
 * both in order. It takes 4 bits a lane. */
#define BELOW(m, j) __builtin_popcount((m) & ((1 << (j)) - 1))
#define MOVED(m, j) \
    ((uint32_t)(j) << 4 * ((m) >> (j) & 1 ? BELOW(m, j) : BELOW(m, 8) + (j) - BELOW(m, j)))
#define ORDER(m) \
    MOVED(m, 1) | MOVED(m, 2) | MOVED(m, 3) | MOVED(m, 4) | MOVED(m, 5) | MOVED(m, 6) | MOVED(m, 7)
#define ORDERS4(m) ORDER(m), ORDER(m + 1), ORDER(m + 2), ORDER(m + 3)
#define ORDERS16(m) ORDERS4(m), ORDERS4(m + 4), ORDERS4(m + 8), ORDERS4(m + 12)
#define ORDERS64(m) ORDERS16(m), ORDERS16(m + 16), ORDERS16(m + 32), ORDERS16(m + 48)
static const uint32_t LANE_ORDERS[256] = {ORDERS64(0), ORDERS64(64), ORDERS64(128), ORDERS64(192)};

AVX2 inline __m256i first_lanes(unsigned mask) {
    return _mm256_srlv_epi32(EACH(LANE_ORDERS[mask & 255]), _mm256_slli_epi32(LANE_NUMBERS, 2));
}

AVX2 inline int32_t greatest_lane(__m256i vector) {
    __m128i half = _mm256_extracti128_si256(vector, 1);
    half = _mm_max_epi32(half, _mm256_castsi256_si128(vector));
    half = _mm_max_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return _mm_cvtsi128_si32(_mm_max_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

AVX2 inline int32_t least_lane(__m256i vector) {
    return ~greatest_lane(_mm256_xor_si256(vector, EACH(-1)));
}

/* Four bytes from each of these places, of which the caller keeps the first `width`. */
AVX2 inline __m256i load_codes(const char *codes, const uint32_t *rows, size_t width,
                               ptrdiff_t last) {
    __m256i words[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        int32_t word;
        memcpy(&word, codes + rows[lane < last ? lane : last] * width, 4);
        words[lane] = EACH(word);
    }
    return _mm256_blend_epi32(
        _mm256_blend_epi32(_mm256_blend_epi32(words[0], words[1], 0x02),
                           _mm256_blend_epi32(words[2], words[3], 0x08), 0x0C),
        _mm256_blend_epi32(_mm256_blend_epi32(words[4], words[5], 0x20),
                           _mm256_blend_epi32(words[6], words[7], 0x80), 0xC0), 0xF0);
}

AVX2 Range gather_lanes_avx2(const void *codes, int width, const uint32_t *rows, ptrdiff_t n,
                             uint32_t *out) {
    const __m256i mask = EACH(UINT32_MAX >> (32 - 8 * width));
    const ptrdiff_t tail = (n - 1) & -LANES;
    __m256i low = _mm256_and_si256(load_codes(codes, rows + tail, width, n - 1 - tail), mask);
    __m256i high = low;
    STORE(out + tail, low);
    for (ptrdiff_t i = 0; i < tail; i += LANES) {
        __m256i vector = width == 1 ? load_codes(codes, rows + i, 1, LANES)
                                    : load_codes(codes, rows + i, width, LANES);
        vector = _mm256_and_si256(vector, mask);
        low = _mm256_min_epi32(low, vector), high = _mm256_max_epi32(high, vector);
        STORE(out + i, vector);
    }
    return (Range){least_lane(low), greatest_lane(high)};
}

AVX2 void count_lanes_avx2(const uint32_t *codes, const uint32_t *addends, ptrdiff_t n, int32_t low,
                           ptrdiff_t n_lanes, uint32_t *words) {
    const __m256i own = EACH(-(low < 0));
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        __m256i thresholds = _mm256_add_epi32(EACH(low + first), LANE_NUMBERS);
        __m256i sums = _mm256_setzero_si256();
        thresholds = _mm256_blendv_epi8(thresholds, LOAD(codes + (low < 0 ? first : 0)), own);
        for (ptrdiff_t start = 0; start < n; start += LANES)
            for (ptrdiff_t i = start; i < start + LANES; i++) {
                __m256i above = _mm256_cmpgt_epi32(EACH(codes[i]), thresholds);
                sums = _mm256_add_epi32(sums, _mm256_andnot_si256(above, EACH(addends[i])));
            }
        STORE(words + first, sums);
    }
}

AVX2 inline int32_t sum_of_lanes(__m256i vector) {
    __m128i half = _mm256_extracti128_si256(vector, 1);
    half = _mm_add_epi32(half, _mm256_castsi256_si128(vector));
    half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

AVX2 void count_cuts_avx2(const uint32_t *codes, const uint32_t *addends, const uint32_t *row_words,
                          ptrdiff_t n, Range range, ptrdiff_t n_words, uint32_t *words) {
    for (int32_t word = 0; word < n_words; word++) {
        __m256i totals = _mm256_setzero_si256();
        for (int32_t code = range.low; code < range.high; code++) {
            __m256i sums = _mm256_setzero_si256();
            for (ptrdiff_t i = 0; i < n; i += LANES) {
                __m256i counted = _mm256_cmpgt_epi32(EACH(code + 1), LOAD(codes + i));
                if (n_words > 1) counted &= _mm256_cmpeq_epi32(LOAD(row_words + i), EACH(word));
                sums = _mm256_add_epi32(sums, counted & LOAD(addends + i));
            }
            totals |= EACH(sum_of_lanes(sums))
                      & _mm256_cmpeq_epi32(LANE_NUMBERS, EACH(code - range.low));
        }
        STORE(words + word * LANES, totals);
    }
}

AVX2 void prefix_lanes_avx2(uint32_t *bins, ptrdiff_t n_lanes, ptrdiff_t n_words, uint32_t *words) {
    for (ptrdiff_t word = 0; word < n_words; word++) {
        __m256i carry = _mm256_setzero_si256();
        for (ptrdiff_t i = word * n_lanes; i < (word + 1) * n_lanes; i += LANES) {
            __m256i sums = LOAD(bins + i), last;
            STORE(bins + i, _mm256_setzero_si256());
            sums = _mm256_add_epi32(sums, _mm256_slli_epi64(sums, 32));
            last = _mm256_shuffle_epi32(sums, 0x55);
            sums = _mm256_add_epi32(sums, _mm256_blend_epi32(_mm256_setzero_si256(), last, 0xCC));
            last = _mm256_permutevar8x32_epi32(sums, EACH(3));
            sums = _mm256_add_epi32(sums, _mm256_blend_epi32(_mm256_setzero_si256(), last, 0xF0));
            STORE(words + i, _mm256_add_epi32(sums, carry));
            carry = _mm256_add_epi32(carry, _mm256_permutevar8x32_epi32(sums, EACH(7)));
        }
    }
}

AVX2 float score_lanes_avx2(const uint32_t *words, ptrdiff_t n_lanes, const ClassField *fields,
                            ptrdiff_t n_classes, float total, float *scores) {
    __m256 top = _mm256_setzero_ps();
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        __m256 weight = _mm256_setzero_ps(), left = weight, right = weight;
        for (const ClassField *field = fields; field < fields + n_classes; field++) {
            __m256i word = LOAD(words + field->word * n_lanes + first);
            word = _mm256_and_si256(_mm256_srlv_epi32(word, EACH(field->shift)), EACH(field->mask));
            __m256 count = _mm256_cvtepi32_ps(word), rest = _mm256_set1_ps(field->total) - count;
            weight += count, left += count * count, right += rest * rest;
        }
        __m256 rest = _mm256_set1_ps(total) - weight;
        __m256 score = (left * rest + right * weight)
                       / _mm256_max_ps(weight * rest, _mm256_set1_ps(1));
        _mm256_storeu_ps(scores + first, score);
        top = _mm256_max_ps(top, score);
    }
    /* Floats that are not negative are ordered as their bits are. */
    return _mm_cvtss_f32(_mm_castsi128_ps(_mm_cvtsi32_si128(greatest_lane((__m256i)top))));
}

AVX2 ptrdiff_t find_lanes_avx2(const float *scores, ptrdiff_t n_lanes, float least,
                               int32_t *found) {
    ptrdiff_t n = 0;
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        __m256 vector = _mm256_loadu_ps(scores + first);
        unsigned mask = _mm256_movemask_ps(_mm256_cmp_ps(vector, _mm256_set1_ps(least), _CMP_GE_OQ));
        STORE(found + n, _mm256_add_epi32(_mm256_and_si256(first_lanes(mask), EACH(7)), EACH(first)));
        n += __builtin_popcount(mask);
    }
    return n;
}

/* The two partitions work on whole vectors. The entries past the node's end count as right, so
 * they return to their places; those that the copy back runs over are saved and restored. */

AVX2 inline void divide_vector(void *array, void *spare, ptrdiff_t i, ptrdiff_t n_left,
                               unsigned mask) {
    __m256i vector = LOAD((uint32_t *)array + i);
    STORE((uint32_t *)array + n_left, _mm256_permutevar8x32_epi32(vector, first_lanes(mask)));
    STORE((uint32_t *)spare + i - n_left, _mm256_permutevar8x32_epi32(vector, first_lanes(~mask)));
}

AVX2 inline void copy_back(void *array, const void *spare, ptrdiff_t n_left, ptrdiff_t end) {
    __m256i after = LOAD((uint32_t *)array + end);
    for (ptrdiff_t i = n_left; i < end; i += LANES) {
        __m256i vector = LOAD((const uint32_t *)spare + i - n_left);
        __asm__("" : "+x"(vector)); /* or the loop becomes a call of memcpy */
        STORE((uint32_t *)array + i, vector);
    }
    STORE((uint32_t *)array + end, after);
}

AVX2 inline void permute_vector(void *array, unsigned mask) {
    STORE(array, _mm256_permutevar8x32_epi32(LOAD(array), first_lanes(mask)));
}

/* A mask of 4 doubles, as one of their 8 halves. */
static const uint8_t DOUBLED[16] = {0,   3,   12,  15,  48,  51,  60,  63,
                                    192, 195, 204, 207, 240, 243, 252, 255};

/* It is compiled once for each size of weight, which is given in 32-bit words. */
AVX2 inline __attribute__((always_inline)) ptrdiff_t partition_as(
    const uint32_t *codes, ptrdiff_t n, int32_t bound, const RowArrays *node_arrays,
    const RowArrays *spare_arrays, int words, Range *around) {
    const RowArrays node = *node_arrays, spare = *spare_arrays;
    __m256i below = _mm256_setzero_si256(), above = EACH(INT32_MAX);
    ptrdiff_t i, n_left = 0;
    for (i = 0; i < n; i += LANES) {
        __m256i inside = _mm256_cmpgt_epi32(EACH(n - i), LANE_NUMBERS);
        __m256i vector = _mm256_blendv_epi8(EACH(INT32_MAX), LOAD(codes + i), inside);
        __m256i left = _mm256_cmpgt_epi32(EACH(bound), vector);
        unsigned mask = _mm256_movemask_ps((__m256)left);
        below = _mm256_max_epi32(below, _mm256_and_si256(vector, left));
        above = _mm256_min_epu32(above, _mm256_or_si256(vector, left));
        if (n * words <= LANES) {
            permute_vector(node.rows, mask);
            permute_vector(node.labels, mask);
            permute_vector(node.weights, words == 1 ? mask : DOUBLED[mask & 15]);
        } else {
            divide_vector(node.rows, spare.rows, i, n_left, mask);
            divide_vector(node.labels, spare.labels, i, n_left, mask);
            divide_vector(node.weights, spare.weights, words * i, words * n_left,
                          words == 1 ? mask : DOUBLED[mask & 15]);
            if (words == 2)
                divide_vector(node.weights, spare.weights, 2 * i + LANES,
                              2 * (n_left + __builtin_popcount(mask & 15)), DOUBLED[mask >> 4]);
        }
        n_left += __builtin_popcount(mask);
    }
    if (n * words > LANES) {
        copy_back(node.rows, spare.rows, n_left, i);
        copy_back(node.labels, spare.labels, n_left, i);
        copy_back(node.weights, spare.weights, words * n_left, words * i);
    }
    *around = (Range){greatest_lane(below), least_lane(above)};
    return n_left;
}

AVX2 ptrdiff_t partition_lanes_avx2(const uint32_t *codes, ptrdiff_t n, int32_t bound,
                                    const RowArrays *node, const RowArrays *spare, size_t size,
                                    Range *around) {
    if (size == 4) return partition_as(codes, n, bound, node, spare, 1, around);
    return partition_as(codes, n, bound, node, spare, 2, around);
}

AVX2 inline __m256d load_terms(const RowTerms *terms, uint32_t low, uint32_t high) {
    return _mm256_insertf128_pd(
        _mm256_castpd128_pd256(_mm_loadu_pd(&terms[low & LIST_ROW_MASK].weight)),
        _mm_loadu_pd(&terms[high & LIST_ROW_MASK].weight), 1);
}

AVX2 void sweep_lists_avx2(uint32_t *const *lists, ptrdiff_t start, ptrdiff_t n,
                           const RowTerms *terms, double total, double *tops) {
    const uint32_t *a = lists[0], *b = lists[1], *c = lists[2], *d = lists[3];
    __m256d weight = _mm256_setzero_pd(), sum = weight, top = weight;
    for (ptrdiff_t i = start; i < start + n - 1; i++) {
        __m256d even = load_terms(terms, a[i], c[i]), odd = load_terms(terms, b[i], d[i]);
        weight += _mm256_unpacklo_pd(even, odd), sum += _mm256_unpackhi_pd(even, odd);
        __m256d score = sum * sum / (weight * (_mm256_set1_pd(total) - weight));
        /* Each lane has an entry in its low half, and the next one in its high half. */
        __m256i pairs = _mm256_blend_epi32(
            _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(a + i))),
                               _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(b + i))),
                               0x0C),
            _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(c + i))),
                               _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(d + i))),
                               0xC0), 0xF0);
        __m256i change = _mm256_xor_si256(pairs, _mm256_slli_epi64(pairs, 32));
        __m256i same = _mm256_cmpeq_epi64(_mm256_srli_epi64(change, 32 + LIST_ROW_BITS),
                                          _mm256_setzero_si256());
        top = _mm256_max_pd(top, _mm256_andnot_pd((__m256d)same, score));
    }
    _mm256_storeu_pd(tops, top);
}

AVX2 inline unsigned left_lanes(const uint32_t *entries, const uint8_t *goes_left) {
    unsigned mask = 0;
    for (int lane = LANES - 1; lane >= 0; lane--)
        mask = 2 * mask + goes_left[entries[lane] & LIST_ROW_MASK];
    return mask;
}

AVX2 void partition_lists_avx2(uint32_t *const *lists, ptrdiff_t n_lists, ptrdiff_t start,
                               ptrdiff_t n, const uint8_t *goes_left, uint32_t *spare) {
    const ptrdiff_t tail = (n - 1) & -LANES;
    const unsigned inside = (1u << (n - tail)) - 1;
    for (ptrdiff_t j = 0; j < n_lists; j++) {
        uint32_t *list = lists[j] + start;
        ptrdiff_t n_left = 0;
        if (n <= LANES) {
            permute_vector(list, left_lanes(list, goes_left) & inside);
            continue;
        }
        for (ptrdiff_t i = 0; i <= tail; i += LANES) {
            unsigned mask = left_lanes(list + i, goes_left) & (i < tail ? 255 : inside);
            divide_vector(list, spare, i, n_left, mask);
            n_left += __builtin_popcount(mask);
        }
        copy_back(list, spare, n_left, tail + LANES);
    }
}

/* LANES doubles take two vectors. */
#define HALVES(half) for (int half = 0; half < 2; half++)
#define DOUBLES(from, half) _mm256_loadu_pd((from) + 4 * (half))
#define EQUAL(vector, to) _mm256_castsi256_pd(_mm256_cmpeq_epi64(vector, _mm256_set1_epi64x(to)))
#define PLUS _mm256_add_pd
#define TIMES(vector, number) _mm256_mul_pd(vector, _mm256_set1_pd(number))

AVX2 uint32_t count_below_avx2(const uint32_t *codes, const uint32_t *addends, ptrdiff_t n,
                               uint32_t bound) {
    __m256i sums = _mm256_setzero_si256();
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        __m256i below = _mm256_cmpgt_epi32(EACH(bound), LOAD(codes + i));
        sums = _mm256_add_epi32(sums, _mm256_and_si256(below, LOAD(addends + i)));
    }
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

AVX2 RowTerms sum_below_avx2(const uint32_t *codes, const double *weights, const double *deviations,
                             ptrdiff_t n, uint32_t bound) {
    __m256d weight[2], deviation[2];
    RowTerms sums;
    HALVES(h) weight[h] = deviation[h] = _mm256_setzero_pd();
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        HALVES(h) {
            __m128i own = _mm_loadu_si128((const __m128i *)(codes + i + 4 * h));
            __m256d below = _mm256_castsi256_pd(
                _mm256_cvtepi32_epi64(_mm_cmpgt_epi32(_mm_set1_epi32(bound), own)));
            weight[h] = PLUS(weight[h], _mm256_and_pd(below, DOUBLES(weights + i, h)));
            deviation[h] = PLUS(deviation[h], _mm256_and_pd(below, DOUBLES(deviations + i, h)));
        }
    }
    __m256d pairs = _mm256_hadd_pd(PLUS(weight[0], weight[1]), PLUS(deviation[0], deviation[1]));
    _mm_storeu_pd(&sums.weight,
                  _mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1)));
    return sums;
}

typedef struct { __m256d passes, fails, others; } LaneCases;

AVX2 inline LaneCases classify_lanes(const Edge *edge, ptrdiff_t first) {
    __m256i taken = _mm256_cvtepi32_epi64(_mm_loadu_si128((const __m128i *)(edge->taken + first)));
    __m256d either = _mm256_andnot_pd(EQUAL(taken, 0), _mm256_loadu_pd(edge->passed + first));
    __m256d passes = _mm256_and_pd(EQUAL(taken, edge->branch), either);
    return (LaneCases){passes, _mm256_xor_pd(either, passes),
                       TIMES(_mm256_sub_pd(_mm256_set1_pd(1), either), edge->fraction)};
}

AVX2 inline __m256d lane_ratios(LaneCases cases, EdgePoint point) {
    return PLUS(PLUS(TIMES(cases.passes, point.pass_ratio), TIMES(cases.fails, point.fail_ratio)),
                cases.others);
}

AVX2 void scale_lanes_avx2(const Edge *edge, const double *above, double *below, double *passes) {
    const Edge own = *edge;
    for (ptrdiff_t first = 0; first < own.n_lanes; first += LANES) {
        LaneCases cases[2];
        HALVES(h) {
            cases[h] = classify_lanes(&own, first + 4 * h);
            _mm256_storeu_pd(passes + first + 4 * h, cases[h].passes);
        }
        for (ptrdiff_t q = 0; q < own.n_points; q++, above += LANES, below += LANES) {
            EdgePoint point = own.points[q];
            HALVES(h) _mm256_storeu_pd(
                below + 4 * h, _mm256_mul_pd(DOUBLES(above, h), lane_ratios(cases[h], point)));
        }
    }
}

/* It is compiled once for each pair of flags. */
AVX2 inline __attribute__((always_inline)) void credit_as(
    const Edge own, int is_leaf, double value, const double *source, int is_first, double *sums,
    double *credits) {
    for (ptrdiff_t first = 0; first < own.n_lanes; first += LANES) {
        LaneCases cases[2];
        __m256d if_passes[2], if_fails[2];
        HALVES(h) {
            cases[h] = classify_lanes(&own, first + 4 * h);
            if_passes[h] = if_fails[h] = _mm256_setzero_pd();
        }
        for (ptrdiff_t q = 0; q < own.n_points; q++, source += LANES, sums += LANES) {
            EdgePoint point = own.points[q];
            HALVES(h) {
                __m256d sum = DOUBLES(source, h);
                if (is_leaf) sum = TIMES(_mm256_mul_pd(sum, lane_ratios(cases[h], point)), value);
                _mm256_storeu_pd(sums + 4 * h, is_first ? sum : PLUS(DOUBLES(sums, h), sum));
                if_passes[h] = PLUS(if_passes[h], TIMES(sum, point.pass_credit));
                if_fails[h] = PLUS(if_fails[h], TIMES(sum, point.fail_credit));
            }
        }
        HALVES(h) {
            __m256d credit = PLUS(_mm256_mul_pd(cases[h].passes, if_passes[h]),
                                  _mm256_mul_pd(cases[h].fails, if_fails[h]));
            _mm256_storeu_pd(credits + first + 4 * h, PLUS(DOUBLES(credits + first, h), credit));
        }
    }
}

AVX2 void credit_lanes_avx2(const Edge *edge, const double *value, const double *source,
                            int is_first, double *sums, double *credits) {
    if (value && is_first) credit_as(*edge, 1, *value, source, 1, sums, credits);
    else if (value) credit_as(*edge, 1, *value, source, 0, sums, credits);
    else if (is_first) credit_as(*edge, 0, 0, source, 1, sums, credits);
    else credit_as(*edge, 0, 0, source, 0, sums, credits);
}
