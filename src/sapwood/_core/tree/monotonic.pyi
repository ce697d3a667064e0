import numpy as np
from numpy.typing import NDArray

from .flat_tree import FlatTree

def make_monotonic(tree: FlatTree, directions: NDArray[np.int8]) -> FlatTree: ...
