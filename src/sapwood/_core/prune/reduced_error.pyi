from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tree.flat_tree import FlatTree
from ..tree.node_stats import NodeStats

def node_errors(
    training: NodeStats, own: Any, ranks: NDArray[np.int32], tolerance: float
) -> NDArray[np.float64]: ...
def squared_errors(training: NodeStats, own: NDArray[np.float64]) -> NDArray[np.float64]: ...
def reduced_error(
    tree: FlatTree, errors: NDArray[np.float64], greedy: bool
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]: ...
