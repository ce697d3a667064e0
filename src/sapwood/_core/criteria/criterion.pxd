# Split criteria as functions of class weights.
#
# "Impurity" is always weighted here: N times the Gini index, or N times the entropy in bits. A
# split's "cost" is the sum of its branches' impurities, and its "gain" what that saves. Both
# criteria have the form f(N, sum of term(n_c)), so a sweep can move one row in constant time.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..util.fast_log2 cimport Anchor, quick_log2
from ..util.memory cimport weight_t


cdef struct Gini:
    char unused

cdef struct Entropy:
    const double* table  # n log n, for every whole weight that can occur
    double floor         # real weights up to this count as nothing
    const Anchor* anchors

ctypedef fused criterion_t:
    Gini
    Entropy


cdef inline double term(criterion_t criterion, weight_t weight) noexcept nogil:
    if criterion_t is Gini:
        return <double>weight * weight
    elif weight_t is int32_t:
        return criterion.table[weight]
    else:
        return weight * (weight > criterion.floor) * quick_log2(criterion.anchors, weight)


cdef inline double impurity(criterion_t criterion, weight_t total, double terms) noexcept nogil:
    if criterion_t is Entropy:
        return term(criterion, total) - terms
    elif weight_t is int32_t:
        return total - terms / max(total, 1)
    else:
        # A total found by subtraction may be all rounding error.
        return max(total - max(terms, 0.0) / total, 0.0) if total > 0 else 0


cdef inline double impurity_of(criterion_t criterion, const weight_t* counts,
                               Py_ssize_t n_classes) noexcept nogil:
    cdef weight_t total = 0
    cdef double terms = 0
    cdef Py_ssize_t c
    for c in range(n_classes):
        total += counts[c]
        terms += term(criterion, counts[c])
    return impurity(criterion, total, terms)


cdef inline weight_t rest(weight_t total, weight_t part) noexcept nogil:
    if weight_t is int32_t:
        return total - part
    else:
        return max(total - part, 0.0)


cdef inline double pair_cost(criterion_t criterion, weight_t left0, weight_t left1,
                             weight_t total0, weight_t total1) noexcept nogil:
    """The cost of a two-way split of two classes. Either side may be empty."""
    cdef weight_t right0 = rest(total0, left0), right1 = rest(total1, left1)
    cdef weight_t left = left0 + left1, right = right0 + right1
    cdef double a, b
    if criterion_t is Entropy:
        return ((term(criterion, left) - (term(criterion, left0) + term(criterion, left1)))
                + (term(criterion, right) - (term(criterion, right0) + term(criterion, right1))))
    elif weight_t is int32_t:
        a, b = max(left, 1), max(right, 1)
        return 2 * (<double>left0 * left1 * b + <double>right0 * right1 * a) / (a * b)
    else:
        return 2 * (left0 * (left1 / max(left, 1e-300)) + right0 * (right1 / max(right, 1e-300)))


cdef struct Screen:
    # Spares most cuts of two classes their logarithms: the gain in nats is at most Pearson's
    # chi-square, which takes only a few multiplications. Gini's gain is a multiple of it, so there
    # it spares the divisions.
    double cost   # of no split, less a margin for rounding
    double scale


cdef inline Screen screen_of(criterion_t criterion, weight_t total0,
                             weight_t total1) noexcept nogil:
    cdef double cost, total = <double>total0 + total1
    if weight_t is double:
        # Subtraction leaves too few digits of a class that is a sliver of the node.
        if min(total0, total1) > 1e-6 * total > 1e-60:
            cost = pair_cost(criterion, <double>0, <double>0, total0, total1) - 1e-8 * total
            if criterion_t is Gini:
                return Screen(cost, 2 / total)
            else:
                return Screen(cost - 1000 * criterion.floor, total / (0.693 * total0 * total1))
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
    double left, total
    double left_terms, right_terms
    double refresh_at


cdef inline Sides sides_of(criterion_t criterion, const weight_t* left, const weight_t* total,
                           Py_ssize_t n_classes) noexcept nogil:
    cdef Sides sides
    cdef weight_t left_weight = 0, total_weight = 0
    cdef Py_ssize_t c
    sides.left_terms = sides.right_terms = 0
    for c in range(n_classes):
        left_weight += left[c]
        total_weight += total[c]
        sides.left_terms += term(criterion, left[c])
        sides.right_terms += term(criterion, rest(total[c], left[c]))
    sides.left, sides.total = left_weight, total_weight
    sides.refresh_at = sides.total - (sides.total - sides.left) / 16
    return sides


cdef inline void move_left(criterion_t criterion, Sides* sides, weight_t* left,
                           const weight_t* total, Py_ssize_t n_classes, int32_t label,
                           weight_t weight) noexcept nogil:
    cdef weight_t before = left[label], after = before + weight
    left[label] = after
    sides.left += weight
    sides.left_terms += term(criterion, after) - term(criterion, before)
    sides.right_terms += (term(criterion, rest(total[label], after))
                          - term(criterion, rest(total[label], before)))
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
