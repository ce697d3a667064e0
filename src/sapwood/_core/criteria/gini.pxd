# The Gini index, weighted: N - sum(n_c^2) / N for class weights n_c that add up to N.
#
# On a regression's two sums it is the squared error, up to scale; see regression_stats.pxd.

from libc.stdint cimport int32_t

from ..util.memory cimport weight_t


cdef struct Gini:
    char unused


cdef inline double gini_term(weight_t weight) noexcept nogil:
    return <double>weight * weight


cdef inline double gini_impurity(weight_t total, double terms) noexcept nogil:
    if weight_t is int32_t:
        return total - terms / max(total, 1)
    else:
        # A total found by subtraction may be all rounding error.
        return max(total - max(terms, 0.0) / total, 0.0) if total > 0 else 0


cdef inline double gini_pair_cost(weight_t left0, weight_t left1, weight_t right0,
                                  weight_t right1) noexcept nogil:
    """Both sides' impurity for two classes, in fewer steps than the general form takes."""
    cdef double left = left0 + left1, right = right0 + right1
    if weight_t is int32_t:
        left, right = max(left, 1.0), max(right, 1.0)
        return 2 * (<double>left0 * left1 * right + <double>right0 * right1 * left) / (left * right)
    else:
        return 2 * (left0 * (left1 / max(left, 1e-300)) + right0 * (right1 / max(right, 1e-300)))
