from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop
from .predictor import Ensemble

@disjoint_base
class Explainer:
    def __new__(
        cls,
        ensemble: Ensemble,
        leaf_weights: list[NDArray[np.float64]],
        tolerance: float,
        hard: bool,
        stop: Stop,
    ) -> Explainer: ...
    def add(
        self,
        matrix: NDArray[np.floating[Any]],
        out: NDArray[np.float64],
        n_classes: int,
        centre: float,
    ) -> int: ...

quadrature: Callable[[int], tuple[NDArray[np.float64], NDArray[np.float64]]]
