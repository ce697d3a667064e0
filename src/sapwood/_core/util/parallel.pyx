"""The one `prange` loop: trees, columns and blocks of rows are all shared out through it."""

from cython.parallel cimport prange, threadid

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define SAPWOOD_OPENMP 1
    #define sapwood_max_threads() omp_get_max_threads()
    #else
    #define SAPWOOD_OPENMP 0
    #define sapwood_max_threads() 1
    #endif
    """
    bint SAPWOOD_OPENMP
    int sapwood_max_threads()

HAS_OPENMP = SAPWOOD_OPENMP


cdef class Stop:
    """A flag that kernels poll. They return early once it is set, and their output is void."""

    def request(self):
        self.requested = True


def openmp_limit():
    """The thread count that OMP_NUM_THREADS, threadpoolctl and CPU affinity allow the caller."""
    return sapwood_max_threads()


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
