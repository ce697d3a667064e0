/* Compiles every kernel over the operations that were included before it, and defines USE_KERNELS.
 *
 * Arrays are laid out in groups of LANES, whatever a vector's WIDTH, and floats are added in the
 * same order at every width. So all instruction sets give the same bits. */

/* The vectors that make up LANES integers, or doubles. */
#define PARTS (LANES / WIDTH)
#define DOUBLE_PARTS (LANES / HALF)
#define ALL_LANES ((1u << WIDTH) - 1)

static const int32_t LANE_NUMBERS[LANES] = {0, 1, 2, 3, 4, 5, 6, 7};

/* For each mask's bits: how many are set, and the order that puts those lanes before the others. */
static uint8_t N_SET[1 << WIDTH], SET_FIRST[1 << WIDTH][ORDER_BYTES];

#define i_lane_numbers() i_load(LANE_NUMBERS)
#define i_least(a) (~i_greatest(i_xor(a, i_each(-1))))
#define i_set_first(a, bits) i_permute(a, SET_FIRST[bits])
#define d_load(from) d_from_bits(i_load(from))
#define d_store(to, a) i_store(to, d_bits(a))
#define d_where(mask, a) d_from_bits(i_and(mask, d_bits(a))) /* and 0 elsewhere */
#define d_select(mask, a, b) d_from_bits(i_select(mask, d_bits(a), d_bits(b)))
#define d_times(a, number) d_mul(a, d_each(number))

#include "row_kernels.h"
#include "cut_kernels.h"
#include "sort_kernels.h"
#include "sweep_kernels.h"
#include "shapley_kernels.h"

static void fill_orders(void) {
    const int lane_bytes = ORDER_BYTES / WIDTH;
    for (unsigned bits = 0; bits <= ALL_LANES; bits++) {
        int n_placed = 0;
        for (int is_set = 1; is_set >= 0; is_set--) {
            for (int byte = 0; byte < ORDER_BYTES; byte++)
                if ((int)(bits >> byte / lane_bytes & 1) == is_set)
                    SET_FIRST[bits][n_placed++] = (uint8_t)byte;
            if (is_set) N_SET[bits] = (uint8_t)(n_placed / lane_bytes);
        }
    }
}

void USE_KERNELS(Kernels *kernels) {
    fill_orders();
#define USE_KERNEL(result, name, parameters) kernels->name = name;
    EACH_KERNEL(USE_KERNEL)
}
