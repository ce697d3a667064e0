# Chooses among the features' best splits where plain gain does not settle it.

from libc.math cimport INFINITY, NAN, exp, exp2, isnan, log2
from libc.stdint cimport uint8_t
from libc.string cimport memset

from ..criteria.tolerances cimport J48_EPSILON, TIE
from ..table.columns cimport Column, Columns
from ..util.memory cimport Scratch
from .c45 cimport J48_GAIN_MARGIN, has_many_values
from .params cimport NO_COSTS, TAN, GrowthParams
from .split_rule cimport Split


cdef struct Ranking:
    uint8_t* averaged      # whether a feature counts toward the average gain
    const double* charges  # the log of what a feature's cost divides by; see `discounted`


cdef inline int make_ranking(Ranking* ranking, Columns table, bint c45, double total_weight,
                             const uint8_t* shrunk, Scratch scratch) except -1:
    """C4.5 leaves many-valued features out of the average gain, unless all are.

    A `shrunk` feature's gain is not swollen by its many values, and one with none does not count.
    """
    cdef Py_ssize_t j, n_averaged = 0
    cdef const Column* column
    ranking.averaged = <uint8_t*>scratch.take(table.n_columns, 1)
    for j in range(table.n_columns):
        column = &table.columns[j]
        ranking.averaged[j] = not c45 or shrunk[j] or not has_many_values(column, total_weight)
        if column.n_values or not column.nominal:
            n_averaged += ranking.averaged[j]
    if n_averaged == 0:
        memset(ranking.averaged, True, table.n_columns)
    return 0


cdef inline double discounted(int cost_rule, double gain, double charge) noexcept nogil:
    """The gain that the cheapest candidate would need to score as well.

    That ranks as the rule's own score does, but keeps the tolerance for ties in bits.
    """
    if charge == 0 or cost_rule == TAN:
        return gain * exp(-charge / 2)
    return log2(1 + (exp2(gain) - 1) * exp(-charge))


cdef inline double average_gain(Ranking ranking, const Split* candidates, Py_ssize_t n,
                                double weight) noexcept nogil:
    """For each unit of weight. It is NaN if no candidate counts toward it."""
    cdef double total = 0
    cdef Py_ssize_t i, n_averaged = 0
    for i in range(n):
        if ranking.averaged[candidates[i].rule.feature]:
            total += candidates[i].gain / weight
            n_averaged += 1
    return total / n_averaged if n_averaged else NAN


cdef inline double gain_margin(const GrowthParams* params) noexcept nogil:
    """How far under the average a gain may be, and still count as average."""
    return J48_GAIN_MARGIN if params.c45 else TIE


cdef inline Py_ssize_t choose(const GrowthParams* params, Ranking ranking, const Split* candidates,
                              Py_ssize_t n, double weight) noexcept nogil:
    """The first with the best score, or -1. Without costs, it needs at least average gain."""
    cdef double tie = J48_EPSILON if params.c45 else TIE
    cdef double best_score = 0 if params.c45 else -INFINITY
    cdef double least_gain = average_gain(ranking, candidates, n, weight) - gain_margin(params)
    cdef double least_charge = INFINITY, score
    cdef Py_ssize_t i, best = -1
    if isnan(least_gain):
        return -1
    for i in range(n):
        least_charge = min(least_charge, ranking.charges[candidates[i].rule.feature])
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
