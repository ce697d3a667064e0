"""Lays the columns' codes, or their values, end to end while the rest are still being coded."""

import threading
from typing import Any

import numpy as np

from .._core.table.encode import trim
from .._util import Array

# Above this, an array is cut short in place. A smaller one is better freed whole, as `malloc` then
# keeps its pages for the next fit.
_LARGE_BYTES = 1 << 23


class Shelf:
    """One array for columns whose sizes are not known in advance.

    It starts with room for `narrow` items in each. If that proves too little it moves, once, to
    where the rest could have `widest`. What they leave is never touched, and is given back.
    A `spare` array with room for the widest is used instead, if there is one.
    """

    def __init__(
        self, n_columns: int, narrow: int, widest: int, dtype: Any, spare: Array | None = None
    ) -> None:
        self.n_columns, self.narrow, self.widest = n_columns, narrow, widest
        self.array = np.empty(n_columns * narrow, dtype) if spare is None else spare
        self.n_items = self.n_placed = 0
        self.waiting: dict[int, tuple[int, Array]] = {}
        self.lock = threading.Lock()

    def put(self, first: int, end: int, part: Array) -> None:
        """The items of columns `first:end`, from any thread. Out of turn, a copy of them waits."""
        with self.lock:
            self.waiting[first] = end, part if first == self.n_placed else part.copy()
            while self.n_placed in self.waiting:
                self.n_placed, part = self.waiting.pop(self.n_placed)
                start, self.n_items = self.n_items, self.n_items + len(part)
                n_left = self.n_columns - self.n_placed
                if self.n_items + n_left * self.narrow > len(self.array):
                    larger = np.empty(self.n_items + n_left * self.widest, self.array.dtype)
                    larger[:start] = self.array[:start]
                    self.array = larger
                self.array[start : self.n_items] = part

    def finish(self) -> Array:
        if self.array.flags.owndata and self.array.nbytes > _LARGE_BYTES:
            self.array.resize(self.n_items, refcheck=False)
            return self.array
        return trim(self.array, self.n_items)
