from libc.stdint cimport int32_t, uint64_t

from ..util.memory cimport Scratch
from .class_counts cimport NodeSummary
from .criterion cimport Task


cdef struct Ranked:
    # A row, among those of a node in order of target.
    double target  # less the node's median
    double weight


cdef struct Output:
    # One column of y. Its arrays are by row of the table, or else by place in the node.
    NodeSummary summary
    const double* targets  # by row
    const int32_t* labels  # by row
    int32_t first_class    # its classes' first number, when all outputs' are numbered together
    int32_t* slots         # by place, unless it is pure; all 0 in regression
    double* copies         # of few classes' weights; all 0 between calls
    int32_t* ranks         # these two for absolute error
    Ranked* ranked
    double value, cost     # of the node as a leaf, by absolute error or Poisson deviance


cdef struct Outputs:
    Output* of
    Py_ssize_t n
    Task task
    int impurity       # an `ImpurityKind`
    double max_gain    # at the node
    double max_span    # of the targets there, in regression
    # Under squared error, a node gets its `terms` at once, and summaries only if they are needed.
    bint has_summaries
    const int32_t* rows
    double* terms      # in regression, by row: its weight, and what it adds to each varied output
    Py_ssize_t n_varied
    const double** varied  # the targets of the outputs that are not pure
    double* by_varied  # room for three numbers each
    double* gathered   # these two for sorting
    uint64_t* keys


cdef int make_outputs(Outputs* outputs, labels, n_classes, int impurity, Scratch scratch) except -1
cdef void summarize_each(Outputs* outputs, const int32_t* rows, const double* weights,
                         Py_ssize_t n) noexcept nogil
cdef void summarize_outputs(Outputs* outputs, NodeSummary* joint, const int32_t* rows,
                            const double* weights, Py_ssize_t n) noexcept nogil
