from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..util.parallel import Stop
from .predictor import Ensemble

def sum_losses(
    ensemble: Ensemble,
    matrix: Any,
    labels: NDArray[np.float64],
    in_bag: NDArray[np.uint8],
    regression: bool,
    hard: bool,
    stop: Stop,
) -> NDArray[np.float64]: ...
