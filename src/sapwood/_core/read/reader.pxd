# Reads a feature at a node, dense or sparse, and applies the policy for missing values.

from libc.stdint cimport uint32_t

from ..table.columns cimport Columns
from ..util.memory cimport Scratch, weight_t
from ..vector.lanes cimport Range, kernels
from .dense cimport DenseReader, drop_missing, make_dense_reader, read_codes, read_table
from .feature_slice cimport FeatureSlice
from .impute cimport Imputer, impute_missing, make_imputer
from .sparse cimport SparseReader, all_codes, enter_node, make_sparse_reader, read_sparse


cdef enum Missing:
    FRACTIONAL            # the known rows choose the split, and the others are shared out
    BEST_SIDE             # the missing rows go where they cost least
    SEPARATE              # they are a category of their own, or above every number
    MOST_COMMON           # this and the next impute them
    MOST_COMMON_IN_CLASS


cdef struct Reader:
    int missing            # a `Missing`
    DenseReader dense
    SparseReader sparse
    Imputer imputer
    void* table            # room for `table_size` sums, if features may be read as tables
    Py_ssize_t table_size


cdef inline bint imputes(int missing) noexcept nogil:
    return missing in (MOST_COMMON, MOST_COMMON_IN_CLASS)


cdef inline int make_reader(Reader* reader, Columns table, Py_ssize_t n_classes, int missing,
                            Py_ssize_t max_features, Scratch scratch) except -1:
    reader.missing = missing
    make_dense_reader(&reader.dense, table.n_rows, n_classes, scratch)
    if table.stored is not None:
        make_sparse_reader(&reader.sparse, table, n_classes, max_features, scratch)
    if imputes(missing):
        make_imputer(&reader.imputer, table.n_rows, n_classes, scratch)
    return 0


cdef inline void start_node(Reader* reader) noexcept nogil:
    """Forget what the readers worked out about the last node's rows."""
    reader.dense.run, reader.sparse.is_ready = -1, False


cdef inline bint suits_table(const Reader* reader, const FeatureSlice* feature) noexcept nogil:
    """Whether a table of all the column's values is small beside the node, and will do."""
    cdef Py_ssize_t n_cells = (<Py_ssize_t>feature.column.n_values + 1) * feature.n_classes
    return (n_cells <= min(feature.n // 2 + 64, reader.table_size) and feature.column.width <= 2
            and not (imputes(reader.missing) and feature.column.has_missing))


cdef inline bint is_partly_missing(const FeatureSlice* feature) noexcept nogil:
    return feature.low < feature.high == feature.column.n_values


cdef inline void impute(Reader* reader, FeatureSlice* feature,
                        const weight_t* weights) noexcept nogil:
    feature.fill = impute_missing(
        &reader.imputer, feature.column, reader.dense.codes, feature.labels, weights, feature.n,
        feature.n_classes, reader.missing == MOST_COMMON_IN_CLASS,
    )
    feature.high = kernels.code_range(reader.dense.codes, feature.n).high


cdef inline const weight_t* read_feature(Reader* reader, FeatureSlice* feature,
                                         const uint32_t* rows, const weight_t* weights,
                                         bint is_shrunk) noexcept nogil:
    """Fill a slice that so far describes the whole node, and return the weights of its rows.

    Missing rows are left out, unless they are imputed or a category of their own. If some are left
    out, the sums of the others are in `reader.dense.known_counts`.
    """
    cdef DenseReader* dense = &reader.dense
    cdef Py_ssize_t n_rows = feature.n
    cdef bint as_category = feature.column.nominal and (
        reader.missing == SEPARATE or (reader.missing == BEST_SIDE and is_shrunk)
    )
    if not is_shrunk and suits_table(reader, feature):  # shrinking needs each row's weight
        read_table(dense, feature, rows, weights, <weight_t*>reader.table)
        if as_category and feature.n < n_rows:
            feature.n, feature.high = n_rows, feature.column.n_values
        return weights
    if feature.column.stored_rows != NULL:
        weights = read_sparse(&reader.sparse, feature, rows, weights, dense.codes)
    else:
        read_codes(dense, feature, rows)
    if as_category or not is_partly_missing(feature):
        return weights
    if imputes(reader.missing):
        impute(reader, feature, weights)
        return weights
    drop_missing(dense, feature, weights, reader.missing != FRACTIONAL)
    return <const weight_t*>dense.known_weights


cdef inline void read_every_row(Reader* reader, FeatureSlice* feature, const uint32_t* rows,
                                const double* weights) noexcept nogil:
    """The same, but each of the node's rows keeps its place, with a code in `dense.codes`."""
    cdef DenseReader* dense = &reader.dense
    cdef Range found
    if feature.column.stored_rows != NULL:
        if not reader.sparse.is_ready:
            enter_node(&reader.sparse, feature, rows)
        feature.codes = all_codes(&reader.sparse, feature.column, rows, feature.n, dense.codes,
                                  dense.known_codes)
        found = kernels.code_range(dense.codes, feature.n)
        feature.table, feature.low, feature.high = NULL, found.low, found.high
    else:
        read_codes(dense, feature, rows)
    if imputes(reader.missing) and is_partly_missing(feature):
        impute(reader, feature, weights)
