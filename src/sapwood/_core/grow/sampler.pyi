import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.parallel import Stop

@disjoint_base
class Sampler:
    def __new__(
        cls, weights: NDArray[np.float64], seed: int, n_draws: int, stop: Stop
    ) -> Sampler: ...
    def drawn_rows(self, tree: int) -> NDArray[np.uint32]: ...
    def count_draws(self, tree: int) -> NDArray[np.float64]: ...
    def in_bag(self, tree: int) -> NDArray[np.uint8]: ...

@disjoint_base
class Sample: ...
