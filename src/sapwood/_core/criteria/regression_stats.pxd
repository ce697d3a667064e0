# A regression node's summary, and a leaf's moments.
#
# At each node the targets are mapped onto t, from 0 to 1, which keeps a large offset from swamping
# their variance. Any set of its rows is then described by two sums, of w (1 - t) and of w t. They
# give its weight and its mean, and are never negative, which the kernels' bounds rely on. The Gini
# gain of the two sums is twice the fall in t's squared error.
#
# A criterion that a shift of the targets would change must map t back, by the summary's `low` and
# `span`. The `gain_unit` and `slack` set here are those of squared error.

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


cdef inline int make_regression_summary(NodeSummary* summary, Py_ssize_t n_rows,
                                        Scratch scratch) except -1:
    make_summary(summary, N_TARGET_SUMS, scratch)
    summary.task, summary.n_classes = REGRESSION, N_TARGET_SUMS
    summary.weighted_targets = <double*>scratch.take(n_rows, sizeof(double))
    return 0


cdef inline void summarize_targets(NodeSummary* summary, const double* targets, const int32_t* rows,
                                   const weight_t* weights, Py_ssize_t n) noexcept nogil:
    """Make the summary of these rows, which are numbers in `targets`."""
    cdef double* weighted_targets = summary.weighted_targets
    cdef double low = targets[rows[0]], high = low, total = 0, second = 0, squares = 0, t
    cdef Py_ssize_t i
    for i in range(n):
        t = weighted_targets[i] = targets[rows[i]]
        low, high = min(low, t), max(high, t)
    cdef double span = high - low if high > low else 1
    for i in range(n):
        t = (weighted_targets[i] - low) / span
        weighted_targets[i] = weights[i] * t
        total += weights[i]
        second += weighted_targets[i]
        squares += weighted_targets[i] * t
    (<double*>summary.counts)[0], (<double*>summary.counts)[1] = total - second, second
    summary.is_pure, summary.total, summary.gain_unit = high == low, total, span * span / 2
    summary.low, summary.span, summary.squares = low, span, squares
    # Ties are judged against the variance, as far as rounding allows.
    summary.slack = max(4 * TIE * (squares - second * second / total), 1e-14 * second)


cdef inline void write_moments(double* out, const double* targets, const int32_t* rows,
                               const weight_t* weights, Py_ssize_t n) noexcept nogil:
    """Write these rows' N_MOMENTS moments to `out`."""
    cdef double first = targets[rows[0]], total = 0, offset = 0, squares = 0, deviation
    cdef Py_ssize_t i
    for i in range(n):
        total += weights[i]
        offset += weights[i] * (targets[rows[i]] - first)
    for i in range(n):
        deviation = targets[rows[i]] - first - offset / total
        squares += weights[i] * deviation * deviation
    out[WEIGHT], out[MEAN], out[SQUARES] = total, first + offset / total, squares
