# A node's statistics: the weight of each class that it holds.

from libc.stdint cimport int32_t

from ..util.memory cimport Scratch, weight_t
from ..tree.constants cimport TIE


cdef struct NodeSummary:
    Py_ssize_t n_declared
    Py_ssize_t n_classes     # those present
    int32_t* classes         # ascending
    void* counts             # their weights
    double total, largest
    double slack             # weighted gains this close are tied
    double gain_unit         # what a gain of 1 is in the user's terms
    double* weighted_targets           # in regression, each row's weight in class 1; see moments.pxd
    void* by_label           # a weight for each declared class; all 0 between calls
    int32_t* slots           # for each present class, its place in `classes`


cdef inline int make_summary(NodeSummary* summary, Py_ssize_t n_declared, Scratch scratch) except -1:
    summary.n_declared = n_declared
    summary.classes = <int32_t*>scratch.take(n_declared + 1, sizeof(int32_t))
    summary.counts = scratch.take(n_declared, sizeof(double))
    summary.by_label = scratch.take(n_declared, sizeof(double))
    summary.slots = <int32_t*>scratch.take(n_declared, sizeof(int32_t))
    summary.n_classes, summary.gain_unit, summary.weighted_targets = 0, 1, NULL
    return 0


cdef inline Py_ssize_t list_labels(int32_t* labels, const weight_t* by_label,
                                   Py_ssize_t n_declared) noexcept nogil:
    """List the labels that have weight. May write one entry past the list's end."""
    cdef Py_ssize_t label, n = 0
    for label in range(n_declared):
        labels[n] = label
        n += by_label[label] > 0
    return n


cdef inline void sort_labels(int32_t* labels, Py_ssize_t n, const weight_t* by_label,
                             Py_ssize_t n_declared) noexcept nogil:
    """Sort the list of the labels that have weight, or list them anew if that is less work."""
    cdef Py_ssize_t i, place
    cdef int32_t label
    if n * n > n_declared:
        list_labels(labels, by_label, n_declared)
        return
    for i in range(1, n):
        label, place = labels[i], i
        while place > 0 and labels[place - 1] > label:
            labels[place] = labels[place - 1]
            place -= 1
        labels[place] = label


cdef inline void add_by_class(weight_t* counts, Py_ssize_t n_classes, const int32_t* labels,
                              const weight_t* weights, Py_ssize_t n) noexcept nogil:
    cdef weight_t second, sum0 = 0, sum1 = 0
    cdef Py_ssize_t i
    if n_classes != 2:
        for i in range(n):
            counts[labels[i]] += weights[i]
        return
    # Two sums in registers do not wait for each other's stores.
    for i in range(n):
        if weight_t is int32_t:
            second = weights[i] & -labels[i]
        else:
            second = weights[i] * labels[i]
        sum0 += weights[i] - second
        sum1 += second
    counts[0] += sum0
    counts[1] += sum1


cdef inline void add_rows(NodeSummary* summary, const int32_t* labels, const weight_t* weights,
                          Py_ssize_t n) noexcept nogil:
    """Add rows of positive weight to a tally that `open_summary` began."""
    cdef weight_t* by_label = <weight_t*>summary.by_label
    cdef Py_ssize_t i, n_classes = summary.n_classes
    if summary.n_declared <= 4 * n:
        add_by_class(by_label, summary.n_declared, labels, weights, n)
    else:
        for i in range(n):
            summary.classes[n_classes] = labels[i]
            n_classes += by_label[labels[i]] == 0
            by_label[labels[i]] += weights[i]
        summary.n_classes = n_classes
        return
    summary.n_classes = list_labels(summary.classes, by_label, summary.n_declared)


cdef inline void open_summary(NodeSummary* summary) noexcept nogil:
    summary.n_classes = 0


cdef inline void close_summary(NodeSummary* summary, weight_t* counts) noexcept nogil:
    """Write the present classes' weights to `counts`, in class order."""
    cdef weight_t* by_label = <weight_t*>summary.by_label
    cdef weight_t total = 0, largest = 0
    cdef Py_ssize_t slot
    cdef int32_t label
    sort_labels(summary.classes, summary.n_classes, by_label, summary.n_declared)
    for slot in range(summary.n_classes):
        label = summary.classes[slot]
        summary.slots[label] = slot
        counts[slot] = by_label[label]
        by_label[label] = 0
        total += counts[slot]
        largest = max(largest, counts[slot])
    summary.total, summary.largest, summary.slack = total, largest, TIE * total


cdef inline void summarize_classes(NodeSummary* summary, const int32_t* labels, const weight_t* weights,
                            Py_ssize_t n) noexcept nogil:
    open_summary(summary)
    add_rows(summary, labels, weights, n)
    close_summary(summary, <weight_t*>summary.counts)
