from libc.stdint cimport int32_t

from ..util.memory cimport Scratch
from .flat_tree cimport FlatTree


cdef struct Total:
    Py_ssize_t start, size  # in `classes` and `weights`
    double weight, errors


cdef class Totals:
    cdef readonly FlatTree tree
    cdef Total* of
    cdef int32_t* classes
    cdef double* weights
    cdef Py_ssize_t n_counts, class_room, weight_room
    cdef Scratch scratch
