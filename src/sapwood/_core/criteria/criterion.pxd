# The table of impurities, through which every kernel scores a split.
#
# Sums       What describes a set of rows: a weight for each class or, in regression, the two sums
#            of regression_stats.pxd. A "slot" is a sum's place among them.
# Impurity   A concave function of the sums, weighted by their total N, and never negative: the
#            search stops at a gain as large as the node's impurity. It has the form
#            f(N, term(0, n_0) + term(1, n_1) + ...), so a sweep moves a row in constant time.
# Cost       The impurities of a split's branches, added up. Its "gain" is what that saves.
#
# An impurity is a file like gini.pxd, with a struct that stands for it. It gets a line in each of
# `ImpurityKind`, `criterion_t`, `term` and `impurity`, and kernels are then compiled for it.
# CONTRIBUTING.md lists the other steps.

from libc.stdint cimport int32_t

from ..util.memory cimport weight_t
from .entropy cimport Entropy, entropy_impurity, entropy_term
from .gini cimport Gini, gini_impurity, gini_pair_cost, gini_term


cdef enum Task:
    CLASSIFICATION
    REGRESSION


cdef enum ImpurityKind:
    GINI
    SQUARED_ERROR  # scored by the `Gini` struct, on the two sums of regression_stats.pxd
    ENTROPY
    # These two are no functions of a node's sums. outputs.pxd and search/row_cuts.pyx have them.
    POISSON
    ABSOLUTE


ctypedef fused criterion_t:
    Gini
    Entropy


cdef inline bint is_quadratic(int kind) noexcept nogil:
    """Whether an `ImpurityKind`'s gain is made of squared sums. Those share their kernels."""
    return kind in (GINI, SQUARED_ERROR)


cdef inline double term(criterion_t criterion, Py_ssize_t slot, weight_t weight) noexcept nogil:
    """What one of the sums adds to the impurity's terms. It is 0 for a sum of 0."""
    if criterion_t is Gini:
        return gini_term(weight)
    elif criterion_t is Entropy:
        return entropy_term(criterion, weight)


cdef inline double impurity(criterion_t criterion, weight_t total, double terms) noexcept nogil:
    if criterion_t is Gini:
        return gini_impurity(total, terms)
    elif criterion_t is Entropy:
        return entropy_impurity(criterion, total, terms)


cdef inline double impurity_of(criterion_t criterion, const weight_t* sums,
                               Py_ssize_t n_sums) noexcept nogil:
    cdef weight_t total = 0
    cdef double terms = 0
    cdef Py_ssize_t slot
    for slot in range(n_sums):
        total += sums[slot]
        terms += term(criterion, slot, sums[slot])
    return impurity(criterion, total, terms)


cdef inline weight_t rest(weight_t total, weight_t part) noexcept nogil:
    """The difference, which rounding may not make negative."""
    if weight_t is int32_t:
        return total - part
    else:
        return max(total - part, 0.0)


cdef inline double pair_impurity(criterion_t criterion, weight_t first,
                                 weight_t second) noexcept nogil:
    return impurity(criterion, <weight_t>(first + second),
                    term(criterion, 0, first) + term(criterion, 1, second))


cdef inline double pair_cost(criterion_t criterion, weight_t left0, weight_t left1,
                             weight_t total0, weight_t total1) noexcept nogil:
    """The cost of a two-way split where there are two sums. Either side may be empty."""
    cdef weight_t right0 = rest(total0, left0), right1 = rest(total1, left1)
    if criterion_t is Gini:
        return gini_pair_cost(left0, left1, right0, right1)
    else:
        return pair_impurity(criterion, left0, left1) + pair_impurity(criterion, right0, right1)
