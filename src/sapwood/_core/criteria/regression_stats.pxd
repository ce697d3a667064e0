# A regression node's summary, and a leaf's moments.
#
# At each node the targets are mapped onto t, from 0 to 1, which keeps a large offset from swamping
# their variance. Any set of its rows is then described by two sums, of w (1 - t) and of w t. They
# give its weight and its mean, and are never negative, which the kernels' bounds rely on. The Gini
# gain of the two sums is twice the fall in t's squared error.
#
# A criterion that a shift of the targets would change must map t back, by the summary's `low` and
# `span`. The `gain_unit` and `slack` set here are those of squared error.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from ..util.memory cimport Scratch, weight_t
from .class_counts cimport NodeSummary, make_summary
from .criterion cimport REGRESSION
from .tolerances cimport TIE

cdef enum:
    N_TARGET_SUMS = 2


cdef enum:
    # What a regression tree's leaf holds in place of class counts.
    WEIGHT
    MEAN
    SQUARES  # the weighted squared error about the mean
    N_MOMENTS


cdef struct Targets:
    # By row. A merged row stands for several: `values` has the target of one of them, `offsets`
    # their mean less that, and `squares` their squared error. If none is merged, those are NULL.
    const double* values
    const double* offsets
    const double* squares


cdef inline int make_regression_summary(NodeSummary* summary, Py_ssize_t n_rows,
                                        Scratch scratch) except -1:
    make_summary(summary, N_TARGET_SUMS, scratch)
    summary.task, summary.n_classes = REGRESSION, N_TARGET_SUMS
    summary.weighted_targets = <double*>scratch.take(n_rows, sizeof(double))
    return 0


cdef inline void summarize_targets(NodeSummary* summary, const Targets* targets,
                                   const int32_t* rows, const weight_t* weights,
                                   Py_ssize_t n) noexcept nogil:
    """Make the summary of these rows, which are numbers in `targets`."""
    cdef const double* values = targets.values
    cdef double* weighted_targets = summary.weighted_targets
    cdef double low = INFINITY, high = -INFINITY, origin = 0, within = 0, weight = 0
    cdef double total = 0, second = 0, squares = 0, t
    cdef Py_ssize_t i
    if targets.offsets == NULL:
        for i in range(n):
            t = weighted_targets[i] = values[rows[i]]
            low, high = min(low, t), max(high, t)
    else:
        origin = values[rows[0]]
        for i in range(n):
            t = weighted_targets[i] = (values[rows[i]] - origin) + targets.offsets[rows[i]]
            low, high = min(low, t), max(high, t)
            within += targets.squares[rows[i]]
            weight += weights[i]
        # Means that differ only by rounding must not be stretched apart.
        high = max(high, low + sqrt(within / weight))
    cdef double span = high - low if high > low else 1
    for i in range(n):
        t = (weighted_targets[i] - low) / span
        weighted_targets[i] = weights[i] * t
        total += weights[i]
        second += weighted_targets[i]
        squares += weighted_targets[i] * t
    (<double*>summary.counts)[0], (<double*>summary.counts)[1] = total - second, second
    summary.is_pure, summary.total, summary.gain_unit = high == low, total, span * span / 2
    summary.low, summary.span, summary.squares = origin + low, span, squares
    if within:
        squares += within / span / span
    # Ties are judged against the variance, as far as rounding allows.
    summary.slack = max(4 * TIE * (squares - second * second / total), 1e-14 * second)


cdef inline double target_above(const Targets* targets, int32_t row, double origin) noexcept nogil:
    if targets.offsets == NULL:
        return targets.values[row] - origin
    return (targets.values[row] - origin) + targets.offsets[row]


cdef inline void write_moments(double* out, const Targets* targets, const int32_t* rows,
                               const double* weights, Py_ssize_t n) noexcept nogil:
    """Write these rows' N_MOMENTS moments to `out`."""
    cdef double first = targets.values[rows[0]], total = 0, offset = 0, squares = 0, deviation
    cdef Py_ssize_t i
    if n == 1 and targets.offsets == NULL:
        out[WEIGHT], out[MEAN], out[SQUARES] = weights[0], first + 0.0, 0
        return
    for i in range(n):
        total += weights[i]
        offset += weights[i] * target_above(targets, rows[i], first)
    for i in range(n):
        deviation = target_above(targets, rows[i], first) - offset / total
        squares += weights[i] * deviation * deviation
        if targets.squares != NULL:
            squares += targets.squares[rows[i]]
    out[WEIGHT], out[MEAN], out[SQUARES] = total, first + offset / total, squares
