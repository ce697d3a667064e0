import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..tree.flat_tree import FlatTree

@disjoint_base
class Packed:
    def __new__(
        cls,
        flat: FlatTree,
        tolerance: float,
        first: Packed | None = None,
        outputs: NDArray[np.float64] | None = None,
    ) -> Packed: ...
