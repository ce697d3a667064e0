"""A node's summary where its sums do not settle a split: by absolute error, by Poisson deviance,
or with several outputs, whose gains are averaged.

Each output gets a summary of its own; under squared error, only for a nominal feature's sake. The
"joint" summary has what the grower asks of any node: its weight, whether it is pure, and the unit
and the slack of its gains. A row's label is its number.
"""

from libc.math cimport M_LN2, M_SQRT2, fabs

from ..util.bits cimport lowest_bit
from ..util.fast_log2 cimport Anchor, anchors
from ..util.sorting cimport key_index, sort_values
from .class_counts cimport make_summary, set_totals, summarize_classes
from .criterion cimport (
    ABSOLUTE, CLASSIFICATION, ENTROPY, GINI, POISSON, REGRESSION, SQUARED_ERROR, impurity_of,
)
from .entropy cimport Entropy
from .gini cimport Gini
from .poisson cimport NEAR, poisson_bits
from .regression_stats cimport Targets, make_regression_summary, summarize_targets
from .tolerances cimport TIE

cdef enum:
    FEW_CLASSES = 64  # the bits of a word
    COPIES = 4

cdef double LOG_ROUNDING = 4e-15  # the error of a few logarithms, each near 0


cdef int make_outputs(Outputs* outputs, labels, n_classes, int impurity, Scratch scratch) except -1:
    """`labels` has a row for each output, and must outlive `scratch`. `n_classes` is 0 in
    regression, for each."""
    cdef const double[:, ::1] targets = None if n_classes[0] else labels
    cdef const int32_t[:, ::1] classes = labels if n_classes[0] else None
    cdef Py_ssize_t k, n_rows = labels.shape[1]
    cdef int32_t first_class = 0
    cdef Output* output
    outputs.n, outputs.impurity = len(labels), impurity
    outputs.task = CLASSIFICATION if n_classes[0] else REGRESSION
    outputs.of = <Output*>scratch.take(outputs.n, sizeof(Output))
    for k in range(outputs.n):
        output = &outputs.of[k]
        output.slots = <int32_t*>scratch.take(n_rows, sizeof(int32_t))
        if outputs.task == CLASSIFICATION:
            make_summary(&output.summary, n_classes[k], scratch)
            output.copies = <double*>scratch.take(COPIES * FEW_CLASSES, sizeof(double))
            output.labels, output.first_class = &classes[k, 0], first_class
            first_class += n_classes[k]
            continue
        make_regression_summary(&output.summary, n_rows, scratch)
        output.targets = &targets[k, 0]
        if impurity == ABSOLUTE:
            output.ranks = <int32_t*>scratch.take(n_rows, sizeof(int32_t))
            output.ranked = <Ranked*>scratch.take(n_rows, sizeof(Ranked))
    outputs.has_summaries = True
    if outputs.task == REGRESSION:
        outputs.terms = <double*>scratch.take_unset(n_rows * (outputs.n + 1), sizeof(double))
        outputs.varied = <const double**>scratch.take(outputs.n, sizeof(double*))
        outputs.by_varied = <double*>scratch.take(3 * outputs.n, sizeof(double))
    if impurity == ABSOLUTE:
        outputs.gathered = <double*>scratch.take(n_rows, sizeof(double))
        outputs.keys = <uint64_t*>scratch.take(2 * n_rows + 2, sizeof(uint64_t))
    return 0


cdef void rank_targets(Outputs* outputs, Output* output, const int32_t* rows, const double* weights,
                       Py_ssize_t n) noexcept nogil:
    """Sort the rows by target, and set the weighted median and the absolute error about it.

    If the rows up to one target weigh just half, the median is midway to the next.
    """
    cdef Ranked* ranked = output.ranked
    cdef double below = 0, half = output.summary.total / 2
    cdef Py_ssize_t i, place, middle = 0
    for i in range(n):
        outputs.gathered[i] = output.targets[rows[i]]
    sort_values(outputs.gathered, n, outputs.keys, outputs.keys + n + 1)
    for i in range(n):
        place = key_index(outputs.keys[i])
        output.ranks[place], ranked[i] = i, Ranked(outputs.gathered[place], weights[place])
    while middle + 1 < n and below + ranked[middle].weight < half * (1 - TIE):
        below += ranked[middle].weight
        middle += 1
    output.value, output.cost = ranked[middle].target + 0.0, 0
    if middle + 1 < n and below + ranked[middle].weight <= half * (1 + TIE):
        output.value = (output.value + ranked[middle + 1].target) / 2
    for i in range(n):
        ranked[i].target -= output.value
        output.cost += ranked[i].weight * abs(ranked[i].target)


