/* Sorts the keys of a batch's pairs, one pair to a lane, by networks: a fixed series of steps, each
 * of which puts two vectors in order. Their cost does not depend on the data. */

#define KEYS(i) (keys + (i) * LANES)
#define ORDER(low, high)                  \
    {                                     \
        Ints lesser = i_min(low, high);   \
        high = i_max(low, high);          \
        low = lesser;                     \
    }

/* Batcher's odd-even merge network. `n` is a constant, so the steps beyond it vanish. */
ALWAYS_INLINE void sort_run(int32_t *keys, int n) {
    Ints v[NETWORK_ROWS];
    for (int i = 0; i < NETWORK_ROWS; i++) v[i] = i < n ? i_load(KEYS(i)) : i_each(0);
#define STEP(i, j) if (j < n) ORDER(v[i], v[j])
    STEP(0, 1) STEP(2, 3) STEP(0, 2) STEP(1, 3) STEP(1, 2) STEP(4, 5) STEP(6, 7) STEP(4, 6)
    STEP(5, 7) STEP(5, 6) STEP(0, 4) STEP(2, 6) STEP(2, 4) STEP(1, 5) STEP(3, 7) STEP(3, 5)
    STEP(1, 2) STEP(3, 4) STEP(5, 6) STEP(8, 9) STEP(10, 11) STEP(8, 10) STEP(9, 11) STEP(9, 10)
    STEP(12, 13) STEP(14, 15) STEP(12, 14) STEP(13, 15) STEP(13, 14) STEP(8, 12) STEP(10, 14)
    STEP(10, 12) STEP(9, 13) STEP(11, 15) STEP(11, 13) STEP(9, 10) STEP(11, 12) STEP(13, 14)
    STEP(0, 8) STEP(4, 12) STEP(4, 8) STEP(2, 10) STEP(6, 14) STEP(6, 10) STEP(2, 4) STEP(6, 8)
    STEP(10, 12) STEP(1, 9) STEP(5, 13) STEP(5, 9) STEP(3, 11) STEP(7, 15) STEP(7, 11) STEP(3, 5)
    STEP(7, 9) STEP(11, 13) STEP(1, 2) STEP(3, 4) STEP(5, 6) STEP(7, 8) STEP(9, 10) STEP(11, 12)
    STEP(13, 14)
#undef STEP
    for (int i = 0; i < NETWORK_ROWS; i++)
        if (i < n) {
            KEEP_LOOP();
            i_store(KEYS(i), v[i]);
        }
}

static void sort_short(int32_t *keys, ptrdiff_t n) {
    switch (n) {
    case 2: sort_run(keys, 2); break;
    case 3: sort_run(keys, 3); break;
    case 4: sort_run(keys, 4); break;
    case 5: sort_run(keys, 5); break;
    case 6: sort_run(keys, 6); break;
    case 7: sort_run(keys, 7); break;
    case 8: sort_run(keys, 8); break;
    case 9: case 10: sort_run(keys, 10); break;
    case 11: case 12: sort_run(keys, 12); break;
    case 13: case 14: case 15: case 16: sort_run(keys, 16); break;
    }
}

/* Longer lists are merged by Batcher's bitonic network, three levels to a pass over the memory. */

/* The first three levels of merging two sorted runs of `4 * step` rows each. */
static void begin_merge(int32_t *keys, ptrdiff_t step) {
    for (ptrdiff_t j = 0; j < step; j++) {
        Ints low[4], high[4];
        for (int q = 0; q < 4; q++) {
            low[q] = i_load(KEYS(j + q * step));
            high[3 - q] = i_load(KEYS((8 - q) * step - 1 - j));
            ORDER(low[q], high[3 - q])
        }
        ORDER(low[0], low[2]) ORDER(low[1], low[3]) ORDER(low[0], low[1]) ORDER(low[2], low[3])
        ORDER(high[0], high[2]) ORDER(high[1], high[3])
        ORDER(high[0], high[1]) ORDER(high[2], high[3])
        for (int q = 0; q < 4; q++) {
            i_store(KEYS(j + q * step), low[q]);
            i_store(KEYS((8 - q) * step - 1 - j), high[3 - q]);
        }
    }
}

/* The next one, two or three levels, for each `size` rows that are `step` apart. */
ALWAYS_INLINE void continue_merge(int32_t *keys, ptrdiff_t n, int size, ptrdiff_t step) {
    for (ptrdiff_t start = 0; start < n; start += size * step)
        for (ptrdiff_t j = start; j < start + step; j++) {
            Ints v[8];
            for (int q = 0; q < size; q++) v[q] = i_load(KEYS(j + q * step));
            for (int q = 0; q < 4 && size == 8; q++) ORDER(v[q], v[q + 4])
            for (int q = 0; q < size && size >= 4; q += 4) {
                ORDER(v[q], v[q + 2]) ORDER(v[q + 1], v[q + 3])
            }
            for (int q = 0; q < size; q += 2) {
                ORDER(v[q], v[q + 1])
                i_store(KEYS(j + q * step), v[q]);
                i_store(KEYS(j + (q + 1) * step), v[q + 1]);
            }
        }
}

/* Padding sorts last and so never moves. Steps that would meet only padding are left out. */
static void sort_long(int32_t *keys, ptrdiff_t n) {
    for (ptrdiff_t start = 0; start < n; start += NETWORK_ROWS)
        sort_short(KEYS(start), n - start < NETWORK_ROWS ? n - start : NETWORK_ROWS);
    for (ptrdiff_t run = NETWORK_ROWS; run < n; run *= 2)
        for (ptrdiff_t start = 0; start + run < n; start += 2 * run) {
            ptrdiff_t n_merged = n - start < 2 * run ? n - start : 2 * run, unsorted = run / 4;
            begin_merge(KEYS(start), unsorted);
            for (; unsorted >= 8; unsorted /= 8)
                continue_merge(KEYS(start), n_merged, 8, unsorted / 8);
            if (unsorted == 4) continue_merge(KEYS(start), n_merged, 4, 1);
            if (unsorted == 2) continue_merge(KEYS(start), n_merged, 2, 1);
        }
}

ALWAYS_INLINE int32_t *keys_of(const PairLanes *lanes, ptrdiff_t pair) {
    return lanes->keys + (pair & -LANES) * lanes->room + pair % LANES;
}

static void sort_pairs(const PairLanes *given) {
    const PairLanes lanes = *given;
    const Ints padding = i_each(INT32_MAX >> lanes.index_bits << lanes.index_bits);
    for (ptrdiff_t pair = 0; pair < lanes.n_pairs; pair += WIDTH) {
        int32_t *keys = keys_of(&lanes, pair);
        Ints mask = i_load(lanes.code_masks + pair), lowest = i_load(lanes.sorted_first + pair);
        Ints index = i_each(0), end = i_load(lanes.n_rows + pair);
        for (ptrdiff_t i = 0; i < lanes.most_rows; i++, index = i_add(index, i_each(1))) {
            Ints code = i_and(i_load(KEYS(i)), mask);
            code = i_and_not(i_add(code, i_each(1)), i_equal(code, lowest));
            Ints key = i_or(i_shift_left(code, lanes.index_bits), index);
            i_store(KEYS(i), i_select(i_greater(end, index), key, padding));
        }
        for (ptrdiff_t i = lanes.most_rows; i < lanes.room; i++) i_store(KEYS(i), padding);
        if (lanes.most_rows <= NETWORK_ROWS) sort_short(keys, lanes.most_rows);
        else sort_long(keys, lanes.most_rows);
    }
}
