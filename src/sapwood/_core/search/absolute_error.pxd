from libc.stdint cimport int32_t, uint64_t

from ..criteria.outputs cimport Output
from ..util.memory cimport Scratch


cdef struct Side:
    # The rows on one side of a cut.
    double score   # the higher the better; a split gains what its sides score above their union
    double weight
    double value   # what they would predict, if that is asked for


cdef struct Link:
    int32_t previous, following


cdef struct Sums:
    double weight, total  # of w, and of w times the target


cdef struct Medians:
    # These are by rank, plus one.
    Link* links
    Sums* tree


cdef int make_medians(Medians* medians, Py_ssize_t n_rows, Scratch scratch) except -1
cdef void subtract_errors(Medians* medians, const Output* output, Py_ssize_t n_rows,
                          const uint64_t* keys, Py_ssize_t n, Py_ssize_t step,
                          Side* sides) noexcept nogil
