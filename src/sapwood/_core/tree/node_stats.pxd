from libc.stdint cimport int32_t

from ..util.memory cimport Scratch
from .flat_tree cimport FlatTree


cdef struct NodeStat:
    Py_ssize_t start, size  # in `classes` and `weights`
    double weight, errors


cdef class NodeStats:
    cdef readonly FlatTree tree
    cdef NodeStat* of
    cdef int32_t* classes
    cdef double* weights
    cdef Py_ssize_t n_counts, class_capacity, weight_capacity
    cdef Scratch scratch
