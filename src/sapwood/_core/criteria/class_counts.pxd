# A node's summary, and how to make it in classification: the weight of each class that it holds.
#
# A "label" is a class's number in the table, and its "slot" its number among the classes present
# at the node. Work at a node follows the classes present, however many are declared.

from libc.stdint cimport int32_t

from ..util.memory cimport Scratch, weight_t
from .criterion cimport CLASSIFICATION, Task
from .tolerances cimport TIE


cdef struct NodeSummary:
    Task task
    Py_ssize_t n_classes      # how many sums there are: the classes present, or a regression's two
    void* counts              # the sums
    double total              # the node's weight
    bint is_pure              # no split can gain anything
    double slack              # weighted gains this close are tied
    double gain_unit          # what a gain of 1 is in the user's terms
    # In classification:
    Py_ssize_t n_declared
    double largest            # of the counts
    int32_t* classes          # for each slot its label, ascending
    int32_t* slots            # for each label that is present, its slot
    void* by_label            # a weight for each declared class; all 0 between calls
    # In regression:
    double* weighted_targets  # what each row adds to the second sum
    double low, span          # a target is low + span t
    double squares            # the sum of w t^2


cdef inline int make_summary(NodeSummary* summary, Py_ssize_t n_declared,
                             Scratch scratch) except -1:
    """Allocate a summary for classification, which lives as long as `scratch`."""
    summary.task, summary.n_declared = CLASSIFICATION, n_declared
    summary.classes = <int32_t*>scratch.take(n_declared + 1, sizeof(int32_t))
    summary.counts = scratch.take(n_declared, sizeof(double))
    summary.by_label = scratch.take(n_declared, sizeof(double))
    summary.slots = <int32_t*>scratch.take(n_declared, sizeof(int32_t))
    summary.n_classes, summary.gain_unit = 0, 1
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
    """Add each row's weight to its class's count."""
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
    """Add rows of positive weight to a summary that `open_summary` began."""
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


cdef inline void set_totals(NodeSummary* summary, double total, double largest) noexcept nogil:
    summary.total, summary.largest, summary.slack = total, largest, TIE * total
    summary.is_pure = summary.n_classes < 2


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
    set_totals(summary, total, largest)


cdef inline void summarize_classes(NodeSummary* summary, const int32_t* labels,
                                   const weight_t* weights, Py_ssize_t n) noexcept nogil:
    """Make the summary of these rows, whose weights must be positive."""
    open_summary(summary)
    add_rows(summary, labels, weights, n)
    close_summary(summary, <weight_t*>summary.counts)
