from libc.stdint cimport int32_t, uint32_t, uint64_t

from .memory cimport Scratch

cdef enum:
    # The low bits of `Step.test`, below the feature.
    MISSING_RIGHT = 1
    MISSING_SHARED = 2
    NOMINAL = 4
    FLAG_BITS = 3


cdef struct CategoryMap:
    # Followed by `size` listed categories or, if `is_bits`, by a bit for each of `size`.
    int32_t size
    int32_t is_bits
    int32_t missing  # these two count from the first child
    int32_t other
    int32_t multiway


cdef union Operand:
    double cut
    const CategoryMap* categories
    # A leaf's is a NaN, which no value exceeds, so a step from a leaf stays there. Its low half
    # is the class of a pure leaf, or else the complement of the place of its first `Share`.
    uint64_t leaf


cdef struct Step:
    Operand on
    int32_t child  # counted from this node; 0 at a leaf
    uint32_t test


cdef struct Share:
    # A leaf's are in a run, the most likely class first.
    double probability
    int32_t label
    int32_t is_last


cdef struct Fork:
    double fraction  # of the parent's training weight
    int32_t n_children


cdef struct PackedTree:
    Step* steps
    Share* shares
    Fork* forks           # for each node, if the tree shares missing values
    int32_t* owners       # for each step after the nodes, whose empty branches it stands for
    Py_ssize_t n_nodes
    Py_ssize_t most_open  # how many branches can be waiting while a missing value is shared
    bint has_nominal


cdef class Packed:
    cdef PackedTree tree
    cdef Py_ssize_t n_features, n_classes
    cdef Scratch scratch
