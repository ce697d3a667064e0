# The cost of each cut in a sweep, which moves rows from the right side to the left in order.
#
# With two sums, a `Screen` dismisses most cuts cheaply. With more, `Sides` has running totals.
# A `unit` argument only selects the type of the weights.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..util.memory cimport weight_t
from .criterion cimport criterion_t, impurity, pair_cost, rest, term
from .entropy cimport Entropy
from .gini cimport Gini

cdef extern from *:
    const double BELOW_LN_2 "0.693"  # turns nats into bits, erring on the safe side


cdef struct Screen:
    # Spares most cuts of two classes their logarithms: the gain in nats is at most Pearson's
    # chi-square, which takes only a few multiplications. Gini's gain is a multiple of it, so there
    # it spares the divisions.
    double cost   # of no split, less a margin for rounding
    double scale


cdef inline Screen screen_of(criterion_t criterion, weight_t total0,
                             weight_t total1) noexcept nogil:
    """A node's screen. Integer weights are cheap to score, so theirs lets every cut through."""
    cdef double cost, total = <double>total0 + total1
    if weight_t is double:
        # Subtraction leaves too few digits of a class that is a sliver of the node.
        if min(total0, total1) > 1e-6 * total > 1e-60:
            cost = pair_cost(criterion, <double>0, <double>0, total0, total1) - 1e-8 * total
            if criterion_t is Gini:
                return Screen(cost, 2 / total)
            elif criterion_t is Entropy:
                return Screen(cost - 1000 * criterion.floor, total / (BELOW_LN_2 * total0 * total1))
    return Screen(-INFINITY, 0)


cdef inline double screened_cost(criterion_t criterion, Screen screen, double limit, weight_t left0,
                                 weight_t left1, weight_t total0, weight_t total1) noexcept nogil:
    """`pair_cost`, or infinity where that is sure to be over `limit`."""
    cdef double cross, left
    if weight_t is double:
        cross, left = left0 * total1 - left1 * total0, left0 + left1
        if cross * screen.scale * cross < (screen.cost - limit) * max(
                left * (total0 + total1 - left), 0.0):
            return INFINITY
    return pair_cost(criterion, left0, left1, total0, total1)


cdef struct Sides:
    # The running sums of a sweep over any number of classes.
    double left, total  # weights
    double left_terms, right_terms
    double refresh_at   # the left weight at which the terms are summed anew


cdef inline Sides sides_of(criterion_t criterion, const weight_t* left, const weight_t* total,
                           Py_ssize_t n_classes) noexcept nogil:
    cdef Sides sides
    cdef weight_t left_weight = 0, total_weight = 0
    cdef Py_ssize_t c
    sides.left_terms = sides.right_terms = 0
    for c in range(n_classes):
        left_weight += left[c]
        total_weight += total[c]
        sides.left_terms += term(criterion, c, left[c])
        sides.right_terms += term(criterion, c, rest(total[c], left[c]))
    sides.left, sides.total = left_weight, total_weight
    sides.refresh_at = sides.total - (sides.total - sides.left) / 16
    return sides


cdef inline void move_left(criterion_t criterion, Sides* sides, weight_t* left,
                           const weight_t* total, Py_ssize_t n_classes, int32_t label,
                           weight_t weight) noexcept nogil:
    """Move some weight of one class to the left, in both `sides` and `left`."""
    cdef weight_t before = left[label], after = before + weight
    left[label] = after
    sides.left += weight
    sides.left_terms += term(criterion, label, after) - term(criterion, label, before)
    sides.right_terms += (term(criterion, label, rest(total[label], after))
                          - term(criterion, label, rest(total[label], before)))
    if weight_t is double and criterion_t is Gini:
        # The right side's squares shrink faster than their rounding error does.
        if sides.left > sides.refresh_at:
            sides[0] = sides_of(criterion, left, total, n_classes)


cdef inline double left_impurity(criterion_t criterion, const Sides* sides,
                                 weight_t unit) noexcept nogil:
    return impurity(criterion, <weight_t>sides.left, sides.left_terms)


cdef inline double right_impurity(criterion_t criterion, const Sides* sides,
                                  weight_t unit) noexcept nogil:
    return impurity(criterion, <weight_t>(sides.total - sides.left), sides.right_terms)


cdef inline double sides_cost(criterion_t criterion, const Sides* sides,
                              weight_t unit) noexcept nogil:
    """Neither side may be empty."""
    cdef double right = sides.total - sides.left
    if criterion_t is Gini and weight_t is int32_t:
        return sides.total - ((sides.left_terms * right + sides.right_terms * sides.left)
                              / (sides.left * right))
    else:
        return left_impurity(criterion, sides, unit) + right_impurity(criterion, sides, unit)
