# Entropy in bits, weighted: N log N - sum(n_c log n_c) for class weights n_c that add up to N.

from libc.stdint cimport int32_t

from ..util.fast_log2 cimport Anchor, quick_log2
from ..util.memory cimport weight_t


cdef struct Entropy:
    const double* table    # n log n, for every integer weight that can occur
    double floor           # real weights up to this count as nothing
    const Anchor* anchors  # for `quick_log2`


cdef inline double entropy_term(Entropy entropy, weight_t weight) noexcept nogil:
    if weight_t is int32_t:
        return entropy.table[weight]
    else:
        return weight * (weight > entropy.floor) * quick_log2(entropy.anchors, weight)


cdef inline double entropy_impurity(Entropy entropy, weight_t total, double terms) noexcept nogil:
    return entropy_term(entropy, total) - terms
