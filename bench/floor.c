/* The least that any histogram search must do: fetch a row's code and add its weight to a bin. */
void gather_and_count(const unsigned *codes, const unsigned *rows, const int *labels,
                      const int *weights, long n, int shift, int *table) {
    for (long i = 0; i < n; i++) table[(codes[rows[i]] >> shift) * 2 + labels[i]] += weights[i];
}
