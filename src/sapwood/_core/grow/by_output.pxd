from libc.stdint cimport int32_t

from ..criteria.outputs cimport Outputs
from .tree_builder cimport TreeBuilder


cdef inline int note_figures(const Outputs* outputs, TreeBuilder builder,
                             Py_ssize_t index) except -1 nogil:
    """Keep each output's value and cost at the node last summarized, if the builder takes them."""
    cdef Py_ssize_t k
    for k in range(builder.n_figures // 2):
        builder.figures_of(index)[2 * k] = outputs.of[k].value
        builder.figures_of(index)[2 * k + 1] = outputs.of[k].cost
    return 0


cdef int write_outputs(const Outputs* outputs, TreeBuilder builder, Py_ssize_t index,
                       const int32_t* rows, const double* weights, Py_ssize_t n) except -1 nogil
