/* Operations on vectors of 8 lanes. lanes.pxd says what each needs and leaves.
 *
 * Each is written twice: as a plain loop, which defines it, and for AVX2, which is chosen at run
 * time. Both do the same arithmetic in the same order, so their results are equal bit for bit. */

#ifndef SAPWOOD_LANES_H
#define SAPWOOD_LANES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 8, LIST_LANES = 4, LIST_ROW_BITS = 16, LIST_ROW_MASK = 0xFFFF };

typedef struct { int32_t low, high; } Range;
typedef struct { int32_t word, shift, mask; float total; } ClassField;
typedef struct { double weight, deviation; } RowTerms;
typedef struct { uint32_t *rows; int32_t *labels; void *weights; } RowArrays;
typedef struct { double pass_ratio, fail_ratio, pass_credit, fail_credit; } EdgePoint;
typedef struct {
    const EdgePoint *points;
    const double *passed;
    const int32_t *taken;
    int32_t branch;
    double fraction;
    ptrdiff_t n_points, n_lanes;
} Edge;

#if defined(__x86_64__) && defined(__GNUC__) && !defined(SAPWOOD_PORTABLE)
#include "lanes_avx2.h"
#define CHOSEN(name) (__builtin_cpu_supports("avx2") ? name##_avx2 : name##_plain)
#else
#define CHOSEN(name) name##_plain
#endif

static inline Range gather_lanes_plain(const void *codes, int width, const uint32_t *rows,
                                       ptrdiff_t n, uint32_t *out) {
    Range range = {INT32_MAX, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t code = width == 1   ? ((const uint8_t *)codes)[rows[i]]
                       : width == 2 ? ((const uint16_t *)codes)[rows[i]]
                                    : ((const int32_t *)codes)[rows[i]];
        out[i] = code;
        range.low = code < range.low ? code : range.low;
        range.high = code > range.high ? code : range.high;
    }
    for (ptrdiff_t i = n; i % LANES; i++) out[i] = out[n - 1];
    return range;
}

static inline void count_lanes_plain(const uint32_t *codes, const uint32_t *addends, ptrdiff_t n,
                                     int32_t low, ptrdiff_t n_lanes, uint32_t *words) {
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        int32_t thresholds[LANES];
        uint32_t sums[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++)
            thresholds[lane] = low < 0 ? codes[first + lane] : (uint32_t)(low + first + lane);
        for (ptrdiff_t i = 0; i < n; i++)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += addends[i] & -(uint32_t)((int32_t)codes[i] <= thresholds[lane]);
        memcpy(words + first, sums, sizeof sums);
    }
}

static inline void count_cuts_plain(const uint32_t *codes, const uint32_t *addends,
                                    const uint32_t *row_words, ptrdiff_t n, Range range,
                                    ptrdiff_t n_words, uint32_t *words) {
    memset(words, 0, n_words * LANES * 4);
    for (ptrdiff_t i = 0; i < n; i++)
        for (int32_t code = codes[i]; code < range.high; code++)
            words[(n_words > 1 ? row_words[i] : 0) * LANES + code - range.low] += addends[i];
}

static inline void prefix_lanes_plain(uint32_t *bins, ptrdiff_t n_lanes, ptrdiff_t n_words,
                                      uint32_t *words) {
    for (ptrdiff_t word = 0; word < n_words; word++) {
        uint32_t sum = 0;
        for (ptrdiff_t i = word * n_lanes; i < (word + 1) * n_lanes; i++) {
            words[i] = sum += bins[i];
            bins[i] = 0;
        }
    }
}

static inline float score_lanes_plain(const uint32_t *words, ptrdiff_t n_lanes,
                                      const ClassField *fields, ptrdiff_t n_classes, float total,
                                      float *scores) {
    float top = 0;
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        float weight[LANES] = {0}, left[LANES] = {0}, right[LANES] = {0};
        for (const ClassField *field = fields; field < fields + n_classes; field++) {
            const uint32_t *word = words + field->word * n_lanes + first;
            for (int lane = 0; lane < LANES; lane++) {
                float count = (float)(int32_t)(word[lane] >> field->shift & field->mask);
                weight[lane] += count;
                left[lane] += count * count;
                right[lane] += (field->total - count) * (field->total - count);
            }
        }
        for (int lane = 0; lane < LANES; lane++) {
            float rest = total - weight[lane], product = weight[lane] * rest;
            float score = (left[lane] * rest + right[lane] * weight[lane])
                          / (product > 1 ? product : 1);
            scores[first + lane] = score;
            top = score > top ? score : top;
        }
    }
    return top;
}

static inline ptrdiff_t find_lanes_plain(const float *scores, ptrdiff_t n_lanes, float least,
                                         int32_t *found) {
    ptrdiff_t n = 0;
    for (ptrdiff_t lane = 0; lane < n_lanes; lane++)
        if (scores[lane] >= least) found[n++] = (int32_t)lane;
    return n;
}

