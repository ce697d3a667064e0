from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..tree.node_stats import NodeStats

@disjoint_base
class Pilots:
    def __new__(cls, trees: Sequence[NodeStats], n_rows: Sequence[NDArray[np.int64]]) -> Pilots: ...
    def judge(
        self,
        ends: NDArray[np.int32],
        in_bag: NDArray[np.uint8],
        labels: NDArray[np.float64],
        sizes: NDArray[np.int32],
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
