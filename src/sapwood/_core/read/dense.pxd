# Reads one feature at one node into a `FeatureSlice`: as codes or, if it has few values, as a table of
# class weights by code straight away.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from ..table.columns cimport Column, code_t, gather
from ..util.memory cimport weight_t
from ..search.scan cimport FeatureSlice, add_row
from ..criteria.class_counts cimport add_by_class
from ..util.simd cimport Range, code_range


cdef struct DenseReader:
    uint32_t* codes
    uint32_t* known_codes
    int32_t* known_labels
    void* known_weights
    double* known_targets
    void* known_counts     # by class, and then the same for the missing rows
    # Each row's whole weight, shifted to its class's field of a word, so that one addition tallies
    # it. Up to `run` rows can be added before a field may overflow. -1 until made for the node.
    uint64_t* fields
    Py_ssize_t run


cdef inline void read_codes(DenseReader* reader, FeatureSlice* sample, const uint32_t* rows) noexcept nogil:
    gather(sample.column, rows, sample.n, reader.codes)
    cdef Range found = code_range(reader.codes, sample.n)
    sample.codes, sample.low, sample.high, sample.table = reader.codes, found.low, found.high, NULL


cdef inline void drop_missing(DenseReader* reader, FeatureSlice* sample, const weight_t* weights,
                              bint placing) noexcept nogil:
    """Narrow codes to the known rows. NodeSummary those and, if `placing` them, the missing ones."""
    cdef weight_t* counts = <weight_t*>reader.known_counts
    cdef weight_t* known_weights = <weight_t*>reader.known_weights
    cdef uint32_t* known_codes = reader.known_codes
    cdef int32_t* known_labels = reader.known_labels
    cdef const uint32_t* codes = sample.codes
    cdef const int32_t* labels = sample.labels
    cdef uint32_t code, missing = sample.column.n_values
    cdef Py_ssize_t i, n_known = 0, n_classes = sample.n_classes
    cdef int32_t label
    cdef weight_t weight
    memset(counts, 0, 2 * n_classes * sizeof(weight_t))
    placing |= sample.weighted_targets != NULL
    for i in range(sample.n if placing else 0):
        add_row(counts + (codes[i] == missing) * n_classes, labels, sample.weighted_targets, weights, i)
    if sample.weighted_targets != NULL:
        for i in range(sample.n):
            reader.known_targets[n_known] = sample.weighted_targets[i]
            n_known += codes[i] != missing
        sample.weighted_targets, n_known = reader.known_targets, 0
    for i in range(sample.n):
        code, label, weight = codes[i], labels[i], weights[i]
        known_codes[n_known], known_labels[n_known], known_weights[n_known] = code, label, weight
        n_known += code != missing
    if not placing:
        add_by_class(counts, n_classes, known_labels, known_weights, n_known)
    sample.codes, sample.labels, sample.n = known_codes, known_labels, n_known
    sample.missing, sample.high = counts + n_classes, code_range(known_codes, n_known).high


cdef inline void make_fields(DenseReader* reader, const FeatureSlice* sample,
                             const int32_t* weights) noexcept nogil:
    cdef int n_bits = 64 // sample.n_classes
    cdef int32_t heaviest = 1
    cdef Py_ssize_t i
    reader.run = 0
    if n_bits < 6:
        return
    for i in range(sample.n):
        reader.fields[i] = <uint64_t>weights[i] << (n_bits * sample.labels[i])
        heaviest = max(heaviest, weights[i])
    reader.run = ((<uint64_t>1 << n_bits) - 1) // heaviest


cdef inline void count_flags(const DenseReader* reader, const FeatureSlice* sample, const uint32_t* rows,
                             int32_t* table) noexcept nogil:
    """Fill the table of a two-valued column, in a register rather than in memory."""
    cdef const uint8_t* codes = <const uint8_t*>sample.column.codes
    cdef const uint64_t* fields = reader.fields
    cdef Py_ssize_t i, c, end, start = 0, n_classes = sample.n_classes
    cdef int n_bits = 64 // n_classes
    cdef uint64_t word, mask = (<uint64_t>1 << n_bits) - 1
    while start < sample.n:
        word, end = 0, min(start + reader.run, sample.n)
        for i in range(start, end):
            word += fields[i] * codes[rows[i]]
        for c in range(n_classes):
            table[n_classes + c] += word & mask
            word >>= n_bits
        start = end
    for c in range(n_classes):
        table[c] = (<const int32_t*>sample.total)[c] - table[n_classes + c]


cdef inline Py_ssize_t count_codes(const code_t* codes, const FeatureSlice* sample, const uint32_t* rows,
                                   const weight_t* weights, weight_t* table) noexcept nogil:
    """Return the number of missing rows."""
    cdef const int32_t* labels = sample.labels
    cdef const double* weighted_targets = sample.weighted_targets
    cdef Py_ssize_t i, code, n = sample.n, n_classes = sample.n_classes, n_missing = 0
    cdef Py_ssize_t missing = sample.column.n_values
    for i in range(n):
        code = codes[rows[i]]
        add_row(table + code * n_classes, labels, weighted_targets, weights, i)
        n_missing += code == missing
    return n_missing


cdef inline bint is_empty(const weight_t* counts, Py_ssize_t n_classes) noexcept nogil:
    cdef weight_t total = 0
    cdef Py_ssize_t c
    for c in range(n_classes):
        total += counts[c]
    return total == 0


cdef inline void read_table(DenseReader* reader, FeatureSlice* sample, const uint32_t* rows,
                            const weight_t* weights, weight_t* table) noexcept nogil:
    """NodeSummary a column of at most 16-bit codes. If some are missing, do as `drop_missing` does."""
    cdef const Column* column = sample.column
    cdef weight_t* known = <weight_t*>reader.known_counts
    cdef Py_ssize_t b, c, n_missing = 0, n_classes = sample.n_classes
    cdef bint counted = False
    memset(table, 0, (column.n_values + 1) * n_classes * sizeof(weight_t))
    if weight_t is int32_t:
        if column.n_values == 2 and not column.has_missing:
            if reader.run < 0:
                make_fields(reader, sample, weights)
            counted = reader.run >= 8
            if counted:
                count_flags(reader, sample, rows, table)
    if not counted and column.width == 1:
        n_missing = count_codes(<const uint8_t*>column.codes, sample, rows, weights, table)
    elif not counted:
        n_missing = count_codes(<const uint16_t*>column.codes, sample, rows, weights, table)
    sample.low = sample.high = column.n_values
    if n_missing == sample.n:
        return
    sample.low, sample.high, sample.n = 0, column.n_values - 1, sample.n - n_missing
    while is_empty(table + sample.low * n_classes, n_classes):
        sample.low += 1
    while is_empty(table + sample.high * n_classes, n_classes):
        sample.high -= 1
    sample.table = table + sample.low * n_classes
    if n_missing:
        sample.missing = table + column.n_values * n_classes
        memset(known, 0, n_classes * sizeof(weight_t))
        for b in range(sample.low, sample.high + 1):
            for c in range(n_classes):
                known[c] += table[b * n_classes + c]
