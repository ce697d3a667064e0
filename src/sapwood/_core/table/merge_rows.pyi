import numpy as np
from numpy.typing import NDArray

from .columns import Columns

def merge_rows(
    table: Columns, labels: NDArray[np.int32] | None, n_classes: int, n_copies: int = 1
) -> tuple[Columns, NDArray[np.uint32], NDArray[np.uint32]] | None: ...
