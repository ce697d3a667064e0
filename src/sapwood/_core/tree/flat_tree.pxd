from libc.stdint cimport int16_t, int32_t, uint8_t

from ..criteria.criterion cimport Task
from .constants cimport LEAF


cdef struct Node:
    double cut
    int32_t feature
    int32_t child, n_children  # children are adjacent
    int32_t missing            # the branch that a missing value takes, SHARED or NO_BRANCH
    int32_t start, size        # a leaf's class counts, or a nominal test's categories
    int16_t gap                # the training values around the cut are at least 2^gap apart
    uint8_t kind
    uint8_t saw_missing
    # A test's distinct known values, or a leaf's training rows; 0 if multiway or not counted.
    int32_t n_values


cdef enum:
    BATCH_NODES = 256


cdef struct Batch:
    # The numbers of some consecutive nodes. Leaves and tests follow each other at random, so a
    # loop for each is much quicker than one loop that asks which it has.
    int32_t leaves[BATCH_NODES]
    int32_t tests[BATCH_NODES]
    Py_ssize_t n_leaves, n_tests
    Py_ssize_t end  # where the next batch begins; set it to 0 for the first


cdef class FlatTree:
    cdef readonly object nodes, members, count_classes, count_weights, n_categories
    cdef readonly object values, costs
    cdef readonly Py_ssize_t n_nodes, n_classes, depth
    cdef Task task
    cdef const Node* node      # these five: the arrays above, for kernels
    cdef const int32_t* member
    cdef const int32_t* count_class
    cdef const double* count_weight
    cdef const int32_t* categories_of
    cdef const double* value   # `values`, or NULL


cdef inline bint next_nodes(const Node* nodes, Py_ssize_t n_nodes, Batch* batch) noexcept nogil:
    """Move on to the next nodes. Return False if there are none."""
    cdef Py_ssize_t i, first = batch.end, n_leaves = 0, n_tests = 0
    batch.end = min(first + BATCH_NODES, n_nodes)
    for i in range(first, batch.end):
        batch.leaves[n_leaves] = batch.tests[n_tests] = i
        n_leaves += nodes[i].kind == LEAF
        n_tests += nodes[i].kind != LEAF
    batch.n_leaves, batch.n_tests = n_leaves, n_tests
    return first < batch.end


cdef inline bint next_batch(FlatTree tree, Batch* batch) noexcept nogil:
    return next_nodes(tree.node, tree.n_nodes, batch)


cdef inline bint has_missing_branch(FlatTree tree, const Node* node) noexcept nogil:
    """Whether a multiway test lists the missing value, as one past the last category."""
    return tree.member[node.start + node.size - 1] == tree.categories_of[node.feature]


cdef inline double over_children(const Node* node, const double* values) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(node.child, node.child + node.n_children):
        total += values[k]
    return total
