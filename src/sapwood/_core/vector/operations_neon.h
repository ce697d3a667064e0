/* The operations of operations.h for 64-bit Arm. */

#include <arm_neon.h>

#define WIDTH 4
#define HALF 2
#define ORDER_BYTES 16

typedef int32x4_t Ints;
typedef float32x4_t Floats;
typedef float64x2_t Doubles;

#define BYTES vreinterpretq_u8_s32
#define FROM_BYTES vreinterpretq_s32_u8
#define UNSIGNED vreinterpretq_u32_s32
#define SIGNED vreinterpretq_s32_u32

#define i_load(from) FROM_BYTES(vld1q_u8((const uint8_t *)(from)))
#define i_store(to, a) vst1q_u8((uint8_t *)(to), BYTES(a))
#define f_bits vreinterpretq_s32_f32
#define d_bits vreinterpretq_s32_f64
#define f_from_bits vreinterpretq_f32_s32
#define d_from_bits vreinterpretq_f64_s32
#define i_each vdupq_n_s32
/* GCC's signed forms may not overflow. */
#define i_add(a, b) SIGNED(vaddq_u32(UNSIGNED(a), UNSIGNED(b)))
#define i_sub(a, b) SIGNED(vsubq_u32(UNSIGNED(a), UNSIGNED(b)))
#define i_min vminq_s32
#define i_max vmaxq_s32
#define i_and vandq_s32
#define i_or vorrq_s32
#define i_xor veorq_s32
#define i_and_not vbicq_s32
#define i_shift_left(a, bits) SIGNED(vshlq_u32(UNSIGNED(a), i_each(bits)))
#define i_shift_right(a, bits) SIGNED(vshlq_u32(UNSIGNED(a), i_each(-(bits))))
#define i_equal(a, b) SIGNED(vceqq_s32(a, b))
#define i_greater(a, b) SIGNED(vcgtq_s32(a, b))
#define i_select(mask, a, b) vbslq_s32(UNSIGNED(mask), a, b)
#define i_permute(a, order) FROM_BYTES(vqtbl1q_u8(BYTES(a), vld1q_u8(order)))
#define i_even_lanes vuzp1q_s32
#define i_each_last(a) vdupq_laneq_s32(a, 3)
#define i_sum vaddvq_s32
#define i_greatest vmaxvq_s32
#define f_each vdupq_n_f32
#define f_from_ints vcvtq_f32_s32
#define f_add vaddq_f32
#define f_sub vsubq_f32
#define f_mul vmulq_f32
#define f_div vdivq_f32
#define d_each vdupq_n_f64
#define d_load_ints(from) vcvtq_f64_s64(vmovl_s32(vld1_s32(from)))
#define d_add vaddq_f64
#define d_sub vsubq_f64
#define d_mul vmulq_f64
#define d_div vdivq_f64
#define d_greater(a, b) vreinterpretq_s32_u64(vcgtq_f64(a, b))

ALWAYS_INLINE Ints i_square_halves(Ints a) {
    int16x8_t halves = vreinterpretq_s16_s32(a);
    int16x4_t low = vget_low_s16(halves);
    return vpaddq_s32(vmull_s16(low, low), vmull_high_s16(halves, halves));
}

ALWAYS_INLINE Ints i_load_twice(const int32_t *from) {
    return vcombine_s32(vld1_dup_s32(from), vld1_dup_s32(from + 1));
}

ALWAYS_INLINE Ints i_gather(const void *const *from) {
    Ints a = i_each(load_word(from[0]));
    a = vsetq_lane_s32(load_word(from[1]), a, 1);
    a = vsetq_lane_s32(load_word(from[2]), a, 2);
    return vsetq_lane_s32(load_word(from[3]), a, 3);
}

ALWAYS_INLINE Ints i_running_sums(Ints a) {
    a = i_add(a, vextq_s32(i_each(0), a, 3));
    return i_add(a, vextq_s32(i_each(0), a, 2));
}

ALWAYS_INLINE unsigned i_mask_bits(Ints a) {
    static const int32_t bits[WIDTH] = {1, 2, 4, 8};
    return (unsigned)i_sum(i_and(a, i_load(bits)));
}

ALWAYS_INLINE void d_gather_two(const void *const *from, Doubles *first, Doubles *second) {
    Doubles even = vld1q_f64((const double *)from[0]), odd = vld1q_f64((const double *)from[1]);
    *first = vzip1q_f64(even, odd);
    *second = vzip2q_f64(even, odd);
}
