/* Finds the best cut of each of a batch's pairs from its sorted keys, one pair to a lane. A cut's
 * place is that of the last key on its left. */

enum {
    MAX_EXACT_WEIGHT = 40, /* up to this, float32 orders Gini's scores exactly */
    SCORE_ROUNDING = 16    /* beyond it, scores this many floats apart are in the right order */
};

/* The scratch arrays have a vector for each place. */
#define AT(array, i) ((array) + (i) * WIDTH)

/* For one vector of pairs, write where each place's term is, in bytes, and a mask of whether a cut
 * is allowed there. Count the pairs' gaps too. */
ALWAYS_INLINE void read_keys(const PairLanes *lanes, ptrdiff_t pair, int term_shift,
                             int32_t *offsets, int32_t *allowed) {
    const int32_t *keys = keys_of(lanes, pair);
    const Ints index_mask = i_each((1 << lanes->index_bits) - 1), one = i_each(1);
    const Ints first_term = i_load(lanes->first_terms + pair);
    const Ints last = i_sub(i_load(lanes->n_rows + pair), one);
    Ints first = i_each(lanes->min_rows - 1), end = i_sub(last, first);
    Ints place = i_each(0), n_gaps = place, key = i_load(keys);
    if (lanes->only_places) {
        Ints only = i_load(lanes->only_places + pair);
        first = i_max(first, only), end = i_min(end, i_add(only, one));
    }
    for (ptrdiff_t i = 0;; i++, place = i_add(place, one)) {
        Ints term = i_add(i_and(key, index_mask), first_term);
        i_store(AT(offsets, i), i_shift_left(term, term_shift));
        if (i + 1 == lanes->most_rows) break;
        Ints next = i_load(KEYS(i + 1));
        /* The codes differ, and the left one is not a missing value that was sorted first. */
        Ints is_gap = i_greater(i_min(key, i_xor(key, next)), index_mask);
        Ints is_inside = i_and_not(i_greater(end, place), i_greater(first, place));
        n_gaps = i_sub(n_gaps, i_and(is_gap, i_greater(last, place)));
        i_store(AT(allowed, i), i_and(is_gap, is_inside));
        key = next;
    }
    i_store(lanes->n_gaps + pair, n_gaps);
}

static void sweep_targets(const PairLanes *given, const RowTerms *terms) {
    const PairLanes lanes = *given;
    int32_t *const offsets = lanes.scratch, *const allowed = AT(offsets, lanes.most_rows);
    for (ptrdiff_t pair = 0; pair < lanes.n_pairs; pair += WIDTH) {
        const void *from[HALF];
        Doubles total[2], slack[2], weight[2], sum[2], to_beat[2], best_weight[2];
        Ints best_place[2], place = i_each(0);
        read_keys(&lanes, pair, 4, offsets, allowed);
        for (int h = 0; h < 2; h++) {
            for (int k = 0; k < HALF; k++)
                from[k] = terms + lanes.first_terms[pair + h * HALF + k] - 1;
            d_gather_two(from, &total[h], &slack[h]);
            weight[h] = sum[h] = best_weight[h] = d_each(0);
            to_beat[h] = d_each(-1), best_place[h] = place;
        }
        for (ptrdiff_t i = 0; i < lanes.most_rows - 1; i++, place = i_add(place, i_each(1)))
            for (int h = 0; h < 2; h++) {
                Doubles row_weight, deviation;
                for (int k = 0; k < HALF; k++)
                    from[k] = (const char *)terms + AT(offsets, i)[h * HALF + k];
                d_gather_two(from, &row_weight, &deviation);
                weight[h] = d_add(weight[h], row_weight), sum[h] = d_add(sum[h], deviation);
                Doubles score =
                    d_div(d_mul(sum[h], sum[h]), d_mul(weight[h], d_sub(total[h], weight[h])));
                Ints is_better =
                    i_and(d_greater(score, to_beat[h]), i_load_twice(AT(allowed, i) + h * HALF));
                to_beat[h] = d_select(is_better, d_add(score, slack[h]), to_beat[h]);
                best_weight[h] = d_select(is_better, weight[h], best_weight[h]);
                best_place[h] = i_max(best_place[h], i_and(is_better, place));
            }
        for (int h = 0; h < 2; h++) {
            Doubles gain = d_mul(d_add(total[h], total[h]), d_sub(to_beat[h], slack[h]));
            d_store(lanes.gains + pair + h * HALF,
                    d_select(d_greater(to_beat[h], d_each(-1)), gain, d_each(NO_GAIN)));
            d_store(lanes.left_weights + pair + h * HALF, best_weight[h]);
        }
        i_store(lanes.n_left + pair,
                i_add(i_even_lanes(best_place[0], best_place[1]), i_each(1)));
    }
}

