from libc.stdint cimport int32_t

from ..util.memory cimport Scratch
from .flat_tree cimport FlatTree


cdef struct NodeStat:
    Py_ssize_t start, size  # of its counts, in `classes` and `weights`
    double weight
    double errors           # as a leaf: the weight outside its largest class, or its squared error


cdef class NodeStats:
    cdef readonly FlatTree tree
    cdef NodeStat* of      # one for each node
    cdef int32_t* classes  # of each count; ascending within a node
    cdef double* weights   # of each count
    cdef Py_ssize_t n_counts, class_capacity, weight_capacity
    cdef Scratch scratch
