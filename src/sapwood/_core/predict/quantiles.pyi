from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop
from .predictor import Ensemble

def group_targets(
    nodes: NDArray[np.int32],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    n_nodes: int,
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
def thin_entries(
    nodes: NDArray[np.int32],
    weights: NDArray[np.float64],
    steps: NDArray[np.float64],
    reached: NDArray[np.float64],
) -> None: ...

@disjoint_base
class KeptTargets:
    def __new__(cls, ensemble: Ensemble, kept: Iterable[Sequence[NDArray[Any]]]) -> KeptTargets: ...
    def fill(
        self,
        matrix: NDArray[np.floating[Any]],
        levels: NDArray[np.float64],
        out: NDArray[np.float64],
        in_bag: NDArray[np.uint8] | None,
        stop: Stop,
    ) -> None: ...

@disjoint_base
class Query: ...
