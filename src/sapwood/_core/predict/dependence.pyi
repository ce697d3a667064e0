from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop
from .predictor import Ensemble

OFF_GRID: int
ON_GRID: int
MISSING_ON_GRID: int

@disjoint_base
class Dependence:
    def __new__(
        cls, ensemble: Ensemble, matrix: Any, grid: NDArray[np.float64], on_grid: NDArray[np.uint8]
    ) -> Dependence: ...
    def add(
        self, first: int, last: int, out: NDArray[np.float64], hard: bool, stop: Stop
    ) -> None: ...
    def add_by_weight(
        self, t: int, leaf_weights: NDArray[np.float64], out: NDArray[np.float64]
    ) -> None: ...

@disjoint_base
class Descent:
    def __new__(cls, shared: Dependence) -> Descent: ...
