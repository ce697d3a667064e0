/* Kernels that read, rank and divide a node's rows. */

/* Four bytes from each row's code. The lanes after `last` repeat that one. */
ALWAYS_INLINE Ints load_codes(const void *codes, const uint32_t *rows, size_t width,
                              ptrdiff_t last) {
    const void *from[WIDTH];
    for (int k = 0; k < WIDTH; k++)
        from[k] = (const char *)codes + rows[k < last ? k : last] * width;
    return i_gather(from);
}

static Range gather_lanes(const void *codes, int width, const uint32_t *rows, ptrdiff_t n,
                          uint32_t *out) {
    const Ints mask = i_each((int32_t)(UINT32_MAX >> (32 - 8 * width)));
    const ptrdiff_t tail = (n - 1) & -WIDTH;
    Ints low = i_and(load_codes(codes, rows + tail, width, n - 1 - tail), mask), high = low;
    i_store(out + tail, low);
    if (WIDTH < LANES) i_store(out + tail + WIDTH, i_each_last(low));
    for (ptrdiff_t i = 0; i < tail; i += WIDTH) {
        Ints vector = width == 1 ? load_codes(codes, rows + i, 1, WIDTH)
                                 : load_codes(codes, rows + i, width, WIDTH);
        vector = i_and(vector, mask);
        low = i_min(low, vector), high = i_max(high, vector);
        i_store(out + i, vector);
    }
    return (Range){i_least(low), i_greatest(high)};
}

/* The next two have no padding to run into, so they are left to the compiler to vectorize. */

static Range code_range(const uint32_t *codes, ptrdiff_t n) {
    int32_t low = (int32_t)codes[0], high = low;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t code = (int32_t)codes[i];
        low = code < low ? code : low;
        high = code > high ? code : high;
    }
    return (Range){low, high};
}

static Range codes_around(const uint32_t *codes, ptrdiff_t n, int32_t bound) {
    int32_t below = 0, above = INT32_MAX;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t code = (int32_t)codes[i], is_left = -(code < bound);
        int32_t if_left = code & is_left, if_right = (code | is_left) & INT32_MAX;
        below = if_left > below ? if_left : below;
        above = if_right < above ? if_right : above;
    }
    return (Range){below, above};
}

static void count_smaller(const int32_t *numbers, int n, int32_t *counts) {
    for (int first = 0; first < n; first += LANES) {
        Ints own[PARTS], smaller[PARTS];
        for (int p = 0; p < PARTS; p++)
            own[p] = i_load(numbers + first + p * WIDTH), smaller[p] = i_each(0);
        for (int i = 0; i < n; i++)
            for (int p = 0; p < PARTS; p++)
                smaller[p] = i_sub(smaller[p], i_greater(own[p], i_each(numbers[i])));
        for (int p = 0; p < PARTS; p++) i_store(counts + first + p * WIDTH, smaller[p]);
    }
}

/* A partition works on whole vectors. The entries past the node's end count as right, so
 * they return to their places; those that the copy back runs over are saved and restored. */

ALWAYS_INLINE void divide_vector(void *array, void *spare, ptrdiff_t i, ptrdiff_t n_left,
                                 unsigned left) {
    Ints vector = i_load((uint32_t *)array + i);
    i_store((uint32_t *)array + n_left, i_set_first(vector, left));
    i_store((uint32_t *)spare + i - n_left, i_set_first(vector, left ^ ALL_LANES));
}

ALWAYS_INLINE void copy_back(void *array, const void *spare, ptrdiff_t n_left, ptrdiff_t end) {
    Ints after = i_load((uint32_t *)array + end);
    for (ptrdiff_t i = n_left; i < end; i += WIDTH) {
        KEEP_LOOP();
        i_store((uint32_t *)array + i, i_load((const uint32_t *)spare + i - n_left));
    }
    i_store((uint32_t *)array + end, after);
}

ALWAYS_INLINE void divide_in_place(void *array, unsigned left) {
    i_store(array, i_set_first(i_load(array), left));
}

/* The bits of a mask of doubles, as those of their halves. */
static const uint8_t DOUBLED[16] = {0,   3,   12,  15,  48,  51,  60,  63,
                                    192, 195, 204, 207, 240, 243, 252, 255};

/* It is compiled once for each size of weight, which is given in 32-bit words. */
ALWAYS_INLINE ptrdiff_t partition_as(const uint32_t *codes, ptrdiff_t n, int32_t bound,
                                     const RowArrays node, const RowArrays spare, int words,
                                     Range *around) {
    Ints below = i_each(0), above = i_each(INT32_MAX);
    ptrdiff_t i, n_left = 0;
    for (i = 0; i < n; i += WIDTH) {
        Ints inside = i_greater(i_each((int32_t)(n - i)), i_lane_numbers());
        Ints vector = i_select(inside, i_load(codes + i), i_each(INT32_MAX));
        Ints is_left = i_greater(i_each(bound), vector);
        unsigned left = i_mask_bits(is_left), first_half = left & ALL_LANES >> HALF;
        unsigned left_weights = words == 1 ? left : DOUBLED[first_half];
        below = i_max(below, i_and(vector, is_left));
        above = i_min(above, i_or(vector, i_shift_right(is_left, 1)));
        if (n * words <= WIDTH) {
            divide_in_place(node.rows, left);
            divide_in_place(node.labels, left);
            divide_in_place(node.weights, left_weights);
        } else {
            divide_vector(node.rows, spare.rows, i, n_left, left);
            divide_vector(node.labels, spare.labels, i, n_left, left);
            divide_vector(node.weights, spare.weights, words * i, words * n_left, left_weights);
            if (words == 2)
                divide_vector(node.weights, spare.weights, 2 * i + WIDTH,
                              2 * (n_left + N_SET[first_half]), DOUBLED[left >> HALF]);
        }
        n_left += N_SET[left];
    }
    if (n * words > WIDTH) {
        copy_back(node.rows, spare.rows, n_left, i);
        copy_back(node.labels, spare.labels, n_left, i);
        copy_back(node.weights, spare.weights, words * n_left, words * i);
    }
    *around = (Range){i_greatest(below), i_least(above)};
    return n_left;
}

static ptrdiff_t partition_lanes(const uint32_t *codes, ptrdiff_t n, int32_t bound,
                                 const RowArrays *node, const RowArrays *spare, size_t size,
                                 Range *around) {
    if (size == 4) return partition_as(codes, n, bound, *node, *spare, 1, around);
    return partition_as(codes, n, bound, *node, *spare, 2, around);
}
