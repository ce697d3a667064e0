/* Kernels that count and score a feature's cuts. */

static void count_lanes(const uint32_t *codes, const uint32_t *addends, ptrdiff_t n, int32_t low,
                        ptrdiff_t n_lanes, uint32_t *words) {
    const Ints by_row = i_each(-(low < 0));
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        Ints thresholds[PARTS], sums[PARTS];
        for (int p = 0; p < PARTS; p++) {
            ptrdiff_t lane = first + p * WIDTH;
            thresholds[p] = i_select(by_row, i_load(codes + (low < 0 ? lane : 0)),
                                     i_add(i_each((int32_t)(low + lane)), i_lane_numbers()));
            sums[p] = i_each(0);
        }
        for (ptrdiff_t start = 0; start < n; start += WIDTH)
            for (int k = 0; k < WIDTH; k++) {
                Ints code = i_each(codes[start + k]), addend = i_each(addends[start + k]);
                for (int p = 0; p < PARTS; p++)
                    sums[p] = i_add(sums[p], i_and_not(addend, i_greater(code, thresholds[p])));
            }
        for (int p = 0; p < PARTS; p++) i_store(words + first + p * WIDTH, sums[p]);
    }
}

static void prefix_lanes(uint32_t *bins, ptrdiff_t step, ptrdiff_t n_lanes, ptrdiff_t n_words,
                         uint32_t *words) {
    for (ptrdiff_t word = 0; word < n_words; word++, bins += step, words += n_lanes) {
        Ints carry = i_each(0);
        for (ptrdiff_t i = 0; i < n_lanes; i += WIDTH) {
            Ints sums = i_running_sums(i_load(bins + i));
            i_store(bins + i, i_each(0));
            i_store(words + i, i_add(sums, carry));
            carry = i_add(carry, i_each_last(sums));
        }
    }
}

/* Floats that are not negative are ordered as their bits are, which the next two rely on. */

static float score_lanes(const uint32_t *words, ptrdiff_t n_lanes, const ClassField *fields,
                         ptrdiff_t n_classes, float total, float *scores) {
    Ints top = i_each(0);
    for (ptrdiff_t first = 0; first < n_lanes; first += LANES) {
        Floats weight[PARTS], left[PARTS], right[PARTS];
        for (int p = 0; p < PARTS; p++) weight[p] = left[p] = right[p] = f_each(0);
        for (const ClassField *field = fields; field < fields + n_classes; field++)
            for (int p = 0; p < PARTS; p++) {
                Ints word = i_load(words + field->word * n_lanes + first + p * WIDTH);
                Floats count =
                    f_from_ints(i_and(i_shift_right(word, field->shift), i_each(field->mask)));
                Floats rest = f_sub(f_each(field->total), count);
                weight[p] = f_add(weight[p], count);
                left[p] = f_add(left[p], f_mul(count, count));
                right[p] = f_add(right[p], f_mul(rest, rest));
            }
        for (int p = 0; p < PARTS; p++) {
            Floats rest = f_sub(f_each(total), weight[p]);
            Ints product = i_max(f_bits(f_mul(weight[p], rest)), f_bits(f_each(1)));
            Floats sum = f_add(f_mul(left[p], rest), f_mul(right[p], weight[p]));
            Ints score = f_bits(f_div(sum, f_from_bits(product)));
            i_store(scores + first + p * WIDTH, score);
            top = i_max(top, score);
        }
    }
    int32_t top_bits = i_greatest(top);
    memcpy(&total, &top_bits, sizeof total);
    return total;
}

static ptrdiff_t find_lanes(const float *scores, ptrdiff_t n_lanes, float least, int32_t *found) {
    const Ints too_low = i_each(load_word(&least) - 1);
    ptrdiff_t n = 0;
    for (int32_t first = 0; first < n_lanes; first += WIDTH) {
        unsigned bits = i_mask_bits(i_greater(i_load(scores + first), too_low));
        i_store(found + n, i_set_first(i_add(i_lane_numbers(), i_each(first)), bits));
        n += N_SET[bits];
    }
    return n;
}

static double score_sums(const double *weights, const double *sums, ptrdiff_t n, RowTerms start,
                         double total, double *scores) {
    Doubles top = d_each(0);
    double tops[HALF];
    for (ptrdiff_t i = 0; i < n; i += HALF) {
        Doubles weight = d_add(d_load(weights + i), d_each(start.weight));
        Doubles sum = d_add(d_load(sums + i), d_each(start.deviation));
        Doubles score = d_div(d_mul(sum, sum), d_mul(weight, d_sub(d_each(total), weight)));
        Ints is_inside = i_greater(i_each((int32_t)(n - i)), i_load_twice(LANE_NUMBERS));
        d_store(scores + i, score);
        top = d_select(i_and(is_inside, d_greater(score, top)), score, top);
    }
    d_store(tops, top);
    for (int k = 1; k < HALF; k++) tops[0] = tops[k] > tops[0] ? tops[k] : tops[0];
    return tops[0];
}

static uint32_t count_below(const uint32_t *codes, const uint32_t *addends, ptrdiff_t n,
                            uint32_t bound) {
    Ints sums = i_each(0);
    for (ptrdiff_t i = 0; i < n; i += WIDTH)
        sums = i_add(sums, i_and(i_greater(i_each(bound), i_load(codes + i)), i_load(addends + i)));
    return (uint32_t)i_sum(sums);
}

ALWAYS_INLINE double sum_of_lanes(const Doubles *parts) {
    double sums[LANES / 2];
    for (int p = 0; p < PARTS; p++) d_store(sums + p * HALF, d_add(parts[p], parts[p + PARTS]));
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static RowTerms sum_below(const uint32_t *codes, const double *weights, const double *deviations,
                          ptrdiff_t n, uint32_t bound) {
    Doubles weight[DOUBLE_PARTS], deviation[DOUBLE_PARTS];
    for (int p = 0; p < DOUBLE_PARTS; p++) weight[p] = deviation[p] = d_each(0);
    for (ptrdiff_t first = 0; first < n; first += LANES)
        for (int p = 0; p < DOUBLE_PARTS; p++) {
            ptrdiff_t i = first + p * HALF;
            Ints is_left = i_greater(i_each(bound), i_load_twice((const int32_t *)codes + i));
            weight[p] = d_add(weight[p], d_where(is_left, d_load(weights + i)));
            deviation[p] = d_add(deviation[p], d_where(is_left, d_load(deviations + i)));
        }
    return (RowTerms){sum_of_lanes(weight), sum_of_lanes(deviation)};
}
