from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tree.flat_tree import FlatTree

def split_outputs(
    arrays: tuple[NDArray[Any], ...], n_categories: NDArray[np.int32], n_classes: Sequence[int]
) -> list[FlatTree]: ...