/* By place, for one vector of pairs. */
typedef struct {
    int32_t *allowed, *terms, *addends;
    int32_t *left, *right; /* each side's sum of squared class weights */
} GiniSums;

/* A cut of each pair. */
typedef struct { int32_t weight[WIDTH], left[WIDTH], right[WIDTH], place[WIDTH]; } GiniCuts;

ALWAYS_INLINE Ints take_lowest_bit(Ints *bits) {
    Ints lowest = i_and(*bits, i_sub(i_each(0), *bits));
    *bits = i_xor(*bits, lowest);
    return lowest;
}

/* Take two classes from each lane's `classes`, and sum them in the two halves of a word. */
ALWAYS_INLINE void add_squares(const GiniSums *sums, ptrdiff_t n, Ints *classes, int is_first) {
    const Ints none = i_each(0), one = take_lowest_bit(classes), other = take_lowest_bit(classes);
    Ints left = none, right = none;
    for (ptrdiff_t i = 0; i < n; i++) {
        Ints term = i_load(AT(sums->terms, i));
        Ints low = i_and_not(i_and(term, i_each(0xFFFF)), i_equal(i_and(term, one), none));
        Ints high = i_and_not(i_shift_left(term, 16), i_equal(i_and(term, other), none));
        i_store(AT(sums->addends, i), i_or(low, high));
        right = i_add(right, i_or(low, high));
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        Ints moved = i_load(AT(sums->addends, i));
        left = i_add(left, moved), right = i_sub(right, moved);
        Ints left_before = is_first ? none : i_load(AT(sums->left, i));
        Ints right_before = is_first ? none : i_load(AT(sums->right, i));
        i_store(AT(sums->left, i), i_add(left_before, i_square_halves(left)));
        i_store(AT(sums->right, i), i_add(right_before, i_square_halves(right)));
    }
}

/* Choose one lane's cut in double precision, since two of them screened nearly alike. */
static void settle_gini(const GiniSums *sums, ptrdiff_t n, int k, double total, double slack,
                        GiniCuts *best) {
    double to_beat = 0;
    int32_t weight = 0;
    for (int32_t i = 0; i < n - 1; i++) {
        weight += AT(sums->terms, i)[k] & 0xFFFF;
        if (!AT(sums->allowed, i)[k]) continue;
        int32_t left = AT(sums->left, i)[k], right = AT(sums->right, i)[k];
        double rest = total - weight;
        double score = (left * rest + (double)right * weight) / (weight * rest);
        if (score > to_beat) {
            to_beat = score + slack;
            best->weight[k] = weight, best->left[k] = left, best->right[k] = right;
            best->place[k] = i;
        }
    }
}

/* A cut scores the node's weight less its cost. Floats that are not negative are ordered as their
 * bits are. */
