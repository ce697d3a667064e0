# Reads a dense column at a node into a `FeatureSlice`: as codes or, if it has few values, as a
# table of sums by code straight away.

from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from ..criteria.class_counts cimport add_by_class
from ..criteria.criterion cimport REGRESSION
from ..table.columns cimport Column, code_t
from ..util.memory cimport Scratch, weight_t
from ..vector.lanes cimport PADDING, Range, kernels
from .feature_slice cimport FeatureSlice, add_row


cdef struct DenseReader:
    uint32_t* codes        # of the node's rows
    uint32_t* known_codes  # these four: of the rows whose value is known
    int32_t* known_labels
    void* known_weights
    double* known_targets
    void* known_counts     # by class, and then the same for the missing rows
    # Each row's whole weight, shifted to its class's field of a word, so that one addition tallies
    # it. Up to `run` rows can be added before a field may overflow. -1 until made for the node.
    uint64_t* fields
    Py_ssize_t run
    Py_ssize_t n_tables, n_flag_tables  # read so far, for `Grower.runs`


cdef inline int make_dense_reader(DenseReader* reader, Py_ssize_t n_rows, Py_ssize_t n_classes,
                                  Scratch scratch) except -1:
    reader.codes = <uint32_t*>scratch.take_unset(n_rows + PADDING, sizeof(uint32_t))
    reader.known_codes = <uint32_t*>scratch.take(n_rows + PADDING, sizeof(uint32_t))
    reader.known_labels = <int32_t*>scratch.take_unset(n_rows, sizeof(int32_t))
    reader.known_weights = scratch.take_unset(n_rows, sizeof(double))
    reader.known_targets = <double*>scratch.take_unset(n_rows, sizeof(double))
    reader.known_counts = scratch.take(2 * n_classes, sizeof(double))
    reader.fields = <uint64_t*>scratch.take_unset(n_rows, sizeof(uint64_t))
    return 0


cdef inline void read_codes(DenseReader* reader, FeatureSlice* feature,
                            const uint32_t* rows) noexcept nogil:
    cdef const Column* column = feature.column
    cdef Range found = kernels.gather_lanes(column.codes, column.width, rows, feature.n,
                                            reader.codes)
    feature.codes, feature.table = reader.codes, NULL
    feature.low, feature.high = found.low, found.high


cdef inline void drop_missing(DenseReader* reader, FeatureSlice* feature, const weight_t* weights,
                              bint placing) noexcept nogil:
    """Narrow codes to the known rows. Sum those and, if `placing` them, the missing ones."""
    cdef weight_t* counts = <weight_t*>reader.known_counts
    cdef weight_t* known_weights = <weight_t*>reader.known_weights
    cdef uint32_t* known_codes = reader.known_codes
    cdef int32_t* known_labels = reader.known_labels
    cdef const uint32_t* codes = feature.codes
    cdef const int32_t* labels = feature.labels
    cdef uint32_t code, missing = feature.column.n_values
    cdef Py_ssize_t i, n_known = 0, n_classes = feature.n_classes
    cdef int32_t label
    cdef weight_t weight
    memset(counts, 0, 2 * n_classes * sizeof(weight_t))
    placing |= feature.task == REGRESSION
    if placing:
        for i in range(feature.n):
            add_row(counts + (codes[i] == missing) * n_classes, feature, weights, i)
    if feature.task == REGRESSION:
        for i in range(feature.n):
            reader.known_targets[n_known] = feature.weighted_targets[i]
            n_known += codes[i] != missing
        feature.weighted_targets, n_known = reader.known_targets, 0
    for i in range(feature.n):
        code, label, weight = codes[i], labels[i], weights[i]
        known_codes[n_known], known_labels[n_known], known_weights[n_known] = code, label, weight
        n_known += code != missing
    if not placing:
        add_by_class(counts, n_classes, known_labels, known_weights, n_known)
    feature.codes, feature.labels, feature.n = known_codes, known_labels, n_known
    feature.missing = counts + n_classes
    feature.high = kernels.code_range(known_codes, n_known).high


