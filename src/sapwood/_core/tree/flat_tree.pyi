import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

NODE: np.dtype[np.void]
KIND_LEAF: int
KIND_CUT: int
KIND_SUBSET: int
KIND_MULTIWAY: int
KIND_GROUPED: int
MISSING_SHARED: int
MISSING_NO_BRANCH: int
C45_TOLERANCE: float
J48_MIN_GAP: float
C45_NARROW_GAP_BITS: int

@disjoint_base
class FlatTree:
    nodes: NDArray[np.void]
    members: NDArray[np.int32]
    count_classes: NDArray[np.int32]
    count_weights: NDArray[np.float64]
    n_categories: NDArray[np.int32]
    values: NDArray[np.float64] | None
    costs: NDArray[np.float64] | None
    n_nodes: int
    n_classes: int
    depth: int
    def __new__(
        cls,
        nodes: NDArray[np.void],
        members: NDArray[np.int32],
        count_classes: NDArray[np.int32],
        count_weights: NDArray[np.float64],
        n_categories: NDArray[np.int32],
        n_classes: int,
        values: NDArray[np.float64] | None = None,
        costs: NDArray[np.float64] | None = None,
        depth: int = -1,
    ) -> FlatTree: ...
    def with_values(
        self, values: NDArray[np.float64] | None, costs: NDArray[np.float64] | None
    ) -> FlatTree: ...
