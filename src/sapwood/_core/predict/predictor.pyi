from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..table.sparse_rows import SparseRows
from ..util.parallel import Stop
from .packed_tree import Packed

@disjoint_base
class Ensemble:
    n_trees: int
    n_outputs: int
    tile_rows: int
    most_steps: int
    packed: tuple[Packed, ...]
    def __new__(cls, trees: Sequence[Packed], n_outputs: int = 1) -> Ensemble: ...
    def fill(
        self,
        matrix: NDArray[np.floating[Any]] | SparseRows,
        out: NDArray[np.float64] | NDArray[np.int32],
        start: int,
        end: int,
        stop: Stop | None = None,
        hard: bool = False,
        settles: bool = False,
        in_bag: NDArray[np.uint8] | None = None,
    ) -> int: ...

def choose_classes(
    scores: NDArray[np.float64], order: NDArray[np.int32], tolerance: float
) -> NDArray[np.intp]: ...
