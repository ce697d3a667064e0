"""Pearson's chi-square test of a split's table of branches by classes."""

from libc.math cimport exp, lgamma, log, sqrt

from ..search.nominal cimport Group
from ..tree.constants cimport CUT


cpdef double chi2_tail(double statistic, double degrees) noexcept nogil:
    """The chance of so large a statistic; 1 with no degrees of freedom.

    SciPy has this, but not for threads that run without the GIL unless it is there at build time.
    """
    cdef double a = degrees / 2, x = statistic / 2, part = 1, total = 0, k = 0
    if degrees < 1 or not x > 0:
        return 1
    cdef double front = exp(a * log(x) - x - lgamma(a))
    if x < a + 1:
        # The series of the lower incomplete gamma function.
        while part > 1e-17 * total:
            total += part
            k += 1
            part *= x / (a + k)
        return 1 - front * total / a
    # Legendre's continued fraction for the upper one, from far enough in to have converged.
    k = <Py_ssize_t>(120 + 12 * sqrt(a))
    while k:
        total = k * (a - k) / (x - a + 2 * k + 1 + total)
        k -= 1
    return front / (x - a + 1 + total)


cdef double two_way_p(const FeatureSlice* feature, const weight_t* weights, const Groups* groups,
                      const SplitRule* rule, weight_t* left) noexcept nogil:
    """The p-value of a threshold on the slice's codes, or of a subset of `groups`."""
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef bint missing_left = feature.n_missing and rule.missing == 0
    cdef Py_ssize_t i, c, n_listed = 0, n_columns = 0
    cdef double weight = 0, left_weight = 0, statistic = 0, excess
    for c in range(feature.n_classes):
        left[c] = (<const weight_t*>feature.missing)[c] if missing_left else 0
    if rule.kind == CUT:
        for i in range(feature.n):
            left[feature.labels[i]] += weights[i] * (feature.codes[i] < rule.bound)
    else:
        for i in range(groups.n):
            if n_listed < rule.n_members and groups.group[i].category == rule.members[n_listed]:
                n_listed += 1
                for c in range(groups.group[i].start, groups.group[i + 1].start):
                    left[groups.cell_label[c]] += cell_weight[c]
    for c in range(feature.n_classes):
        weight += total[c]
        left_weight += left[c]
    if not 0 < left_weight < weight:
        return 1
    for c in range(feature.n_classes):
        if total[c] > 0:
            excess = left[c] - left_weight / weight * total[c]
            statistic += excess * excess / total[c]
            n_columns += 1
    statistic *= weight / left_weight * weight / (weight - left_weight)
    return chi2_tail(statistic, n_columns - 1)


cdef double many_way_p(const FeatureSlice* feature, const Groups* groups, Py_ssize_t joined,
                       weight_t unit) noexcept nogil:
    """The p-value of a branch for each group, any missing rows being in the `joined` one."""
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef const weight_t* missing = <const weight_t*>feature.missing
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef Py_ssize_t g, c, cell, n_columns = 0
    cdef double count, squares, weight = 0, share = 0
    cdef const Group* group
    for c in range(feature.n_classes):
        weight += total[c]
        n_columns += total[c] > 0
    for g in range(groups.n):
        group, squares = &groups.group[g], 0
        for c in range(feature.n_classes if g == joined and feature.n_missing else 0):
            squares += <double>missing[c] / total[c] * missing[c]
        for cell in range(group.start, group[1].start):
            c, count = groups.cell_label[cell], cell_weight[cell]
            if g == joined and feature.n_missing:
                squares += 2 * count / total[c] * missing[c]
            squares += count / total[c] * count
        share += squares / group.weight
    return chi2_tail(weight * (share - 1), (groups.n - 1.0) * (n_columns - 1))
