"""The one `prange` loop, through which a build with OpenMP shares out all long work."""

from cython.parallel cimport prange, threadid

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define SAPWOOD_OPENMP 1
    #else
    #define SAPWOOD_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #endif
    """
    bint SAPWOOD_OPENMP
    int omp_get_max_threads()
    int omp_get_num_procs()

HAS_OPENMP = SAPWOOD_OPENMP


cdef class Stop:
    """A flag that kernels poll. They return early once it is set, and their output is void."""

    def request(self):
        self.requested = True

    @property
    def is_requested(self):
        return self.requested != 0


def openmp_limit():
    """The thread count that OMP_NUM_THREADS, threadpoolctl and CPU affinity allow the caller."""
    return min(omp_get_max_threads(), omp_get_num_procs())


cdef void attempt(task, Py_ssize_t index, int thread, Stop stop, list errors) noexcept with gil:
    """Run one task. An error is added to `errors`, and stops the other tasks."""
    try:
        task(index, thread)
    except BaseException as error:
        stop.requested = True
        errors.append(error)


def parallel_for(task, Py_ssize_t n_tasks, int n_threads, Stop stop not None):
    """Call `task(index, thread)` for each index, lowest first, and raise the first error.

    A task holds the GIL only to set up and hand over its result; its kernel runs without.
    """
    cdef list errors = []
    cdef Py_ssize_t index
    for index in prange(n_tasks, nogil=True, schedule="dynamic", num_threads=n_threads):
        if not stop.requested:
            attempt(task, index, threadid(), stop, errors)
    if errors:
        raise errors.pop(0)