cdef void find_deviance(Output* output, const int32_t* rows, const double* weights,
                        Py_ssize_t n) noexcept nogil:
    """Set the mean, and half the Poisson deviance about it: the sum of w y ln(y / mean)."""
    cdef const NodeSummary* summary = &output.summary
    cdef const Anchor* table = anchors()
    cdef double target, bits = 0
    cdef double rise = summary.span * ((<double*>summary.counts)[1] / summary.total)
    cdef Py_ssize_t i
    output.value = summary.low + rise
    if not summary.is_pure and output.value > 0:
        for i in range(n):
            target = output.targets[rows[i]]
            bits += weights[i] * poisson_bits(table, output.value, target - summary.low - rise,
                                              target)
    output.cost = max(bits * M_LN2, 0.0)


cdef inline void summarize_few_labels(Output* output, const int32_t* rows, const double* weights,
                                      Py_ssize_t n) noexcept nogil:
    """In one pass, with a bit for each class that is present. Rows add to several copies of
    their class's weight in turn, so that none waits for the last."""
    cdef NodeSummary* summary = &output.summary
    cdef double* copies = output.copies
    cdef const int32_t* labels = output.labels
    cdef int32_t* slots = output.slots
    cdef double count, total = 0, largest = 0
    cdef uint64_t present = 0
    cdef int32_t label
    cdef Py_ssize_t i, slot = 0
    for i in range(n):
        label = slots[i] = labels[rows[i]]
        copies[COPIES * label + (i & (COPIES - 1))] += weights[i]
        present |= <uint64_t>1 << label
    while present:
        label = lowest_bit(present)
        count = 0
        for i in range(COPIES * label, COPIES * (label + 1)):
            count, copies[i] = count + copies[i], 0
        summary.classes[slot], summary.slots[label] = label, slot
        (<double*>summary.counts)[slot] = count
        total, largest = total + count, max(largest, count)
        present, slot = present & (present - 1), slot + 1
    summary.n_classes = slot
    set_totals(summary, total, largest)


