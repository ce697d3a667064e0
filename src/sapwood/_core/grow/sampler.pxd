from libc.stdint cimport uint32_t, uint64_t

from ..criteria.regression_stats cimport Targets
from ..util.memory cimport Scratch
from .fit_context cimport FitContext
from .partition cimport Partition


cdef class Sampler:
    cdef FitContext context
    cdef Py_ssize_t n_draws
    cdef uint64_t seed
    cdef const double[::1] keep_chance  # these two for drawing uneven weights, or None
    cdef const uint32_t[::1] alias

    cdef void draw(self, Py_ssize_t tree, const uint32_t* merged, double* drawn) noexcept nogil


cdef class Sample:
    cdef Sampler sampler
    cdef Py_ssize_t tree        # that it is now of, or -1
    cdef const double* weights  # by row of the context's table
    cdef Targets targets        # the same
    cdef double* drawn          # by given row
    cdef double* sums           # room for what is summed by merged row or by class
    cdef Scratch scratch

    cdef void take(self, Py_ssize_t tree) noexcept nogil
    cdef Py_ssize_t load(self, Partition partition) noexcept nogil
