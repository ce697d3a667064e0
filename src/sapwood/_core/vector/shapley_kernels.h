/* Kernels that take rows down and up one edge of a tree, for predict/shapley.pyx. */

/* `passes` and `fails` are 1 or 0. `others` is the ratio of a lane that does neither, or else 0. */
typedef struct { Doubles passes, fails, others; } LaneCases;

ALWAYS_INLINE LaneCases classify_lanes(const Edge *edge, ptrdiff_t first) {
    Ints taken = i_load_twice(edge->taken + first);
    Ints passed = i_load(edge->passed + first);
    Doubles either = d_from_bits(i_and_not(passed, i_equal(taken, i_each(0))));
    LaneCases cases;
    cases.passes = d_where(i_equal(taken, i_each(edge->branch)), either);
    cases.fails = d_sub(either, cases.passes);
    cases.others = d_times(d_sub(d_each(1), either), edge->fraction);
    return cases;
}

ALWAYS_INLINE Doubles lane_ratios(const LaneCases *cases, EdgePoint point) {
    return d_add(d_add(d_times(cases->passes, point.pass_ratio),
                       d_times(cases->fails, point.fail_ratio)), cases->others);
}

/* Both kernels take two vectors of each group at a time, which is what the registers hold. */

static void scale_lanes(const Edge *edge, const double *above, double *below, double *passes) {
    const Edge own = *edge;
    for (ptrdiff_t first = 0; first < own.n_lanes; first += WIDTH) {
        ptrdiff_t at = (first & -LANES) * own.n_points + first % LANES;
        LaneCases cases[2];
        for (int h = 0; h < 2; h++) {
            cases[h] = classify_lanes(&own, first + h * HALF);
            d_store(passes + first + h * HALF, cases[h].passes);
        }
        for (ptrdiff_t q = 0; q < own.n_points; q++, at += LANES) {
            EdgePoint point = own.points[q];
            for (int h = 0; h < 2; h++)
                d_store(below + at + h * HALF,
                        d_mul(d_load(above + at + h * HALF), lane_ratios(&cases[h], point)));
        }
    }
}

/* It is compiled once for each pair of flags. */
ALWAYS_INLINE void credit_as(const Edge own, int is_leaf, double value, const double *source,
                             int is_first, double *sums, double *credits) {
    for (ptrdiff_t first = 0; first < own.n_lanes; first += WIDTH) {
        ptrdiff_t at = (first & -LANES) * own.n_points + first % LANES;
        LaneCases cases[2];
        Doubles if_passes[2], if_fails[2];
        for (int h = 0; h < 2; h++) {
            cases[h] = classify_lanes(&own, first + h * HALF);
            if_passes[h] = if_fails[h] = d_each(0);
        }
        for (ptrdiff_t q = 0; q < own.n_points; q++, at += LANES) {
            EdgePoint point = own.points[q];
            for (int h = 0; h < 2; h++) {
                double *to = sums + at + h * HALF;
                Doubles sum = d_load(source + at + h * HALF);
                if (is_leaf) sum = d_times(d_mul(sum, lane_ratios(&cases[h], point)), value);
                if (is_first) d_store(to, sum);
                else d_store(to, d_add(d_load(to), sum));
                if_passes[h] = d_add(if_passes[h], d_times(sum, point.pass_credit));
                if_fails[h] = d_add(if_fails[h], d_times(sum, point.fail_credit));
            }
        }
        for (int h = 0; h < 2; h++) {
            double *to = credits + first + h * HALF;
            Doubles credit = d_add(d_mul(cases[h].passes, if_passes[h]),
                                   d_mul(cases[h].fails, if_fails[h]));
            d_store(to, d_add(d_load(to), credit));
        }
    }
}

static void credit_lanes(const Edge *edge, const double *value, const double *source, int is_first,
                         double *sums, double *credits) {
    if (value && is_first) credit_as(*edge, 1, *value, source, 1, sums, credits);
    else if (value) credit_as(*edge, 1, *value, source, 0, sums, credits);
    else if (is_first) credit_as(*edge, 0, 0, source, 1, sums, credits);
    else credit_as(*edge, 0, 0, source, 0, sums, credits);
}
