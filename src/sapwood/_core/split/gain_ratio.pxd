# Chooses among the features' best splits where plain gain does not settle it.

from libc.math cimport INFINITY, exp, exp2, log2
from libc.stdint cimport uint8_t

from ..grow.partition cimport SplitRule
from ..tree.constants cimport J48_EPSILON, NO_COSTS, TAN, TIE, GrowthParams


cdef struct Split:
    SplitRule rule
    double gain        # weighted, as in criteria.pxd; for C4.5, less its penalty
    double info        # the node's weight times the split information; only for gain ratio
    Py_ssize_t n_cuts  # admissible thresholds; only where they are counted


cdef struct Ranking:
    uint8_t* averaged      # whether a feature counts toward the average gain
    const double* charges  # the log of what a feature's cost divides by; see `discounted`


cdef inline double discounted(int cost_rule, double gain, double charge) noexcept nogil:
    """The gain that the cheapest candidate would need to score as well.

    That ranks as the rule's own score does, but keeps the tolerance for ties in bits.
    """
    if charge == 0 or cost_rule == TAN:
        return gain * exp(-charge / 2)
    return log2(1 + (exp2(gain) - 1) * exp(-charge))


cdef inline Py_ssize_t choose(const GrowthParams* params, Ranking ranking, const Split* candidates,
                              Py_ssize_t n, double weight) noexcept nogil:
    """The first with the best score, or -1. Without costs, it needs at least average gain."""
    cdef double tie = J48_EPSILON if params.c45 else TIE, best_score = 0 if params.c45 else -INFINITY
    cdef double least_gain = 0, least_charge = INFINITY, score
    cdef Py_ssize_t i, n_averaged = 0, best = -1
    for i in range(n):
        if ranking.averaged[candidates[i].rule.feature]:
            least_gain += candidates[i].gain / weight
            n_averaged += 1
        least_charge = min(least_charge, ranking.charges[candidates[i].rule.feature])
    if n_averaged == 0:
        return -1
    least_gain = least_gain / n_averaged - (1e-3 if params.c45 else TIE)
    for i in range(n):
        score = candidates[i].gain / weight
        if params.cost_rule != NO_COSTS:
            score = discounted(params.cost_rule, score,
                               ranking.charges[candidates[i].rule.feature] - least_charge)
        elif score < least_gain:
            continue
        elif params.ratio and candidates[i].info < (J48_EPSILON if params.c45 else TIE * weight):
            score = 0
        elif params.ratio:
            score = candidates[i].gain / candidates[i].info
        if score - best_score > tie:
            best, best_score = i, score
    return best
