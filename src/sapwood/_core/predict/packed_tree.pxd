# The layout that prediction walks.
#
# A row is walked as keys, one for each feature: 0 for a missing value, one more than a category's
# index, or else the `ordered_bits` of a number. A word is 4 bytes. A missing value is shared if it
# goes down every branch, with that branch's fraction of the training weight.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..util.memory cimport Scratch

cdef enum:
    # The low bits of `PackedNode.test`, below the feature.
    MISSING_RIGHT = 1   # at a threshold, a missing value takes branch 1
    MISSING_SHARED = 2
    BIT_SET = 4         # the test has a bit for each key, set if that takes branch 1
    LISTED = 8          # the test has a `CategoryList`
    FLAG_BITS = 4


cdef struct CategoryList:
    # Followed by `size` categories, ascending, and if it is GROUPED by their branches.
    int32_t size
    int32_t missing  # the branch of a missing value, counted from the first child
    int32_t other    # the same for a category that is not listed
    int32_t kind     # SUBSET, MULTIWAY or GROUPED


cdef struct PackedNode:
    # At a threshold a key goes right if, less MISSING_RIGHT, it exceeds `bound`; so a missing
    # value that is to go right wraps around.
    #
    # Any other node's `bound` has a high half that no key exceeds, so a step from a leaf stays
    # there. Its low half is the class of a pure leaf, the complement of the place of another
    # leaf's first `LeafValue`, or the distance in words from a nominal test to its categories.
    uint64_t bound
    int32_t child  # counted from this node; 0 at a leaf
    uint32_t test  # the feature, shifted by FLAG_BITS, and the flags


cdef struct LeafValue:
    # One class of a mixed leaf. A leaf's values are adjacent, the most likely class first. In
    # regression a leaf has one, whose `probability` is its mean.
    double probability
    int32_t label
    int32_t is_last


cdef struct Fork:
    # What sharing a missing value needs to know of a node.
    double fraction  # of the parent's training weight
    int32_t n_children


cdef struct PackedTree:
    PackedNode* nodes     # the tree's `n_nodes`, then extra leaves that stand for empty branches
    LeafValue* values
    Fork* forks           # for each node if the tree shares missing values; otherwise NULL
    int32_t* owners       # for each extra leaf, the test whose empty branches it stands for
    Py_ssize_t n_nodes
    Py_ssize_t max_open   # how many branches can be waiting while a missing value is shared
    bint thresholds_only  # every test is a threshold that sends a missing value one way


cdef class Packed:
    cdef PackedTree tree
    cdef Py_ssize_t n_classes  # 1 in regression
    cdef object n_categories
    cdef Scratch scratch
