# One feature's values at one node, as the kernels of `search` take them.
#
# A slice has the rows whose value is known, in one of two forms: a code for each row, or a table
# of sums by code. Its weights are passed beside it, since their type is a fused one.

from libc.stdint cimport int32_t, uint32_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.criterion cimport REGRESSION, Task
from ..table.columns cimport Column
from ..util.memory cimport weight_t


cdef struct FeatureSlice:
    const Column* column
    Task task
    Py_ssize_t n                    # rows
    Py_ssize_t n_classes            # sums; see criterion.pxd
    uint32_t low, high              # the least and greatest code
    const void* table               # the sums for each code from `low`; or NULL, and then by row:
    const uint32_t* codes
    const int32_t* labels           # the slot of its class; 0 in regression
    const double* weighted_targets  # in regression; see regression_stats.pxd
    Py_ssize_t n_folded             # a sparse column's zeros, beyond the rows that stand for them
    const void* total               # the sums of all the rows that a split divides
    const void* missing             # the sums of the rows that it must place besides the slice's
    Py_ssize_t n_missing            # their number: 0 if they are shared, imputed or a category
    int32_t fill                    # the code that was imputed, whatever the class; or -1


cdef inline void set_targets(FeatureSlice* feature, const NodeSummary* summary,
                             const int32_t* slots) noexcept nogil:
    """Give a slice of all a node's rows what they are to predict."""
    feature.task, feature.n_classes, feature.total = summary.task, summary.n_classes, summary.counts
    feature.labels, feature.weighted_targets = slots, summary.weighted_targets


cdef inline void add_row(weight_t* sums, const FeatureSlice* feature, const weight_t* weights,
                         Py_ssize_t i) noexcept nogil:
    """Add the slice's row `i` to a set of sums."""
    if weight_t is double and feature.task == REGRESSION:
        sums[0] += weights[i] - <weight_t>feature.weighted_targets[i]
        sums[1] += <weight_t>feature.weighted_targets[i]
    else:
        sums[feature.labels[i]] += weights[i]
