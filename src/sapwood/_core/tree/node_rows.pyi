from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_parents(n_children: NDArray[np.int32]) -> NDArray[np.int32]: ...
def count_rows(n_children: NDArray[np.int32], leaf_rows: NDArray[Any]) -> NDArray[np.int64]: ...
def find_pools(
    n_children: NDArray[np.int32], leaf_rows: NDArray[Any], size: int
) -> NDArray[np.int32]: ...
