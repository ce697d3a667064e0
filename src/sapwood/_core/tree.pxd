from libc.stdint cimport int16_t, int32_t, uint8_t


cdef struct Node:
    double cut
    int32_t feature
    int32_t child, n_children  # children are adjacent
    int32_t missing            # the branch that a missing value takes, or SHARED
    int32_t start, size        # a leaf's class counts, or a nominal test's categories
    int16_t gap                # the training values around the cut are at least 2^gap apart
    uint8_t kind
    uint8_t saw_missing
    int32_t padding


cdef class FlatTree:
    cdef readonly object nodes, members, count_classes, count_weights, n_categories
    cdef readonly Py_ssize_t n_nodes, n_classes, depth
    cdef const Node* node
    cdef const int32_t* member
    cdef const int32_t* count_class
    cdef const double* count_weight
    cdef const int32_t* categories_of
