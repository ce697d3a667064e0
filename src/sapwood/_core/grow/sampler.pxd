from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ..criteria.regression_stats cimport Targets
from ..util.memory cimport Scratch
from ..util.parallel cimport Stop
from .fit_context cimport FitContext
from .partition cimport Partition


cdef struct Alias:
    double keep_chance
    uint32_t other  # the row that is drawn instead


cdef class Sampler:
    cdef Py_ssize_t n_rows, n_draws
    cdef uint64_t seed
    cdef Alias* aliases  # by row, for drawing uneven weights; or NULL
    cdef Scratch scratch
    cdef Stop stop

    cdef bint draw(self, Py_ssize_t tree, uint8_t* counts, double* excess,
                   const uint32_t* merged) noexcept nogil


cdef class Sample:
    cdef Sampler sampler
    cdef FitContext context
    cdef Py_ssize_t tree        # that it is now of, or -1
    cdef const double* weights  # by row of the context's table; NULL if they are the `counts`
    cdef Targets targets        # the same
    cdef int32_t* n_merged      # the same: its given rows that have weight; NULL if none is merged
    cdef double* drawn          # by given row
    cdef uint8_t* counts        # the same, as `Sampler.draw` counts them
    cdef bint has_used_drawn    # or else it is still zeros, which take no memory
    cdef uint64_t* tallies      # by merged row: its draws, and in the high half its distinct rows
    cdef double* sums           # room for what is summed by merged row or by class
    cdef Scratch scratch

    cdef void take(self, Py_ssize_t tree) noexcept nogil
    cdef Py_ssize_t load(self, Partition partition) noexcept nogil
