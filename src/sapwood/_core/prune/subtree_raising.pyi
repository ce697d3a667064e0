import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..table.columns import Columns
from ..tree.flat_tree import FlatTree
from ..util.parallel import Stop

@disjoint_base
class Raising:
    def __new__(
        cls,
        tree: FlatTree,
        table: Columns,
        labels: NDArray[np.int32],
        weights: NDArray[np.float64],
        confidence: dict[str, float] | None,
        least_share: float,
        stop: Stop,
    ) -> Raising: ...
    def run(self, task: int, thread: int) -> None: ...
    def result(self) -> tuple[FlatTree, NDArray[np.float64], NDArray[np.uint8]]: ...
