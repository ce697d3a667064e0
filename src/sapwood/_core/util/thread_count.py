"""How many threads a call may use."""

import functools
import numbers
import os
import sys
import time

from ..._cgroups import cpu_quota
from .parallel import HAS_OPENMP, openmp_limit

if not HAS_OPENMP:
    from .thread_limit import current_limit

_MAX_THREADS_PER_CPU = 8


def count_threads(n_jobs: int | None, repaid: int = sys.maxsize) -> int:
    """Read `n_jobs` as scikit-learn does: None is one thread, -1 all, -2 all but one.

    `repaid` is the most threads that the work at hand would gain from.
    """
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    if repaid <= 1 or n_jobs == 1:
        return 1
    if n_jobs > 0:
        # OpenMP ends the process if it cannot start a thread, so an absurd request is trimmed.
        return min(int(n_jobs), repaid, _MAX_THREADS_PER_CPU * _n_cpus())
    allowed = openmp_limit() if HAS_OPENMP else current_limit()
    allowed = min(allowed, _recent_quota(int(time.monotonic())) or allowed)
    return min(max(allowed + 1 + int(n_jobs), 1), repaid)


@functools.cache
def _n_cpus() -> int:
    return os.cpu_count() or 1


@functools.lru_cache(maxsize=1)
def _recent_quota(_second: int) -> int | None:
    """Reading it takes as long as a short call, so that is done once a second."""
    return cpu_quota()
