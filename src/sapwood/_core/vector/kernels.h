/* The kernels that are written over the vector operations. lanes.pxd says what each needs and
 * leaves. Each for_*.c compiles all_kernels.h for one instruction set. */

#ifndef SAPWOOD_KERNELS_H
#define SAPWOOD_KERNELS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "portable.h"

enum { LANES = 8, NETWORK_ROWS = 16, SLOT_SHIFT = 16, MAX_GINI_WEIGHT = 32767, SWEEP_ARRAYS = 5 };
#define NO_GAIN (-HUGE_VAL)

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
typedef struct { uint32_t row, term; } SmallRow;
typedef struct {
    double *gains, *left_weights;
    int32_t *n_left, *n_gaps, *pure_sides;
    int32_t *keys, *scratch, *code_masks, *sorted_first, *first_terms, *n_rows, *only_places;
    ptrdiff_t n_pairs, most_rows, room;
    int32_t index_bits, min_rows;
    double tie;
} PairLanes;

/* X(result, name, parameters) for each kernel. */
#define EACH_KERNEL(X)                                                                            \
    X(Range, gather_lanes, (const void *, int, const uint32_t *, ptrdiff_t, uint32_t *))          \
    X(Range, code_range, (const uint32_t *, ptrdiff_t))                                           \
    X(Range, codes_around, (const uint32_t *, ptrdiff_t, int32_t))                                \
    X(void, count_smaller, (const int32_t *, int, int32_t *))                                     \
    X(ptrdiff_t, partition_lanes,                                                                 \
      (const uint32_t *, ptrdiff_t, int32_t, const RowArrays *, const RowArrays *, size_t,        \
       Range *))                                                                                  \
    X(void, count_lanes,                                                                          \
      (const uint32_t *, const uint32_t *, ptrdiff_t, int32_t, ptrdiff_t, uint32_t *))            \
    X(double, score_sums, (const double *, const double *, ptrdiff_t, RowTerms, double, double *))\
    X(void, prefix_lanes, (uint32_t *, ptrdiff_t, ptrdiff_t, ptrdiff_t, uint32_t *))              \
    X(float, score_lanes,                                                                         \
      (const uint32_t *, ptrdiff_t, const ClassField *, ptrdiff_t, float, float *))               \
    X(ptrdiff_t, find_lanes, (const float *, ptrdiff_t, float, int32_t *))                        \
    X(void, sort_pairs, (const PairLanes *))                                                      \
    X(void, sweep_gini, (const PairLanes *, const SmallRow *))                                    \
    X(void, sweep_targets, (const PairLanes *, const RowTerms *))                                 \
    X(uint32_t, count_below, (const uint32_t *, const uint32_t *, ptrdiff_t, uint32_t))           \
    X(RowTerms, sum_below,                                                                        \
      (const uint32_t *, const double *, const double *, ptrdiff_t, uint32_t))                    \
    X(void, scale_lanes, (const Edge *, const double *, double *, double *))                      \
    X(void, credit_lanes, (const Edge *, const double *, const double *, int, double *, double *))

#define KERNEL_FIELD(result, name, parameters) result(*name) parameters;
typedef struct { EACH_KERNEL(KERNEL_FIELD) } Kernels;

/* Each fills in the kernels of one instruction set. Only the processor's own are defined. */
void sapwood_use_avx2(Kernels *);
void sapwood_use_sse4(Kernels *);
void sapwood_use_neon(Kernels *);
void sapwood_use_plain(Kernels *);

ALWAYS_INLINE int32_t load_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

#endif
