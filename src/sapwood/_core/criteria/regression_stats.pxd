# Regression on the kernels of classification.
#
# At each node the targets are mapped onto 0 to 1, and a row of target t counts as 1 - t of class 0
# and t of class 1. The Gini gain of those classes is twice the fall in t's squared error. Mapping
# anew at each node keeps a large offset from swamping the variance.

from libc.stdint cimport int32_t

from ..util.memory cimport weight_t
from ..tree.constants cimport TIE
from .class_counts cimport NodeSummary
from ..tree.flat_tree cimport MEAN, SQUARES, WEIGHT


cdef inline void summarize_targets(NodeSummary* summary, const double* targets, const int32_t* rows,
                               const weight_t* weights, Py_ssize_t n) noexcept nogil:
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
    summary.n_classes, summary.total, summary.gain_unit = 1 + (high > low), total, span * span / 2
    # Ties are judged against the variance, as far as rounding allows.
    summary.slack = max(4 * TIE * (squares - second * second / total), 1e-14 * second)


cdef inline void write_moments(double* out, const double* targets, const int32_t* rows,
                               const weight_t* weights, Py_ssize_t n) noexcept nogil:
    cdef double first = targets[rows[0]], total = 0, offset = 0, squares = 0, deviation
    cdef Py_ssize_t i
    for i in range(n):
        total += weights[i]
        offset += weights[i] * (targets[rows[i]] - first)
    for i in range(n):
        deviation = targets[rows[i]] - first - offset / total
        squares += weights[i] * deviation * deviation
    out[WEIGHT], out[MEAN], out[SQUARES] = total, first + offset / total, squares