ALWAYS_INLINE void choose_gini(const PairLanes *lanes, const GiniSums *sums, Ints total,
                               GiniCuts *best) {
    const Ints none = i_each(0);
    Ints weight = none, top = none, second = none, place = none;
    Ints best_weight = none, best_left = none, best_right = none, best_place = none;
    for (ptrdiff_t i = 0; i < lanes->most_rows - 1; i++, place = i_add(place, i_each(1))) {
        Ints left = i_load(AT(sums->left, i)), right = i_load(AT(sums->right, i));
        weight = i_add(weight, i_and(i_load(AT(sums->terms, i)), i_each(0xFFFF)));
        Floats own = f_from_ints(weight), rest = f_from_ints(i_sub(total, weight));
        Floats both = f_add(f_mul(f_from_ints(left), rest), f_mul(f_from_ints(right), own));
        Ints score = i_and(f_bits(f_div(both, f_mul(own, rest))), i_load(AT(sums->allowed, i)));
        Ints is_better = i_greater(score, top);
        second = i_max(second, i_min(score, top)), top = i_max(top, score);
        best_weight = i_select(is_better, weight, best_weight);
        best_left = i_select(is_better, left, best_left);
        best_right = i_select(is_better, right, best_right);
        best_place = i_select(is_better, place, best_place);
    }
    i_store(best->weight, best_weight), i_store(best->place, best_place);
    i_store(best->left, best_left), i_store(best->right, best_right);
    Ints is_close = i_greater(second, i_max(i_sub(top, i_each(SCORE_ROUNDING + 1)), none));
    unsigned unsure = i_mask_bits(i_and(is_close, i_greater(total, i_each(MAX_EXACT_WEIGHT))));
    if (unsure) {
        int32_t totals[WIDTH];
        i_store(totals, total);
        for (int k = 0; k < WIDTH; k++)
            if (unsure >> k & 1)
                settle_gini(sums, lanes->most_rows, k, totals[k], lanes->tie * totals[k], best);
    }
}

static void sweep_gini(const PairLanes *given, const SmallRow *rows) {
    const PairLanes lanes = *given;
    const ptrdiff_t n = lanes.most_rows;
    int32_t *const own = lanes.scratch;
    const GiniSums sums = {own, AT(own, n), AT(own, 2 * n), AT(own, 3 * n), AT(own, 4 * n)};
    for (ptrdiff_t pair = 0; pair < lanes.n_pairs; pair += WIDTH) {
        Ints total = i_each(0), classes = total, n_after = i_load(lanes.n_rows + pair);
        read_keys(&lanes, pair, 3, sums.terms, sums.allowed);
        for (ptrdiff_t i = 0; i < n; i++, n_after = i_sub(n_after, i_each(1))) {
            const void *from[WIDTH];
            for (int k = 0; k < WIDTH; k++)
                from[k] = (const char *)&rows->term + AT(sums.terms, i)[k];
            Ints term = i_and(i_gather(from), i_greater(n_after, i_each(0)));
            total = i_add(total, term), classes = i_or(classes, term);
            i_store(AT(sums.terms, i), term);
        }
        total = i_and(total, i_each(0xFFFF)), classes = i_and_not(classes, i_each(0xFFFF));
        add_squares(&sums, n, &classes, 1);
        while (i_mask_bits(i_equal(classes, i_each(0))) != ALL_LANES)
            add_squares(&sums, n, &classes, 0);

        GiniCuts best;
        int32_t totals[WIDTH];
        choose_gini(&lanes, &sums, total, &best);
        i_store(totals, total);
        for (int h = 0; h < WIDTH; h += HALF) {
            Doubles whole = d_load_ints(totals + h), weight = d_load_ints(best.weight + h);
            Doubles rest = d_sub(whole, weight), product = d_mul(weight, rest);
            Doubles both = d_add(d_mul(d_load_ints(best.left + h), rest),
                                 d_mul(d_load_ints(best.right + h), weight));
            Doubles unsplit = d_mul(d_load_ints(AT(sums.left, n - 1) + h), product);
            Doubles gain = d_div(d_sub(d_mul(both, whole), unsplit), d_mul(product, whole));
            d_store(lanes.gains + pair + h,
                    d_select(d_greater(weight, d_each(0)), gain, d_each(NO_GAIN)));
            d_store(lanes.left_weights + pair + h, weight);
        }
        Ints weight = i_load(best.weight);
        Ints is_left_pure = i_equal(i_load(best.left), i_square_halves(weight));
        Ints is_right_pure = i_equal(i_load(best.right), i_square_halves(i_sub(total, weight)));
        i_store(lanes.pure_sides + pair,
                i_or(i_and(is_left_pure, i_each(1)), i_and(is_right_pure, i_each(2))));
        i_store(lanes.n_left + pair, i_add(i_load(best.place), i_each(1)));
    }
}
