from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tree.flat_tree import FlatTree
from ..util.parallel import Stop
from .predictor import Ensemble

def spread_rows(
    ensemble: Ensemble, matrix: NDArray[np.floating[Any]]
) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]]: ...
def add_each_vote(
    ensemble: Ensemble, matrix: Any, out: NDArray[np.float64], stop: Stop
) -> None: ...
def add_tested(
    tree: FlatTree,
    rows: NDArray[np.int32],
    nodes: NDArray[np.int32],
    weights: NDArray[np.float64],
    chances: NDArray[np.float64],
) -> None: ...
def trace_paths(
    ends: NDArray[np.int32],
    offsets: NDArray[np.int64],
    parents: NDArray[np.int32],
    depths: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
