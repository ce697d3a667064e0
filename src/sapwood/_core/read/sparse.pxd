# Reads a sparse column at a node, in time that follows its stored values.
#
# The rows that hold a zero enter the slice as one row for each class, with their summed weight.

from libc.stdint cimport int32_t, int64_t, uint32_t

from ..criteria.criterion cimport REGRESSION
from ..table.columns cimport Column, stored_code
from ..util.lanes cimport Range
from ..util.memory cimport Scratch, weight_t
from ..util.simd cimport code_range
from .feature_slice cimport FeatureSlice


cdef struct SparseReader:
    int64_t* places       # of each row: `base` plus its place in the node; less if not in it
    int64_t base, next_base
    bint is_ready         # whether `places` and `class_rows` are of the node at hand
    int32_t* class_rows
    int32_t* zero_rows    # by class
    int32_t* labels       # these three for the slice
    void* weights
    double* weighted_targets
    void* zero_weights    # by class


cdef inline int make_sparse_reader(SparseReader* reader, Py_ssize_t n_rows, Py_ssize_t n_classes,
                                   Scratch scratch) except -1:
    reader.places, reader.next_base = <int64_t*>scratch.take(n_rows, sizeof(int64_t)), 1
    reader.class_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    reader.zero_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    reader.labels = <int32_t*>scratch.take(n_rows + 1, sizeof(int32_t))
    reader.weights = scratch.take(n_rows, sizeof(double))
    reader.weighted_targets = <double*>scratch.take(n_rows, sizeof(double))
    reader.zero_weights = scratch.take(n_classes, sizeof(double))
    return 0


cdef inline void enter_node(SparseReader* reader, const FeatureSlice* feature,
                            const uint32_t* rows) noexcept nogil:
    cdef Py_ssize_t i
    reader.base, reader.is_ready = reader.next_base, True
    reader.next_base += feature.n
    for i in range(feature.n_classes):
        reader.class_rows[i] = 0
    for i in range(feature.n):
        reader.places[rows[i]] = reader.base + i
        reader.class_rows[feature.labels[i]] += 1


cdef inline Py_ssize_t find_stored(SparseReader* reader, const Column* column, const uint32_t* rows,
                                   Py_ssize_t n_rows, uint32_t* codes) noexcept nogil:
    """Write the codes that are not zero's, and to `labels` their places in the node."""
    cdef int32_t* found = reader.labels
    cdef const int64_t* places = reader.places
    cdef int64_t place, base = reader.base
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


cdef inline const weight_t* read_sparse(SparseReader* reader, FeatureSlice* feature,
                                        const uint32_t* rows, const weight_t* weights,
                                        uint32_t* codes) noexcept nogil:
    """Fill the slice, with its codes in `codes`. Return the weights of its rows."""
    cdef weight_t* own_weights = <weight_t*>reader.weights
    cdef weight_t* zeros = <weight_t*>reader.zero_weights
    cdef const weight_t* total = <const weight_t*>feature.total
    if not reader.is_ready:
        enter_node(reader, feature, rows)
    cdef Py_ssize_t i, c, n = find_stored(reader, feature.column, rows, feature.n, codes)
    if n == 0:
        feature.low = feature.high = feature.column.zero
        return weights
    for c in range(feature.n_classes):
        zeros[c], reader.zero_rows[c] = total[c], reader.class_rows[c]
    if feature.task == REGRESSION:
        zeros[0] += zeros[1]
    for i in range(n):
        c, own_weights[i] = feature.labels[reader.labels[i]], weights[reader.labels[i]]
        if feature.task == REGRESSION:
            reader.weighted_targets[i] = feature.weighted_targets[reader.labels[i]]
            zeros[1] -= <weight_t>reader.weighted_targets[i]
        reader.labels[i] = c
        zeros[c] -= own_weights[i]
        reader.zero_rows[c] -= 1
    for c in range(feature.n_classes):
        if reader.zero_rows[c]:
            codes[n], reader.labels[n], own_weights[n] = feature.column.zero, c, zeros[c]
            if weight_t is double:  # subtraction can leave nothing of a sliver
                own_weights[n] = max(zeros[c], 1e-16 * total[c])
            if feature.task == REGRESSION:
                reader.weighted_targets[n] = min(max(zeros[1], 0), own_weights[n])
            n += 1
    cdef Range found = code_range(codes, n)
    feature.codes, feature.low, feature.high, feature.table = codes, found.low, found.high, NULL
    feature.labels, feature.n_folded, feature.n = reader.labels, feature.n - n, n
    if feature.task == REGRESSION:
        feature.weighted_targets = reader.weighted_targets
    return own_weights
