import numpy as np
from numpy.typing import NDArray

from .coverage import Coverage

ESTIMATES: dict[str, int]

def shorten(
    coverage: Coverage,
    classes: NDArray[np.int32],
    estimate: int,
    confidence: dict[str, float],
    min_clauses: int,
    lenient: bool,
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]: ...
