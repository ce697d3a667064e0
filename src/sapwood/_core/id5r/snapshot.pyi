import numpy as np
from numpy.typing import NDArray

from ..tree.flat_tree import FlatTree
from .update import Incremental

def snapshot(
    learner: Incremental,
    ranks: list[NDArray[np.int32]],
    n_categories: NDArray[np.int32],
    n_classes: int,
) -> FlatTree: ...
