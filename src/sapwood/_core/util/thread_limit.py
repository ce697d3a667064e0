"""For a build without OpenMP: the limits on threads that OpenMP would have heeded."""

import ctypes
import os
import sys
from pathlib import Path

import threadpoolctl

from . import parallel


def _limit_from_environment() -> int:
    """OMP_NUM_THREADS has a count for each level of nesting. OpenMP ignores any other text."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and int(outermost) else os.cpu_count() or 1


def _allowed_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    if sys.platform == "win32":
        process, own, every = ctypes.c_void_p(-1), ctypes.c_size_t(), ctypes.c_size_t()
        ctypes.windll.kernel32.GetProcessAffinityMask(
            process, ctypes.byref(own), ctypes.byref(every)
        )
        if own.value != every.value:
            return own.value.bit_count()
    return os.cpu_count() or 1


class _Controller(threadpoolctl.LibController):
    """Lets `threadpool_limits` set the limit, as it does that of a build with OpenMP."""

    user_api = "openmp"
    internal_api = "sapwood"
    filename_prefixes = (Path(parallel.__file__).name.lower(),)
    limit = _limit_from_environment()

    def get_num_threads(self) -> int:
        return _Controller.limit

    def set_num_threads(self, num_threads: int) -> None:
        _Controller.limit = num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)


def current_limit() -> int:
    return min(_Controller.limit, _allowed_cpus())
