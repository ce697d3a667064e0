from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..util.memory cimport Scratch

cdef enum:
    # The low bits of `PackedNode.test`, below the feature.
    MISSING_RIGHT = 1
    MISSING_SHARED = 2
    BIT_SET = 4    # it has a bit for each key, set if that takes branch 1
    LISTED = 8     # it has a `CategoryList`
    FLAG_BITS = 4


cdef struct CategoryList:
    # Followed by `size` categories, ascending, and if it is GROUPED by their branches.
    int32_t size
    int32_t missing  # these two count from the first child
    int32_t other
    int32_t kind


cdef struct PackedNode:
    # Rows are walked as keys: 0 for a missing value, one more than a category's index, or else the
    # `ordered_bits` of a number. A key goes right if, less MISSING_RIGHT, it exceeds `bound`; so a
    # missing value that is to go right wraps around.
    #
    # Other nodes than thresholds have a high half that no key exceeds, so a step from a leaf stays
    # there. Their low half is the class of a pure leaf, the complement of the place of another
    # leaf's first `LeafValue`, or the distance in words from a nominal test to its categories.
    uint64_t bound
    int32_t child  # counted from this node; 0 at a leaf
    uint32_t test


cdef struct LeafValue:
    # A leaf's are in a run, the most likely class first. In regression it has one: its mean.
    double probability
    int32_t label
    int32_t is_last


cdef struct Fork:
    double fraction  # of the parent's training weight
    int32_t n_children


cdef struct PackedTree:
    PackedNode* steps
    LeafValue* values
    Fork* forks           # for each node, if the tree shares missing values
    int32_t* owners       # for each step after the nodes, whose empty branches it stands for
    Py_ssize_t n_nodes
    Py_ssize_t max_open  # how many branches can be waiting while a missing value is shared
    bint thresholds_only            # every test is a threshold that sends a missing value one way


cdef class Packed:
    cdef PackedTree tree
    cdef Py_ssize_t n_classes
    cdef object n_categories
    cdef Scratch scratch
