"""Runs kernels on several threads, so that Ctrl-C and fork both work."""

import _thread
import contextlib
import functools
from collections.abc import Callable
from queue import Empty, SimpleQueue

from .parallel import HAS_OPENMP, Stop, parallel_for
from .standing_threads import check_stacks_fit, submit

_SIGNAL_POLL_SECONDS = 0.05

Task = Callable[[int, int], object]


class Stopped(Exception):
    """Ends a task whose team is stopping, for a reason that the team itself raises."""


class Team:
    """Shares tasks among `n_threads` threads.

    The caller stays out of long work, to take Ctrl-C. Where there is OpenMP, another thread leads
    its `prange` loop. OpenMP's pool belongs to that thread, so a forked child inherits none to
    hang on. Without OpenMP, standing threads take the tasks in the same way.

    `brief` work is sure to be over before Ctrl-C matters. The caller begins on it at once, and
    standing threads help with what is left when they wake, so they never hold it up.
    """

    def __init__(self, n_threads: int, *, brief: bool = False) -> None:
        self.n_threads, self.brief, self.stop = n_threads, brief, Stop()

    def run(self, task: Task, n_tasks: int) -> None:
        """Call `task(index, thread)` for each index below `n_tasks`, lowest first."""
        n_threads = max(min(self.n_threads, n_tasks), 1)
        if self.brief and n_threads == 1:
            for index in range(n_tasks):
                task(index, 0)
            return
        run = _Run(task, n_tasks, n_threads, self.stop)
        try:
            if HAS_OPENMP and n_threads > 1 and not self.brief:
                check_stacks_fit(n_threads)
                submit(run.lead_openmp, "leader")
            else:
                for thread in range(1 if self.brief else 0, n_threads):
                    submit(functools.partial(run.take_tasks, thread), "worker")
            if self.brief:
                run.take_tasks(0)
            run.wait()
        except BaseException:
            self.stop.request()  # so a thread that has yet to begin will do nothing
            run.wait_through_interrupts()
            raise
        finally:
            run.tasks.clear()  # such a thread must not keep the task's data alive
        if run.errors:
            raise run.errors.pop(0)


class InnerTeam(Team):
    """For work within one of another team's tasks. It runs on that thread, and stops with it."""

    def __init__(self, outer: Team) -> None:
        self.n_threads, self.brief, self.stop = 1, False, outer.stop

    def run(self, task: Task, n_tasks: int) -> None:
        for index in range(n_tasks):
            task(index, 0)
            if self.stop.is_requested:
                raise Stopped


class _Run:
    """What the threads of one `Team.run` share. Ctrl-C cannot break a plain lock or queue."""

    def __init__(self, task: Task, n_tasks: int, n_threads: int, stop: Stop) -> None:
        self.tasks, self.n_tasks, self.stop = [task], n_tasks, stop
        self.indices = iter(range(n_tasks))
        self.working = [_thread.allocate_lock() for _ in range(n_threads)]
        self.ended: SimpleQueue[None] = SimpleQueue()
        self.errors: list[BaseException] = []

    def take_tasks(self, thread: int) -> None:
        def loop() -> None:
            for index in self.indices:
                if not self.stop.is_requested:
                    self.tasks[0](index, thread)

        self._work(thread, loop)

    def lead_openmp(self) -> None:
        n_threads = len(self.working)
        self._work(0, lambda: parallel_for(self.tasks[0], self.n_tasks, n_threads, self.stop))

    def _work(self, thread: int, loop: Callable[[], None]) -> None:
        with self.working[thread]:
            try:
                loop()
            except BaseException as error:
                self.stop.request()
                self.errors.append(error)
        self.ended.put(None)

    def wait(self) -> None:
        """Once any thread has ended, no task is left to begin, and only those in hand matter.

        A signal that lands on another thread does not end a wait, hence the timeouts.
        """
        while True:
            with contextlib.suppress(Empty):
                self.ended.get(timeout=_SIGNAL_POLL_SECONDS)
                break
        for lock in self.working:
            while lock.locked():
                with contextlib.suppress(Empty):
                    self.ended.get(timeout=_SIGNAL_POLL_SECONDS)

    def wait_through_interrupts(self) -> None:
        for lock in self.working:
            while lock.locked():
                with contextlib.suppress(KeyboardInterrupt), lock:
                    pass
