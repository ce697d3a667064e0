import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .packed_tree import Packed

@disjoint_base
class Outline:
    def __new__(cls, n_features: int, hard: bool) -> Outline: ...
    def expectation(
        self, packed: Packed, leaf_weights: NDArray[np.float64], tolerance: float
    ) -> NDArray[np.float64]: ...