cdef inline void summarize_labels(Output* output, const int32_t* rows, const double* weights,
                                  Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if output.summary.n_declared <= FEW_CLASSES:
        summarize_few_labels(output, rows, weights, n)
    else:
        for i in range(n):
            output.slots[i] = output.labels[rows[i]]
        summarize_classes(&output.summary, output.slots, weights, n)
    if 1 < output.summary.n_classes < output.summary.n_declared:
        for i in range(n):
            output.slots[i] = output.summary.slots[output.slots[i]]


cdef void add_to_joint(Outputs* outputs, const Output* output, NodeSummary* joint) noexcept nogil:
    """Add an output's part of the greatest gain and of the slack, in the joint unit."""
    cdef const NodeSummary* summary = &output.summary
    cdef const double* sums = <const double*>summary.counts
    cdef double cost, slack = summary.slack, scale
    if outputs.impurity == ENTROPY:
        cost = impurity_of(Entropy(NULL, 0, anchors()), sums, summary.n_classes)
    elif outputs.impurity == GINI:
        cost = impurity_of(Gini(0), sums, summary.n_classes)
    elif outputs.impurity == ABSOLUTE:
        cost, slack = output.cost, 4 * TIE * output.cost
    else:
        cost = output.cost / M_LN2
        # Where all the counts are near their mean, no logarithm is taken.
        scale = min(NEAR * summary.span / output.value, 1.0) if output.value else 1
        slack = 4 * TIE * cost + LOG_ROUNDING * output.value * summary.total * scale * scale
    outputs.max_gain += cost
    joint.slack += slack


cdef void summarize_each(Outputs* outputs, const int32_t* rows, const double* weights,
                         Py_ssize_t n) noexcept nogil:
    cdef Output* output
    cdef Targets targets = Targets(NULL, NULL, NULL)
    outputs.has_summaries = True
    for output in outputs.of[:outputs.n]:
        if outputs.task == CLASSIFICATION:
            summarize_labels(output, rows, weights, n)
        else:
            targets.values = output.targets
            summarize_targets(&output.summary, &targets, rows, weights, n)
        if outputs.impurity == ABSOLUTE:
            rank_targets(outputs, output, rows, weights, n)
        elif outputs.impurity == POISSON:
            find_deviance(output, rows, weights, n)


cdef inline void write_deviations(Outputs* outputs, const int32_t* rows, const double* weights,
                                  Py_ssize_t n, double total, Py_ssize_t n_varied) noexcept nogil:
    """Write the terms: each row's weighted deviations from the means. Set the greatest span and
    gain. The inner loops are over the outputs, so that they vectorize; pass two as a constant."""
    cdef double* means = outputs.by_varied
    cdef double* spans = means + n_varied
    cdef double* squares = spans + n_varied
    cdef double* terms
    cdef double weight, deviation
    cdef Py_ssize_t i, k
    for k in range(3 * n_varied):
        means[k] = 0
    for i in range(n):
        terms, weight = outputs.terms + i * (n_varied + 1) + 1, weights[i]
        for k in range(n_varied):  # less the first row's, which keeps their digits
            terms[k] = outputs.varied[k][rows[i]] - outputs.varied[k][rows[0]]
        for k in range(n_varied):
            means[k] += weight * terms[k]
            spans[k] = max(spans[k], fabs(terms[k]))
    for k in range(n_varied):
        means[k] /= total
        outputs.max_span = max(outputs.max_span, spans[k], 1e-300)
    cdef double scale = M_SQRT2 / outputs.max_span
    for i in range(n):
        terms, weight = outputs.terms + i * (n_varied + 1) + 1, weights[i]
        (terms - 1)[0] = weight
        for k in range(n_varied):
            deviation = (terms[k] - means[k]) * scale
            terms[k] = weight * deviation
            squares[k] += weight * deviation * deviation
    for k in range(n_varied):
        outputs.max_gain += squares[k]


cdef void summarize_squared(Outputs* outputs, NodeSummary* joint, const int32_t* rows,
                            const double* weights, Py_ssize_t n) noexcept nogil:
    cdef const Output* output
    cdef Py_ssize_t i, n_varied = 0
    cdef double total = 0
    for i in range(n):
        total += weights[i]
    for output in outputs.of[:outputs.n]:
        for i in range(1, n):
            if output.targets[rows[i]] != output.targets[rows[0]]:
                outputs.varied[n_varied] = output.targets
                n_varied += 1
                break
    outputs.has_summaries, outputs.rows, outputs.n_varied = False, rows, n_varied
    if n_varied == 2:
        write_deviations(outputs, rows, weights, n, total, 2)
    elif n_varied:
        write_deviations(outputs, rows, weights, n, total, n_varied)
    joint.total, joint.is_pure, joint.slack = total, n_varied == 0, 2 * TIE * outputs.max_gain
    joint.gain_unit *= outputs.max_span * outputs.max_span / 2


cdef void summarize_outputs(Outputs* outputs, NodeSummary* joint, const int32_t* rows,
                            const double* weights, Py_ssize_t n) noexcept nogil:
    """A joint gain is summed over the outputs: in bits, as Gini's, in absolute error, or as twice
    the squared error of the targets over `max_span`.
    """
    cdef const Output* output
    joint.is_pure, joint.slack, outputs.max_gain, outputs.max_span = True, 0, 0, 0
    joint.gain_unit = 1.0 / outputs.n * (M_LN2 if outputs.impurity == POISSON else 1)
    if outputs.impurity == SQUARED_ERROR:
        summarize_squared(outputs, joint, rows, weights, n)
        return
    summarize_each(outputs, rows, weights, n)
    joint.total = outputs.of[0].summary.total
    for output in outputs.of[:outputs.n]:
        if not output.summary.is_pure:
            joint.is_pure, outputs.max_span = False, max(outputs.max_span, output.summary.span)
            add_to_joint(outputs, output, joint)
