"""A fixed sample of the training rows, on which a forest judges itself out of bag."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._util import Array
from ..data.dataset import Dataset

MOST_JUDGED_ROWS = 20_000
# With very many features or classes there are fewer, so that they take little memory.
_MOST_CELLS, _MOST_PROBABILITIES, _FEWEST_ROWS = 1 << 24, 1 << 22, 1_000


class JudgedRows(NamedTuple):
    matrix: Any
    labels: Array  # as floats
    weights: Array
    places: Array  # among the rows that have weight

    @classmethod
    def of(cls, dataset: Dataset, most: int = MOST_JUDGED_ROWS) -> Self:
        schema, n_rows = dataset.schema, len(dataset._labels)
        n_fitting = _MOST_PROBABILITIES // (len(schema.classes) or 1)
        if not dataset._is_sparse:
            n_fitting = min(n_fitting, _MOST_CELLS // len(schema.kinds))
        most, places = min(most, max(n_fitting, _FEWEST_ROWS)), np.arange(n_rows)
        if n_rows > most:
            places = np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))
        matrix, labels, weights, _ = dataset._take(places)
        return cls(matrix, labels.astype(float), weights, places)

    def drawn(self, in_bag: Array) -> Array:
        """By tree and row, 1 if it drew that row. `in_bag` has bits for all the training rows."""
        return np.asarray(in_bag[:, self.places >> 3] >> (self.places & 7).astype(np.uint8) & 1)

    def in_bag(self, in_bag: Array) -> Array:
        """The same as bits."""
        return np.ascontiguousarray(np.packbits(self.drawn(in_bag), 1, bitorder="little"))
