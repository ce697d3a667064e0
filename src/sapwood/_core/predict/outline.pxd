from libc.stdint cimport int32_t, uint64_t

from .packed_tree cimport PackedTree

cdef enum:
    GROUP_CLASSES = 64  # the bits of `OutlineNode.classes`


cdef struct OutlineNode:
    double fraction     # of its parent's training weight
    uint64_t classes    # a bit for each of the group's classes that some leaf below it has
    int32_t n_children  # that are stored
    int32_t empty       # of a test: the extra leaf for its empty branches, or 0
    int32_t place       # of a test: its feature's among those that the tree tests
    int32_t depth       # of its subtree


cdef class Outline:
    cdef const PackedTree* tree
    cdef OutlineNode* nodes      # for the packed tree's nodes and extra leaves
    cdef int32_t* features       # by place
    cdef int32_t* place_of       # by feature, plus one; 0 if the tree does not test it
    cdef Py_ssize_t n_features, n_tested, depth, node_capacity
    cdef bint hard
    cdef object scratch

    cdef int measure(self, const PackedTree* tree, const double[::1] leaf_weights,
                     double tolerance) except -1
    cdef Py_ssize_t mark_classes(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    cdef Py_ssize_t leaf_values(self, Py_ssize_t node, int32_t* classes,
                                double* values) noexcept nogil
