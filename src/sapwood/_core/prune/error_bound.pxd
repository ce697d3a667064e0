# C4.5's error-based pruning as J48 does it: the estimate at a leaf, and the choice at a node.

from libc.math cimport pow, sqrt

from ..criteria.tolerances cimport J48_EPSILON

cdef extern from *:
    # C4.5 prefers the smaller tree unless its estimated errors are higher by more than this.
    const double C45_PRUNING_SLACK "0.1"


cdef enum Decision:
    KEEP
    PRUNE  # put a leaf in the subtree's place
    RAISE  # put its heaviest child's subtree there


cdef struct Confidence:
    double level  # C4.5's confidence factor: the lower, the more is pruned
    double z      # the standard normal quantile at 1 - level


cdef inline double normal_bound(Confidence confidence, double weight, double errors) noexcept nogil:
    """The upper end of Wilson's interval, in errors, with a continuity correction of a half."""
    cdef double f = errors + 0.5, z = confidence.z
    if f >= weight:
        return max(weight, errors)
    return weight * (f + z * z / 2 + z * sqrt(f * (1 - f / weight) + z * z / 4)) / (weight + z * z)


cdef inline double upper_errors(Confidence confidence, double weight, double errors) noexcept nogil:
    """The pessimistic number of errors of a leaf.

    With no errors it is the exact binomial bound, and between none and one it is interpolated.
    """
    if weight < J48_EPSILON:
        return 0
    if errors >= 1:
        return normal_bound(confidence, weight, errors)
    cdef double error_free = weight * (1 - pow(confidence.level, 1 / weight))
    if errors == 0:
        return error_free
    return error_free + errors * (normal_bound(confidence, weight, 1) - error_free)


cdef inline Decision decide(double as_leaf, double as_subtree, double as_branch) noexcept nogil:
    """Choose by estimated errors. `as_branch` is for raising, and infinite to rule that out."""
    if as_leaf - (min(as_subtree, as_branch) + C45_PRUNING_SLACK) < J48_EPSILON:
        return PRUNE
    return RAISE if as_branch - (as_subtree + C45_PRUNING_SLACK) < J48_EPSILON else KEEP