static inline ptrdiff_t partition_lanes_plain(const uint32_t *codes, ptrdiff_t n, int32_t bound,
                                              const RowArrays *node, const RowArrays *spare,
                                              size_t size, Range *around) {
    char *weights = node->weights, *spare_weights = spare->weights;
    ptrdiff_t n_left = 0;
    int32_t below = 0, above = INT32_MAX;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t code = codes[i], left = -(int32_t)(code < bound);
        node->rows[n_left] = spare->rows[i - n_left] = node->rows[i];
        node->labels[n_left] = spare->labels[i - n_left] = node->labels[i];
        memcpy(spare_weights + (i - n_left) * size, weights + i * size, size);
        memcpy(weights + n_left * size, spare_weights + (i - n_left) * size, size);
        n_left -= left;
        below = (code & left) > below ? code & left : below;
        code = (code | left) & INT32_MAX;
        above = code < above ? code : above;
    }
    memcpy(node->rows + n_left, spare->rows, (n - n_left) * 4);
    memcpy(node->labels + n_left, spare->labels, (n - n_left) * 4);
    memcpy(weights + n_left * size, spare_weights, (n - n_left) * size);
    around->low = below, around->high = above;
    return n_left;
}

static inline void sweep_lists_plain(uint32_t *const *lists, ptrdiff_t start, ptrdiff_t n,
                                     const RowTerms *terms, double total, double *tops) {
    for (int lane = 0; lane < LIST_LANES; lane++) {
        const uint32_t *list = lists[lane] + start;
        double weight = 0, sum = 0, top = 0;
        for (ptrdiff_t i = 0; i < n - 1; i++) {
            weight += terms[list[i] & LIST_ROW_MASK].weight;
            sum += terms[list[i] & LIST_ROW_MASK].deviation;
            double score = sum * sum / (weight * (total - weight));
            score *= (list[i] ^ list[i + 1]) > LIST_ROW_MASK;
            top = score > top ? score : top;
        }
        tops[lane] = top;
    }
}

static inline void partition_lists_plain(uint32_t *const *lists, ptrdiff_t n_lists, ptrdiff_t start,
                                         ptrdiff_t n, const uint8_t *goes_left, uint32_t *spare) {
    for (ptrdiff_t j = 0; j < n_lists; j++) {
        uint32_t *list = lists[j] + start;
        ptrdiff_t n_left = 0;
        for (ptrdiff_t i = 0; i < n; i++) {
            uint32_t entry = list[i];
            list[n_left] = spare[i - n_left] = entry;
            n_left += goes_left[entry & LIST_ROW_MASK];
        }
        memcpy(list + n_left, spare, (n - n_left) * 4);
    }
}

static inline uint32_t count_below_plain(const uint32_t *codes, const uint32_t *addends,
                                         ptrdiff_t n, uint32_t bound) {
    uint32_t sum = 0;
    for (ptrdiff_t i = 0; i < n; i++) sum += codes[i] < bound ? addends[i] : 0;
    return sum;
}

static inline RowTerms sum_below_plain(const uint32_t *codes, const double *weights,
                                       const double *deviations, ptrdiff_t n, uint32_t bound) {
    double sums[2][LANES] = {{0}};
    for (ptrdiff_t i = 0; i < n; i++) {
        sums[0][i % LANES] += codes[i] < bound ? weights[i] : 0;
        sums[1][i % LANES] += codes[i] < bound ? deviations[i] : 0;
    }
    for (int k = 0; k < 2; k++) {
        for (int lane = 0; lane < 4; lane++) sums[k][lane] += sums[k][lane + 4];
        sums[k][0] = (sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]);
    }
    return (RowTerms){sums[0][0], sums[1][0]};
}

static inline void classify_lane(const Edge *edge, ptrdiff_t i, double *passes, double *fails) {
    *passes = edge->taken[i] == edge->branch ? edge->passed[i] : 0;
    *fails = edge->taken[i] != edge->branch && edge->taken[i] != 0 ? edge->passed[i] : 0;
}

static inline double lane_ratio(const Edge *edge, EdgePoint point, double passes, double fails) {
    return passes * point.pass_ratio + fails * point.fail_ratio +
           (1 - passes - fails) * edge->fraction;
}

static inline void scale_lanes_plain(const Edge *edge, const double *above, double *below,
                                     double *passes) {
    for (ptrdiff_t first = 0; first < edge->n_lanes; first += LANES) {
        double fails[LANES];
        for (int k = 0; k < LANES; k++)
            classify_lane(edge, first + k, &passes[first + k], &fails[k]);
        for (ptrdiff_t q = 0; q < edge->n_points; q++, above += LANES, below += LANES) {
            for (int k = 0; k < LANES; k++)
                below[k] = above[k] * lane_ratio(edge, edge->points[q], passes[first + k], fails[k]);
        }
    }
}

static inline void credit_lanes_plain(const Edge *edge, const double *value, const double *source,
                                      int is_first, double *sums, double *credits) {
    for (ptrdiff_t first = 0; first < edge->n_lanes; first += LANES) {
        double passes[LANES], fails[LANES], if_passes[LANES] = {0}, if_fails[LANES] = {0};
        for (int k = 0; k < LANES; k++) classify_lane(edge, first + k, &passes[k], &fails[k]);
        for (ptrdiff_t q = 0; q < edge->n_points; q++, source += LANES, sums += LANES) {
            EdgePoint point = edge->points[q];
            for (int k = 0; k < LANES; k++) {
                double sum = source[k];
                if (value) sum = sum * lane_ratio(edge, point, passes[k], fails[k]) * *value;
                sums[k] = is_first ? sum : sums[k] + sum;
                if_passes[k] += sum * point.pass_credit;
                if_fails[k] += sum * point.fail_credit;
            }
        }
        for (int k = 0; k < LANES; k++)
            credits[first + k] += passes[k] * if_passes[k] + fails[k] * if_fails[k];
    }
}

#endif
