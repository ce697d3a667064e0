from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop

CLAUSE: np.dtype[np.void]

@disjoint_base
class Matcher:
    n_rules: int
    def __new__(
        cls,
        clauses: NDArray[np.void],
        members: NDArray[np.int32],
        parts: NDArray[np.int32],
        starts: NDArray[np.intp],
        n_features: int,
    ) -> Matcher: ...
    def advance(
        self, matrix: NDArray[np.floating[Any]], rules: NDArray[np.int32], stop: Stop
    ) -> None: ...
