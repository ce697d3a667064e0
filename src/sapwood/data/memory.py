"""Free memory, and refusing work that cannot fit in it before the system ends the process.

The estimates are on the low side, so that what is refused could not have been done.
"""

import contextlib
import ctypes
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path

from .._util import option, total_memory

UNCHECKED_BYTES = 1 << 26  # so little is not worth a look at the system's files
# At most, for each row that a tree draws: what the finished tree holds, and what the work takes.
TREE_BYTES_PER_DRAW, WORK_BYTES_PER_DRAW, WORK_BYTES_PER_DRAWN_CELL = 64, 300, 30
_PASS_BYTES, _USUAL_TREES = 200_000_000, 100
_FEWEST_DRAWS = 100


class TooLarge(MemoryError):
    """Its message has the estimate, and what would fit."""


def free_memory() -> float:
    """In bytes: what the machine or the container has, less what this process holds."""
    if not hasattr(os, "sysconf"):
        return math.inf
    held = 0
    with contextlib.suppress(OSError):
        _, resident, in_files, *_ = map(int, Path("/proc/self/statm").read_text().split())
        held = (resident - in_files) * os.sysconf("SC_PAGE_SIZE")
    return max(total_memory() - held, 0)


def release_freed_memory() -> None:
    """Arrow's allocator and glibc's each keep what is freed, where the other cannot use it."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


def in_units(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"


def check_room(
    work: str, n_bytes: float, with_samples: Callable[[int], float], forest: str = "It"
) -> None:
    """`with_samples` gives the most that a forest would take for a `max_samples`."""
    if n_bytes <= UNCHECKED_BYTES or n_bytes <= (free := free_memory()):
        return
    sizes = (digit * 10**power for power in range(9, 1, -1) for digit in (5, 2, 1))
    if n_draws := next((n for n in sizes if with_samples(n) <= free), None):
        advice = f"{forest} would fit with {option('max_samples', n_draws)}."
    else:
        advice = f"Not even {option('max_samples', _FEWEST_DRAWS)} would fit."
    raise TooLarge(
        f"{work} would take about {in_units(n_bytes)} of memory, and there is "
        f"{in_units(free)}. {advice}"
    )


def check_reading(name: str, n_bytes: float, n_columns: int) -> None:
    """For a source that is to be read whole."""
    per_draw = _USUAL_TREES * TREE_BYTES_PER_DRAW
    per_draw += (os.cpu_count() or 1) * (
        WORK_BYTES_PER_DRAW + WORK_BYTES_PER_DRAWN_CELL * n_columns
    )
    forest = f"A forest of {_USUAL_TREES} trees, which reads it in passes,"
    check_room(f"To read all of {name}", n_bytes, lambda n: _PASS_BYTES + n * per_draw, forest)
