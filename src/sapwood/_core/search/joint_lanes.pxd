# lane_cuts.pxd for several outputs of classes, at a node whose class weights all fit in one word.
#
# The outputs' Gini scores add up to that of one output that has all their classes, in which each
# row counts once for each output. The "stacked" summary describes that output. Its weight is the
# node's times the number of outputs, and its scores are the sum of theirs divided by that number.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..criteria.class_counts cimport NodeSummary
from ..criteria.outputs cimport Output, Outputs
from ..util.sorting cimport bit_length
from ..vector.lanes cimport LANES, ClassField
from .lane_cuts cimport MAX_SCREENED_WEIGHT, WORD_BITS, LaneSearch, open_lanes


cdef struct Stacked:
    NodeSummary summary
    int32_t[32] counts    # as many as a word has bits
    Py_ssize_t n_outputs  # that are not pure at the node


cdef inline bint start_joint_lanes(LaneSearch* search, Stacked* stacked, const Outputs* outputs,
                                   const NodeSummary* joint, const double* weights,
                                   Py_ssize_t n) noexcept nogil:
    """As `start_lanes`. The weights must be whole numbers."""
    cdef const Output* output
    cdef const ClassField* fields = search.fields
    cdef Py_ssize_t i, k, n_slots = 0
    cdef int32_t count, shift = 0
    if joint.total * outputs.n > MAX_SCREENED_WEIGHT:
        return False
    stacked.n_outputs = 0
    for k in range(outputs.n):
        output = &outputs.of[k]
        if output.summary.is_pure:
            continue
        stacked.n_outputs += 1
        for i in range(output.summary.n_classes):
            count = <int32_t>(<const double*>output.summary.counts)[i]
            if shift + bit_length(count) > WORD_BITS:
                return False
            search.fields[n_slots] = ClassField(0, shift, (1 << bit_length(count)) - 1, count)
            stacked.counts[n_slots] = count
            shift, n_slots = shift + bit_length(count), n_slots + 1
    memset(search.addends, 0, (n + LANES) * sizeof(uint32_t))
    for k in range(outputs.n):
        output = &outputs.of[k]
        if output.summary.is_pure:
            continue
        for i in range(n):
            search.addends[i] += <uint32_t><int32_t>weights[i] << fields[output.slots[i]].shift
        fields += output.summary.n_classes
    stacked.summary.counts, stacked.summary.n_classes = stacked.counts, n_slots
    stacked.summary.total = joint.total * stacked.n_outputs
    stacked.summary.slack = joint.slack / stacked.n_outputs
    search.labels, search.has_addends = NULL, True
    open_lanes(search, &stacked.summary, 1, stacked.n_outputs)
    return True
