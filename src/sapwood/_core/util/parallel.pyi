from collections.abc import Callable

from typing_extensions import disjoint_base

HAS_OPENMP: bool

@disjoint_base
class Stop:
    def request(self) -> None: ...
    @property
    def is_requested(self) -> bool: ...

def openmp_limit() -> int: ...
def parallel_for(
    task: Callable[[int, int], object], n_tasks: int, n_threads: int, stop: Stop
) -> None: ...
