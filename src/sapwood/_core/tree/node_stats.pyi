from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .flat_tree import FlatTree

MAGNIFICATION: float

@disjoint_base
class NodeStats:
    tree: FlatTree
    def __new__(cls, tree: FlatTree, own: Any = None) -> NodeStats: ...
    def weight(self) -> NDArray[np.float64]: ...
    def counts(self, nodes: NDArray[np.intp]) -> NDArray[np.float64]: ...
    def costs(self, measure: str) -> NDArray[np.float64]: ...
    def importances(self, measure: str) -> NDArray[np.float64]: ...
