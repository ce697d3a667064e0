"""How many threads to use, and how to run kernels on them so that Ctrl-C and fork both work."""

import _thread
import contextlib
import mmap
import numbers
import os
import sys
import warnings
from collections.abc import Callable

from ..._cgroups import cpu_quota
from .parallel import HAS_OPENMP, Stop, openmp_limit, parallel_for

if sys.platform != "win32":
    import resource

_MAX_THREADS_PER_CPU = 8
_USUAL_STACK_BYTES = 8 << 20  # Linux's default for a thread
_STACK_MARGIN_BYTES = 2 << 20
_SIGNAL_POLL_SECONDS = 0.05


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is one thread, -1 all, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    if n_jobs < 0:
        allowed = openmp_limit()
        return max(min(allowed, cpu_quota() or allowed) + 1 + int(n_jobs), 1)
    if n_jobs > 1 and not HAS_OPENMP:
        warnings.warn("sapwood was built without OpenMP, so it uses one thread.", stacklevel=2)
        return 1
    # OpenMP ends the process if it cannot start a thread, so an absurd request is trimmed.
    return min(int(n_jobs), _MAX_THREADS_PER_CPU * (os.cpu_count() or 1))


def _check_stacks_fit(n_threads: int) -> None:
    """Without room for a thread's stack, OpenMP ends the process and Python can wait for ever."""
    if sys.platform == "win32":
        return
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    if stack == resource.RLIM_INFINITY:
        stack = _USUAL_STACK_BYTES
    size = max(stack, _USUAL_STACK_BYTES) + _STACK_MARGIN_BYTES
    try:
        with contextlib.ExitStack() as stacks:
            for _ in range(n_threads):
                stacks.enter_context(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
    except OSError:
        raise MemoryError("Unable to allocate a stack for each thread") from None


class Team:
    """Runs tasks on `n_threads` threads while the calling thread waits for signals.

    Each run starts from a new thread. That leaves the caller free to take Ctrl-C, and since
    OpenMP's pool ends with the thread that made it, a forked child inherits no pool to hang on.
    `brief` work, over in a moment anyway, runs in the caller instead.
    """

    def __init__(self, n_threads: int, *, brief: bool = False) -> None:
        self.n_threads = 1 if brief else n_threads
        self.brief = brief
        self.stop = Stop()

    def run(self, task: Callable[[int, int], object], n_tasks: int) -> None:
        """Call `task(index, thread)` for each index below `n_tasks`."""
        if self.brief:
            for index in range(n_tasks):
                task(index, 0)
            return
        n_threads = max(min(self.n_threads, n_tasks), 1)
        _check_stacks_fit(n_threads)
        errors: list[BaseException] = []
        # Ctrl-C can break the Python code of `Thread` and `Event` midway, but not a plain lock.
        working, unfinished = _thread.allocate_lock(), _thread.allocate_lock()
        unfinished.acquire()

        def lead() -> None:
            try:
                with working:
                    parallel_for(task, n_tasks, n_threads, self.stop)
            except BaseException as error:
                errors.append(error)
            finally:
                unfinished.release()

        try:
            _thread.start_new_thread(lead, ())
            # A signal that lands on another thread does not end a wait, hence the timeout.
            while not unfinished.acquire(timeout=_SIGNAL_POLL_SECONDS):
                pass
        except BaseException:
            self.stop.request()  # so a leader that has yet to begin will do nothing
            while working.locked():
                with contextlib.suppress(KeyboardInterrupt), working:
                    pass
            raise
        if errors:
            raise errors.pop()
