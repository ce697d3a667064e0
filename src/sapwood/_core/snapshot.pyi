import numpy as np
from numpy.typing import NDArray

from .incremental import Incremental
from .tree import FlatTree

def snapshot(
    learner: Incremental,
    ranks: list[NDArray[np.int32]],
    n_categories: NDArray[np.int32],
    n_classes: int,
) -> FlatTree: ...