cdef inline void make_fields(DenseReader* reader, const FeatureSlice* feature,
                             const int32_t* weights) noexcept nogil:
    cdef int n_bits = 64 // feature.n_classes
    cdef int32_t heaviest = 1
    cdef Py_ssize_t i
    reader.run = 0
    if n_bits < 6:
        return
    for i in range(feature.n):
        reader.fields[i] = <uint64_t>weights[i] << (n_bits * feature.labels[i])
        heaviest = max(heaviest, weights[i])
    reader.run = ((<uint64_t>1 << n_bits) - 1) // heaviest


cdef inline void count_flags(const DenseReader* reader, const FeatureSlice* feature,
                             const uint32_t* rows, int32_t* table) noexcept nogil:
    """Fill the table of a two-valued column, in a register rather than in memory."""
    cdef const uint8_t* codes = <const uint8_t*>feature.column.codes
    cdef const uint64_t* fields = reader.fields
    cdef Py_ssize_t i, c, end, start = 0, n_classes = feature.n_classes
    cdef int n_bits = 64 // n_classes
    cdef uint64_t word, mask = (<uint64_t>1 << n_bits) - 1
    while start < feature.n:
        word, end = 0, min(start + reader.run, feature.n)
        for i in range(start, end):
            word += fields[i] * codes[rows[i]]
        for c in range(n_classes):
            table[n_classes + c] += word & mask
            word >>= n_bits
        start = end
    for c in range(n_classes):
        table[c] = (<const int32_t*>feature.total)[c] - table[n_classes + c]


cdef inline Py_ssize_t count_codes(const code_t* codes, const FeatureSlice* feature,
                                   const uint32_t* rows, const weight_t* weights,
                                   weight_t* table) noexcept nogil:
    """Add each row to its code's sums in `table`. Return the number of missing rows."""
    cdef Py_ssize_t i, code, n = feature.n, n_classes = feature.n_classes, n_missing = 0
    cdef Py_ssize_t missing = feature.column.n_values
    for i in range(n):
        code = codes[rows[i]]
        add_row(table + code * n_classes, feature, weights, i)
        n_missing += code == missing
    return n_missing


cdef inline bint is_empty(const weight_t* counts, Py_ssize_t n_classes) noexcept nogil:
    cdef weight_t total = 0
    cdef Py_ssize_t c
    for c in range(n_classes):
        total += counts[c]
    return total == 0


cdef inline void read_table(DenseReader* reader, FeatureSlice* feature, const uint32_t* rows,
                            const weight_t* weights, weight_t* table) noexcept nogil:
    """Tally a column of at most 16-bit codes. If some are missing, do as `drop_missing` does."""
    cdef const Column* column = feature.column
    cdef weight_t* known = <weight_t*>reader.known_counts
    cdef Py_ssize_t b, c, n_missing = 0, n_classes = feature.n_classes
    cdef bint counted = False
    reader.n_tables += 1
    memset(table, 0, (column.n_values + 1) * n_classes * sizeof(weight_t))
    if weight_t is int32_t:
        if column.n_values == 2 and not column.has_missing:
            if reader.run < 0:
                make_fields(reader, feature, weights)
            counted = reader.run >= 8
            if counted:
                reader.n_flag_tables += 1
                count_flags(reader, feature, rows, table)
    if not counted and column.width == 1:
        n_missing = count_codes(<const uint8_t*>column.codes, feature, rows, weights, table)
    elif not counted:
        n_missing = count_codes(<const uint16_t*>column.codes, feature, rows, weights, table)
    feature.low = feature.high = column.n_values
    if n_missing == feature.n:
        return
    feature.low, feature.high, feature.n = 0, column.n_values - 1, feature.n - n_missing
    while is_empty(table + feature.low * n_classes, n_classes):
        feature.low += 1
    while is_empty(table + feature.high * n_classes, n_classes):
        feature.high -= 1
    feature.table = table + feature.low * n_classes
    if n_missing:
        feature.missing = table + column.n_values * n_classes
        memset(known, 0, n_classes * sizeof(weight_t))
        for b in range(feature.low, feature.high + 1):
            for c in range(n_classes):
                known[c] += table[b * n_classes + c]
