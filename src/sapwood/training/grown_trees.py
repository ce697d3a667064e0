"""The trees that a fit is to grow, and those that it has so far."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._core.predict.packed_tree import Packed
from .._util import Array
from ..models.compact import Compact

Outputs = Sequence[tuple[Compact, Packed]]  # one tree, by output


class Batch(NamedTuple):
    """Some trees to grow. Each one's random numbers follow from the seed and its number."""

    numbers: range
    seed: int
    n_draws: int
    in_bag: dict[int, Array] | None = None  # growth may put each tree's drawn rows here


class GrownTrees:
    """Takes trees from any thread, in any order. `on_tree` is called for one at a time."""

    def __init__(
        self,
        numbers: range,
        deadline: float = math.inf,
        on_tree: Callable[[Outputs], object] = lambda _: None,
    ) -> None:
        self.numbers, self._deadline, self._on_tree = numbers, deadline, on_tree
        self._trees: dict[int, Outputs] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._trees)

    def add(self, number: int, outputs: Outputs) -> None:
        self._trees[number] = outputs
        with self._lock:
            self._on_tree(outputs)

    def is_late(self, number: int) -> bool:
        """Whether a tree must not be begun. The first always is."""
        return number > self.numbers.start and time.monotonic() > self._deadline

    def first(self) -> list[Outputs]:
        """Those up to the first that is lacking, so that the rest can follow later."""
        trees = []
        for number in self.numbers:
            if number not in self._trees:
                break
            trees.append(self._trees[number])
        return trees
