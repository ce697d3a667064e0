"""The memory that this process holds, and the most that it has held."""

import contextlib
import gc
import math
import sys
from pathlib import Path

from ..data.memory import release_freed_memory


def _status(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024.0 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def peak() -> float:
    """In bytes; NaN on Windows."""
    if sys.platform == "win32":
        return math.nan
    if sys.platform == "linux":
        return _status("VmHWM")
    import resource

    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return float(most if sys.platform == "darwin" else 1024 * most)


def reset_peak() -> float:
    """Return the new peak. Only Linux can lower it, to what the process holds now."""
    gc.collect()
    release_freed_memory()
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return peak()
