# Reads a sparse column at a node, in time that follows its stored values.
#
# The rows that hold a zero enter the slice as one row for each class, with their summed weight.
#
# A large node goes through the column's stored cells and keeps those of its rows. A small one goes
# through its rows' cells once, and links them into a list for each feature.

from libc.stdint cimport int32_t, int64_t, uint32_t

from ..criteria.criterion cimport REGRESSION
from ..table.columns cimport Column, Columns, StoredCell, stored_code
from ..util.memory cimport Scratch, prefetch, weight_t
from ..vector.lanes cimport Range, kernels
from .feature_slice cimport FeatureSlice

cdef enum:
    CELLS_PER_VISIT = 64  # a cache miss on a column costs about as much as linking this many cells


cdef struct Link:
    int32_t place         # of its row in the node
    uint32_t code
    int32_t following     # the feature's next link; 0 after the last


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
    const Column* columns
    const StoredCell* row_cells
    const int64_t* row_starts
    Link* links           # from 1 on
    Py_ssize_t max_links
    bint is_linked        # whether the node at hand is read through `links`
    int32_t* first_links  # by feature; 0 if it has none
    int32_t* linked       # the features that have one
    Py_ssize_t n_linked
    Py_ssize_t n_linked_nodes  # for `Grower.runs`


cdef inline int make_sparse_reader(SparseReader* reader, Columns table, Py_ssize_t n_classes,
                                   Py_ssize_t max_features, Scratch scratch) except -1:
    cdef Py_ssize_t n_rows = table.n_rows, n_stored = table.row_starts[table.n_rows]
    reader.columns = table.columns
    reader.row_cells, reader.row_starts = table.row_cells, table.row_starts
    reader.max_links = min(max_features * (n_stored // table.n_columns + CELLS_PER_VISIT) // 2,
                           n_stored // 4, 1 << 22)
    reader.links = <Link*>scratch.take_unset(reader.max_links + 1, sizeof(Link))
    reader.first_links = <int32_t*>scratch.take(table.n_columns, sizeof(int32_t))
    reader.linked = <int32_t*>scratch.take(table.n_columns + 1, sizeof(int32_t))
    reader.places, reader.next_base = <int64_t*>scratch.take(n_rows, sizeof(int64_t)), 1
    reader.class_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    reader.zero_rows = <int32_t*>scratch.take(n_classes, sizeof(int32_t))
    reader.labels = <int32_t*>scratch.take(n_rows + 1, sizeof(int32_t))
    reader.weights = scratch.take(n_rows, sizeof(double))
    reader.weighted_targets = <double*>scratch.take(n_rows, sizeof(double))
    reader.zero_weights = scratch.take(n_classes, sizeof(double))
    return 0


cdef inline bint link_cells(SparseReader* reader, const uint32_t* rows,
                            Py_ssize_t n_rows) noexcept nogil:
    """Make each feature's list, in the order of the rows. Return False if cells are too many."""
    cdef const int64_t* starts = reader.row_starts
    cdef int32_t* first_links = reader.first_links
    cdef Py_ssize_t i, k, n_links = 0, n_linked = 0
    cdef StoredCell cell
    for i in range(n_rows):
        n_links += starts[rows[i] + 1] - starts[rows[i]]
        if n_links > reader.max_links:
            return False
        prefetch(reader.row_cells + starts[rows[i]])
    for i in range(reader.n_linked):
        first_links[reader.linked[i]] = 0
    for i in range(n_rows - 1, -1, -1):
        for k in range(starts[rows[i]], starts[rows[i] + 1]):
            cell = reader.row_cells[k]
            reader.links[n_links] = Link(i, cell.code, first_links[cell.feature])
            reader.linked[n_linked] = cell.feature
            n_linked += first_links[cell.feature] == 0
            first_links[cell.feature] = n_links
            n_links -= 1
    reader.n_linked = n_linked
    reader.n_linked_nodes += 1
    return True


cdef inline bint is_all_zero(const SparseReader* reader, Py_ssize_t feature) noexcept nogil:
    """True only of a feature with no stored cell at the node; but it may not know."""
    return reader.is_ready and reader.is_linked and reader.first_links[feature] == 0


cdef inline void enter_node(SparseReader* reader, const FeatureSlice* feature,
                            const uint32_t* rows) noexcept nogil:
    cdef Py_ssize_t i, n_second = 0
    reader.base, reader.is_ready = reader.next_base, True
    reader.next_base += feature.n
    for i in range(feature.n_classes):
        reader.class_rows[i] = 0
    if feature.n_classes == 2:  # in a register, one count need not wait for the last
        for i in range(feature.n):
            n_second += feature.labels[i]
        reader.class_rows[0], reader.class_rows[1] = feature.n - n_second, n_second
    else:
        for i in range(feature.n):
            reader.class_rows[feature.labels[i]] += 1
    reader.is_linked = link_cells(reader, rows, feature.n)
    if not reader.is_linked:
        for i in range(feature.n):
            reader.places[rows[i]] = reader.base + i


cdef inline Py_ssize_t find_stored(SparseReader* reader, const Column* column, const uint32_t* rows,
                                   Py_ssize_t n_rows, uint32_t* codes) noexcept nogil:
    """Write the codes that are not zero's, and to `labels` their places in the node."""
    cdef int32_t* found = reader.labels
    cdef const int64_t* places = reader.places
    cdef int64_t place, base = reader.base
    cdef Py_ssize_t i, n = 0
    if reader.is_linked:
        i = reader.first_links[column - reader.columns]
        while i:
            found[n], codes[n] = reader.links[i].place, reader.links[i].code
            i, n = reader.links[i].following, n + 1
        return n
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


cdef inline const uint32_t* all_codes(SparseReader* reader, const Column* column,
                                      const uint32_t* rows, Py_ssize_t n_rows, uint32_t* out,
                                      uint32_t* spare) noexcept nogil:
    """Write and return the code of each row of the node at hand."""
    cdef uint32_t zero = column.zero
    cdef Py_ssize_t i
    for i in range(n_rows):
        out[i] = zero
    for i in range(find_stored(reader, column, rows, n_rows, spare)):
        out[reader.labels[i]] = spare[i]
    return out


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
    cdef Range found = kernels.code_range(codes, n)
    feature.codes, feature.low, feature.high, feature.table = codes, found.low, found.high, NULL
    feature.labels, feature.n_folded, feature.n = reader.labels, feature.n - n, n
    if feature.task == REGRESSION:
        feature.weighted_targets = reader.weighted_targets
    return own_weights
