from typing import Any

import numpy as np
from numpy.typing import NDArray

from .threads import Stop
from .traversal import Ensemble

def accuracy_losses(
    ensemble: Ensemble,
    matrix: NDArray[np.floating[Any]],
    labels: NDArray[np.int32],
    seed: int,
    stop: Stop,
) -> NDArray[np.float64]: ...
