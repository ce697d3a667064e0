from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..table.columns import Columns
from ..tree.flat_tree import FlatTree
from ..util.thread_team import Team
from .node_scores import NodeScores
from .sampler import Sampler

STRATEGIES: dict[str, int]
MISSING: dict[str, int]
NOMINAL_SPLITS: dict[str, int]
COST_RULES: dict[str | None, int]
KERNELS: dict[int, str | None]

class SearchPlan(NamedTuple):
    kernel: str | None
    batch_rows: int
    by_rows: bool
    integer_weights: bool
    reads_tables: bool
    merges_rows: bool
    uses_blocks: bool

@disjoint_base
class Job: ...

@disjoint_base
class Scheduler:
    in_bag: dict[int, NDArray[np.uint8]] | None
    @property
    def n_rows(self) -> int: ...
    @property
    def plan(self) -> SearchPlan: ...
    @property
    def runs(self) -> Counter[str]: ...
    @property
    def team(self) -> Team: ...
    @property
    def sampler(self) -> Sampler: ...
    def __new__(
        cls,
        table: Columns,
        outputs: NDArray[np.int32] | NDArray[np.float64],
        n_classes: tuple[int, ...],
        weights: NDArray[np.float64],
        params: dict[str, Any],
        team: Team,
        seed: int = 0,
        n_draws: int = 0,
    ) -> Scheduler: ...
    def run(
        self,
        n_trees: int,
        deliver: Callable[[int, list[FlatTree]], object],
        first: int = 0,
        lends: bool = False,
        is_late: Callable[[int], bool] | None = None,
    ) -> None: ...
    def scores(self) -> NodeScores: ...
    def work(self, index: int, thread: int) -> None: ...

def seed_of_tree(seed: int, tree: int) -> int: ...
