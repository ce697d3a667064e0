from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..tree.flat_tree import FlatTree
from .fit_context import FitContext
from .sampler import Sampler

LIMITS: tuple[str, ...]

@disjoint_base
class NodeScores:
    def __new__(cls, context: FitContext, sampler: Sampler) -> NodeScores: ...
    def rows(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
    def descend(self, tree: FlatTree, index: int, branch: int) -> None: ...
    def choose(self) -> tuple[int, float, float]: ...
    def best_test(self, feature: int, n_lifted: int = 0) -> dict[str, Any] | None: ...
    def all_cuts(self, feature: int, n_lifted: int = 0) -> list[dict[str, Any]]: ...
