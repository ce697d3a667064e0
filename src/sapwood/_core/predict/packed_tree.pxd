# The layout that prediction walks.
#
# A row is walked as keys: see tile.pxd. A word is 4 bytes. A missing value is shared if it goes
# down every branch, with that branch's fraction of the training weight.

from libc.stdint cimport int32_t, uint32_t

from ..util.memory cimport Scratch

cdef enum:
    # The low bits of `PackedNode.test`, below the slot.
    MISSING_RIGHT = 1  # a threshold, at which a missing value takes branch 1
    BIT_SET = 2        # the test has a bit for each key, set if that takes branch 1
    LISTED = 3         # both bits: the test has a `CategoryList`
    MISSING_SHARED = 4
    FLAG_BITS = 3

cdef enum:
    MAX_DENSE_CLASSES = 4  # so that a leaf's dense values are no larger than two sparse ones
    CLASS_BITS = 2         # enough for one of them


cdef struct CategoryList:
    # Followed by `size` categories, ascending, and if it is GROUPED by their branches.
    int32_t size
    int32_t missing  # the branch of a missing value, counted from the first child
    int32_t other    # the same for a category that is not listed
    int32_t kind     # SUBSET, MULTIWAY or GROUPED


cdef struct PackedNode:
    # At a threshold a key goes right if it exceeds `bound`. If it does so by just one, the number
    # may have been rounded across the cut, and the two are compared in full.
    #
    # At a nominal test, `bound` is the complement of the distance in words to its categories. No
    # category's key exceeds that.
    #
    # A leaf reads the key 0, so a step from it stays there, whatever its `bound`. With dense values
    # that is their place, shifted by CLASS_BITS, and the most likely class. With sparse ones it is
    # the class of a pure leaf, or else the sign bit and the place of its first `LeafValue`.
    uint32_t bound
    int32_t child  # counted from this node; 0 at a leaf
    uint32_t test  # the slot, shifted by FLAG_BITS, and the flags


cdef struct LeafValue:
    # One class of a mixed leaf. A leaf's values are adjacent, the most likely class first.
    double probability
    int32_t label
    int32_t is_last


cdef struct Fork:
    # What sharing a missing value needs to know of a node.
    double fraction  # of the parent's training weight
    int32_t n_children


cdef struct PackedTree:
    PackedNode* nodes     # the tree's `n_nodes`, then extra leaves that stand for empty branches
    double* cuts          # of the thresholds, each at half its first child's number
    # Up to MAX_DENSE_CLASSES, a leaf has a dense value for each class, or in regression its mean.
    # Pure leaves share theirs. With more classes the values are sparse. The other pointer is NULL.
    double* dense_values
    LeafValue* sparse_values
    Py_ssize_t n_values   # of either sort
    Py_ssize_t n_classes  # 1 in regression
    Fork* forks           # for each node if the tree shares missing values; otherwise NULL
    int32_t* owners       # for each extra leaf, the test whose empty branches it stands for
    Py_ssize_t n_nodes, n_extra, depth
    Py_ssize_t max_open   # how many branches can be waiting while a missing value is shared
    bint thresholds_only  # every test is a threshold that sends a missing value one way


cdef class Packed:
    cdef PackedTree tree
    cdef object n_categories
    cdef Scratch scratch
