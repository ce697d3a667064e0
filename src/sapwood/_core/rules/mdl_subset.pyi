import numpy as np
from numpy.typing import NDArray

from .coverage import Coverage

def select(
    coverage: Coverage, label: int, rule_bits: NDArray[np.float64], seed: int
) -> NDArray[np.bool_]: ...
