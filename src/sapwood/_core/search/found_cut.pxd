# What a vector kernel reports of one numeric feature at a node.

from libc.stdint cimport int32_t, uint32_t


cdef enum Screening:
    SCREENED
    CONSTANT
    UNSUITED  # the general search must take it


cdef struct FoundCut:
    int32_t feature
    uint32_t below   # the greatest known code on its left
    int32_t missing  # the branch of the node's missing values, or -1 if it has none
    double gain      # NO_GAIN if there is no cut, or none that could lead
    double left_weight
    double cut       # if it was drawn at random


cdef inline bint prefers_missing_left(const FoundCut* left, const FoundCut* right,
                                      double slack) noexcept nogil:
    """Of a feature's best cuts with its missing values on either side. A tie goes to the lower cut,
    and then to the right."""
    return left.gain > right.gain + (-slack if left.below < right.below else slack)
