/* The vector operations in plain C, which defines them. operations_x86.h and operations_neon.h
 * have the same names, with results that are equal bit for bit.
 *
 * An `Ints` has WIDTH lanes of 32 bits, and a `Floats` as many floats. A `Doubles` has HALF as
 * many. A mask is an `Ints` whose lanes are all ones or all zeros; for doubles, pairs of lanes are.
 * Addresses need no alignment. Vectors have no operators or casts, since MSVC gives them none. */

#define WIDTH 4
#define HALF 2
#define ORDER_BYTES 4 /* of an order for `i_permute`: a lane's number for each lane */

typedef struct { int32_t lane[WIDTH]; } Ints;
typedef struct { float lane[WIDTH]; } Floats;
typedef struct { double lane[HALF]; } Doubles;

/* Defines an operation by the value of its lane k. */
#define BY_LANE(Vector, signature, value)                                       \
    ALWAYS_INLINE Vector signature {                                            \
        Vector out;                                                             \
        for (int k = 0; k < (int)(sizeof out / sizeof out.lane[0]); k++)        \
            out.lane[k] = value;                                                \
        return out;                                                             \
    }
/* Defines one by the bytes of its result. */
#define BY_BYTES(Type, signature, from) \
    ALWAYS_INLINE Type signature {      \
        Type out;                       \
        memcpy(&out, from, sizeof out); \
        return out;                     \
    }
#define A a.lane[k]
#define B b.lane[k]

BY_BYTES(Ints, i_load(const void *from), from)
BY_BYTES(Ints, f_bits(Floats a), &a)
BY_BYTES(Ints, d_bits(Doubles a), &a)
BY_BYTES(Floats, f_from_bits(Ints a), &a)
BY_BYTES(Doubles, d_from_bits(Ints a), &a)
ALWAYS_INLINE void i_store(void *to, Ints a) { memcpy(to, &a, sizeof a); }

BY_LANE(Ints, i_each(int32_t number), number)
BY_LANE(Ints, i_add(Ints a, Ints b), (int32_t)((uint32_t)A + (uint32_t)B))
BY_LANE(Ints, i_sub(Ints a, Ints b), (int32_t)((uint32_t)A - (uint32_t)B))
BY_LANE(Ints, i_min(Ints a, Ints b), A < B ? A : B)
BY_LANE(Ints, i_max(Ints a, Ints b), A > B ? A : B)
BY_LANE(Ints, i_and(Ints a, Ints b), A & B)
BY_LANE(Ints, i_or(Ints a, Ints b), A | B)
BY_LANE(Ints, i_xor(Ints a, Ints b), A ^ B)
BY_LANE(Ints, i_and_not(Ints a, Ints b), A & ~B)
BY_LANE(Ints, i_shift_left(Ints a, int bits), (int32_t)((uint32_t)A << bits))
BY_LANE(Ints, i_square_halves(Ints a), (A >> 16) * (A >> 16) + (A & 0xFFFF) * (A & 0xFFFF))
BY_LANE(Ints, i_shift_right(Ints a, int bits), (int32_t)((uint32_t)A >> bits))
BY_LANE(Ints, i_equal(Ints a, Ints b), -(A == B))
BY_LANE(Ints, i_greater(Ints a, Ints b), -(A > B))
BY_LANE(Ints, i_select(Ints mask, Ints a, Ints b), mask.lane[k] ? A : B)
BY_LANE(Ints, i_permute(Ints a, const uint8_t *order), a.lane[order[k]])
BY_LANE(Ints, i_even_lanes(Ints a, Ints b), k < HALF ? a.lane[2 * k] : b.lane[2 * k - WIDTH])
BY_LANE(Ints, i_each_last(Ints a), a.lane[WIDTH - 1])
BY_LANE(Ints, i_load_twice(const int32_t *from), from[k / 2])
BY_LANE(Ints, i_gather(const void *const *from), load_word(from[k]))

ALWAYS_INLINE Ints i_running_sums(Ints a) {
    for (int k = 1; k < WIDTH; k++) A = (int32_t)((uint32_t)A + (uint32_t)a.lane[k - 1]);
    return a;
}

ALWAYS_INLINE int32_t i_sum(Ints a) { return i_running_sums(a).lane[WIDTH - 1]; }

ALWAYS_INLINE int32_t i_greatest(Ints a) {
    for (int k = 1; k < WIDTH; k++) a.lane[0] = A > a.lane[0] ? A : a.lane[0];
    return a.lane[0];
}

/* A mask as a bit for each lane. */
ALWAYS_INLINE unsigned i_mask_bits(Ints a) {
    unsigned bits = 0;
    for (int k = 0; k < WIDTH; k++) bits |= A & 1 << k;
    return bits;
}

BY_LANE(Floats, f_each(float number), number)
BY_LANE(Floats, f_from_ints(Ints a), (float)A)
BY_LANE(Floats, f_add(Floats a, Floats b), A + B)
BY_LANE(Floats, f_sub(Floats a, Floats b), A - B)
BY_LANE(Floats, f_mul(Floats a, Floats b), A * B)
BY_LANE(Floats, f_div(Floats a, Floats b), A / B)

BY_LANE(Doubles, d_each(double number), number)
BY_LANE(Doubles, d_load_ints(const int32_t *from), from[k])
BY_LANE(Doubles, d_add(Doubles a, Doubles b), A + B)
BY_LANE(Doubles, d_sub(Doubles a, Doubles b), A - B)
BY_LANE(Doubles, d_mul(Doubles a, Doubles b), A * B)
BY_LANE(Doubles, d_div(Doubles a, Doubles b), A / B)
BY_LANE(Ints, d_greater(Doubles a, Doubles b), -(a.lane[k / 2] > b.lane[k / 2]))

/* Each lane has the address of two doubles. */
ALWAYS_INLINE void d_gather_two(const void *const *from, Doubles *first, Doubles *second) {
    for (int k = 0; k < HALF; k++) {
        first->lane[k] = ((const double *)from[k])[0];
        second->lane[k] = ((const double *)from[k])[1];
    }
}

#undef A
#undef B
