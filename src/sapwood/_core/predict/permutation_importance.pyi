from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..util.parallel import Stop
from .predictor import Ensemble

def added_errors(
    ensemble: Ensemble,
    matrix: NDArray[np.floating[Any]],
    labels: NDArray[np.float64],
    squared: bool,
    seed: int,
    stop: Stop,
) -> NDArray[np.float64]: ...
