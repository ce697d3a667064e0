# Reads a sparse column at a node, in time that follows its stored values.
#
# The rows that hold a zero enter the sample as one row for each class, with their summed weight.

from libc.stdint cimport int32_t, int64_t, uint32_t

from ..table.columns cimport Column, stored_code
from ..util.memory cimport Scratch, weight_t
from ..search.scan cimport FeatureSlice
from ..util.simd cimport Range, code_range


cdef struct SparseReader:
    int64_t* places       # of each row: `base` plus its place in the node; less if not in it
    int64_t base, next_base
    bint is_ready         # whether `places` and `class_rows` are of the node at hand
    int32_t* class_rows
    int32_t* zero_rows    # by class
    int32_t* labels       # these three for the sample
    void* weights
    double* weighted_targets
    void* zero_weights    # by class


cdef inline int make_sparse_reader(SparseReader* stored, Py_ssize_t n_rows, Py_ssize_t n_classes,
                            Scratch scratch) except -1:
    stored.places, stored.next_base = <int64_t*>scratch.take(n_rows, sizeof(int64_t)), 1
    stored.class_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    stored.zero_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    stored.labels = <int32_t*>scratch.take(n_rows + 1, sizeof(int32_t))
    stored.weights = scratch.take(n_rows, sizeof(double))
    stored.weighted_targets = <double*>scratch.take(n_rows, sizeof(double))
    stored.zero_weights = scratch.take(n_classes, sizeof(double))
    return 0


cdef inline void enter_node(SparseReader* stored, const FeatureSlice* sample,
                            const uint32_t* rows) noexcept nogil:
    cdef Py_ssize_t i
    stored.base, stored.is_ready = stored.next_base, True
    stored.next_base += sample.n
    for i in range(sample.n_classes):
        stored.class_rows[i] = 0
    for i in range(sample.n):
        stored.places[rows[i]] = stored.base + i
        stored.class_rows[sample.labels[i]] += 1


cdef inline Py_ssize_t find_stored(SparseReader* stored, const Column* column, const uint32_t* rows,
                                   Py_ssize_t n_rows, uint32_t* codes) noexcept nogil:
    """Write the codes that are not zero's, and to `labels` their places in the node."""
    cdef int32_t* found = stored.labels
    cdef const int64_t* places = stored.places
    cdef int64_t place, base = stored.base
    cdef Py_ssize_t i, n = 0
    if column.n_stored > 16 * n_rows:
        for i in range(n_rows):
            found[n], codes[n] = i, stored_code(column, rows[i])
            n += codes[n] != column.zero
        return n
    for i in range(column.n_stored):
        place = places[column.stored_rows[i]] - base
        found[n], codes[n] = <int32_t>place, (<const uint32_t*>column.codes)[i]
        n += place >= 0
    return n


cdef inline const weight_t* read_sparse(SparseReader* stored, FeatureSlice* sample, const uint32_t* rows,
                                        const weight_t* weights, uint32_t* codes) noexcept nogil:
    """Return the sample's weights."""
    cdef weight_t* own_weights = <weight_t*>stored.weights
    cdef weight_t* zeros = <weight_t*>stored.zero_weights
    cdef const weight_t* total = <const weight_t*>sample.total
    if not stored.is_ready:
        enter_node(stored, sample, rows)
    cdef Py_ssize_t i, c, n = find_stored(stored, sample.column, rows, sample.n, codes)
    if n == 0:
        sample.low = sample.high = sample.column.zero
        return weights
    for c in range(sample.n_classes):
        zeros[c], stored.zero_rows[c] = total[c], stored.class_rows[c]
    if sample.weighted_targets != NULL:
        zeros[0] += zeros[1]
    for i in range(n):
        c, own_weights[i] = sample.labels[stored.labels[i]], weights[stored.labels[i]]
        if sample.weighted_targets != NULL:
            stored.weighted_targets[i] = sample.weighted_targets[stored.labels[i]]
            zeros[1] -= <weight_t>stored.weighted_targets[i]
        stored.labels[i] = c
        zeros[c] -= own_weights[i]
        stored.zero_rows[c] -= 1
    for c in range(sample.n_classes):
        if stored.zero_rows[c]:
            codes[n], stored.labels[n], own_weights[n] = sample.column.zero, c, zeros[c]
            if weight_t is double:  # subtraction can leave nothing of a sliver
                own_weights[n] = max(zeros[c], 1e-16 * total[c])
            if sample.weighted_targets != NULL:
                stored.weighted_targets[n] = min(max(zeros[1], 0), own_weights[n])
            n += 1
    cdef Range found = code_range(codes, n)
    sample.codes, sample.low, sample.high, sample.table = codes, found.low, found.high, NULL
    sample.labels, sample.n_folded, sample.n = stored.labels, sample.n - n, n
    if sample.weighted_targets != NULL:
        sample.weighted_targets = stored.weighted_targets
    return own_weights
