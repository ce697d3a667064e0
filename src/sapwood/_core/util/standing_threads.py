"""Threads that wait a little for more work, since starting one costs as much as a short call."""

import _thread
import contextlib
import mmap
import os
import sys
from collections.abc import Callable
from queue import Empty, SimpleQueue

if sys.platform != "win32":
    import resource

IDLE_SECONDS = 0.5
_USUAL_STACK_BYTES = 8 << 20  # Linux's default for a thread
_STACK_MARGIN_BYTES = 2 << 20

_Inbox = SimpleQueue[Callable[[], None]]

# The inboxes of the waiting threads, by their role and the CPUs that they may run on.
_idle: dict[tuple[str, frozenset[int]], list[_Inbox]] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # a child has none of its parent's threads


def submit(job: Callable[[], None], role: str) -> None:
    """Start `job`, which must not raise, on a waiting thread of this role or else on a new one.

    Ctrl-C can break the Python code of `threading` and `concurrent.futures` midway, so this uses
    only what is written in C.
    """
    cpus = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    idle = _idle.setdefault((role, frozenset(cpus)), [])
    try:
        inbox = idle.pop()
    except IndexError:
        check_stacks_fit(1)
        inbox = SimpleQueue()
        inbox.put(job)
        _thread.start_new_thread(_serve, (inbox, idle))
    else:
        inbox.put(job)


def _serve(inbox: _Inbox, idle: list[_Inbox]) -> None:
    while True:
        try:
            job = inbox.get(timeout=IDLE_SECONDS)
        except Empty:
            with contextlib.suppress(ValueError):  # it was taken just now, so a job is coming
                idle.remove(inbox)
                return
        else:
            job()
            del job
            idle.append(inbox)


def check_stacks_fit(n_threads: int) -> None:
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
