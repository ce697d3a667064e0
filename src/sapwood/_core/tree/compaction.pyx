"""Parts a `FlatTree` into the arrays of `models.compact.Compact`, each in its narrowest type."""

from libc.math cimport fabs
from libc.stdint cimport INT8_MAX, INT16_MAX, INT32_MAX, int8_t, int16_t, int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from ..criteria.criterion cimport REGRESSION
from ..criteria.regression_stats cimport MEAN, N_MOMENTS, SQUARES, WEIGHT
from ..util.memory cimport address_of, resize
from .constants cimport CUT, LEAF
from .flat_tree cimport Batch, FlatTree, Node, next_batch

cdef enum:
    # The first fields of `Compact`, in order.
    KINDS, SIZES, FEATURES, MISSING, SAW_MISSING, CUTS, GAPS, MEMBERS, COUNT_CLASSES
    COUNT_WEIGHTS, N_VALUES, LEAF_MEANS, LEAF_SQUARES, LEAF_ROWS, N_FIELDS

cdef enum:
    TEST_WORDS = 7  # what a test has besides its kind and size: a double and five integers

cdef dict TYPE_OF_WIDTH = {
    1: np.dtype(np.int8), 2: np.dtype(np.int16), 4: np.dtype(np.int32), 8: np.dtype(np.float64),
}

ctypedef fused narrow_t:
    int8_t
    int16_t
    int32_t
    double


cdef struct Field:
    # Its `n` numbers are `integers`, or else every `step`-th of `reals`.
    int32_t* integers
    double* reals
    Py_ssize_t n, step
    int width  # the bytes that each takes in `out`
    void* out


cdef inline Field integer_field(const int32_t* integers, Py_ssize_t n) noexcept nogil:
    return Field(<int32_t*>integers, NULL, n, 1, 0, NULL)


cdef inline Field real_field(const double* reals, Py_ssize_t n, Py_ssize_t step) noexcept nogil:
    return Field(NULL, <double*>reals, n, step, 0, NULL)


cdef void gather_nodes(FlatTree tree, Field* fields, void* block) noexcept nogil:
    """Make the fields that come from nodes. `block` has 3 + TEST_WORDS words for each node."""
    cdef Py_ssize_t i, k, first = 0, n = tree.n_nodes, n_sizes = 0, n_tests = 0, n_cuts = 0
    cdef double* cuts = <double*>block
    cdef int32_t* kinds = <int32_t*>(cuts + n)
    cdef int32_t* sizes = kinds + n
    cdef int32_t* features = sizes + n
    cdef int32_t* missing = features + n
    cdef int32_t* saw_missing = missing + n
    cdef int32_t* gaps = saw_missing + n
    cdef int32_t* n_values = gaps + n
    cdef int32_t* leaf_rows = n_values + n
    cdef int32_t any_values = 0, any_rows = 0, n_leaves = 0
    # A regression leaf's three moments are kept apart, as one count with a mean and squares.
    cdef int32_t uncounted = N_MOMENTS - 1 if tree.task == REGRESSION else 0
    cdef const Node* nodes = tree.node
    cdef const Node* node
    cdef Batch batch
    batch.end = 0
    while next_batch(tree, &batch):
        for i in range(first, batch.end):
            kinds[i] = nodes[i].kind
            sizes[n_sizes] = nodes[i].size - uncounted * (nodes[i].kind == LEAF)
            n_sizes += nodes[i].kind != CUT
        for k in range(batch.n_tests):
            node = &nodes[batch.tests[k]]
            features[n_tests], missing[n_tests] = node.feature, node.missing
            saw_missing[n_tests], n_values[n_tests] = node.saw_missing, node.n_values
            cuts[n_cuts], gaps[n_cuts] = node.cut, node.gap
            any_values |= node.n_values
            n_tests += 1
            n_cuts += node.kind == CUT
        for k in range(batch.n_leaves):
            leaf_rows[n_leaves] = nodes[batch.leaves[k]].n_values
            any_rows |= leaf_rows[n_leaves]
            n_leaves += 1
        first = batch.end
    fields[LEAF_ROWS] = integer_field(leaf_rows, n_leaves if any_rows else 0)
    fields[KINDS], fields[SIZES] = integer_field(kinds, n), integer_field(sizes, n_sizes)
    fields[FEATURES] = integer_field(features, n_tests)
    fields[MISSING] = integer_field(missing, n_tests)
    fields[SAW_MISSING] = integer_field(saw_missing, n_tests)
    fields[N_VALUES] = integer_field(n_values, n_tests if any_values else 0)
    fields[CUTS], fields[GAPS] = real_field(cuts, n_cuts, 1), integer_field(gaps, n_cuts)


cdef void gather_counts(FlatTree tree, Field* fields, Py_ssize_t n_counts) noexcept nogil:
    """Make the fields that come from the leaves' counts. Those that a task lacks stay empty."""
    cdef Py_ssize_t n_leaves = n_counts // N_MOMENTS
    if tree.task == REGRESSION:
        fields[COUNT_WEIGHTS] = real_field(tree.count_weight + WEIGHT, n_leaves, N_MOMENTS)
        fields[LEAF_MEANS] = real_field(tree.count_weight + MEAN, n_leaves, N_MOMENTS)
        fields[LEAF_SQUARES] = real_field(tree.count_weight + SQUARES, n_leaves, N_MOMENTS)
    else:
        fields[COUNT_CLASSES] = integer_field(tree.count_class, n_counts)
        fields[COUNT_WEIGHTS] = real_field(tree.count_weight, n_counts, 1)


cdef int least_width(const Field* field) noexcept nogil:
    """The bytes of the smallest integer that holds the numbers and their negations, or else 8."""
    cdef uint32_t bits = 0
    cdef Py_ssize_t i
    cdef double size
    if field.reals == NULL:
        for i in range(field.n):
            bits |= max(field.integers[i], -field.integers[i])
    else:
        for i in range(field.n):
            size = fabs(field.reals[i * field.step])
            if size > INT32_MAX or size != <int32_t>size:
                return sizeof(double)
            bits |= <int32_t>size
    return 1 if bits <= INT8_MAX else 2 if bits <= INT16_MAX else 4


cdef inline void write_as(narrow_t* out, Field field) noexcept nogil:
    cdef Py_ssize_t i
    if field.reals == NULL:
        for i in range(field.n):
            out[i] = <narrow_t>field.integers[i]
    else:
        for i in range(field.n):
            out[i] = <narrow_t>field.reals[i * field.step]


cdef void write_field(Field field) noexcept nogil:
    if field.width == 1:
        write_as(<int8_t*>field.out, field)
    elif field.width == 2:
        write_as(<int16_t*>field.out, field)
    elif field.width == 4:
        write_as(<int32_t*>field.out, field)
    else:
        write_as(<double*>field.out, field)


def compact_arrays(FlatTree tree not None, bint reads_nodes=True):
    """An array for each of those fields. The GIL is held only to allocate them.

    Unless it `reads_nodes`, the fields that come from those are empty.
    """
    cdef Py_ssize_t k, n_counts = len(tree.count_weights)
    cdef Field fields[<int>N_FIELDS]
    cdef void* block = NULL
    memset(fields, 0, sizeof(fields))
    fields[<int>MEMBERS] = integer_field(tree.member, len(tree.members))
    try:
        with nogil:
            if reads_nodes:
                resize(&block, (3 + TEST_WORDS) * tree.n_nodes, sizeof(int32_t))
                gather_nodes(tree, fields, block)
            gather_counts(tree, fields, n_counts)
            for k in range(N_FIELDS):
                fields[k].width = sizeof(double) if k == CUTS else least_width(&fields[k])
        arrays = [np.empty(fields[k].n, TYPE_OF_WIDTH[fields[k].width]) for k in range(N_FIELDS)]
        for k in range(N_FIELDS):
            fields[k].out = address_of(arrays[k]) if fields[k].n else NULL
        with nogil:
            for k in range(N_FIELDS):
                write_field(fields[k])
    finally:
        free(block)
    return arrays
