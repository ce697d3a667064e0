"""Passes over a source, each of which must meet the same rows in the same order."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._util import Array
from .cells import Cells
from .labels import read_weights
from .memory import release_freed_memory
from .source import Piece, Source
from .tables import open_series, open_table

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MISSING = np.float64(np.nan).view(np.uint64)


class CheckedPasses:
    """Iterating makes a pass. It yields no empty part, and raises if the source has changed."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.n_rows: int | None = None  # these three: as the first pass found them
        self.fingerprint = 0
        self.all_have_weight = True

    def __iter__(self) -> Iterator[Piece]:
        release_freed_memory()
        n_rows = fingerprint = 0
        for X, y, given in self.source.parts():
            if not (table := open_table(X)).n_rows:
                continue
            table = replace(table, cells=functools.cache(table.cells))
            weights = read_weights(given, table.n_rows)
            if (labels := open_series(y)[0]).missing.any():
                raise ValueError(
                    f"y is missing (None or NaN) in {self.source.name}, first in row "
                    f"{n_rows + labels.missing.argmax() + 1:,}. Drop those rows or label them."
                )
            columns = [*map(table.cells, range(table.n_columns)), labels]
            hashes = _hash_rows([*columns, Cells("numeric", weights)])
            places = np.arange(2 * n_rows + 1, 2 * (n_rows + table.n_rows), 2, dtype=np.uint64)
            fingerprint = (fingerprint + int((hashes * places).sum())) % 2**64
            n_rows += table.n_rows
            self.all_have_weight &= bool(weights.all())
            if self.n_rows is not None and n_rows > self.n_rows:
                raise self._changed()
            yield Piece(table, y, weights)
        if self.n_rows is not None and (n_rows, fingerprint) != (self.n_rows, self.fingerprint):
            raise self._changed()
        self.n_rows, self.fingerprint = n_rows, fingerprint
        release_freed_memory()

    def _changed(self) -> ValueError:
        return ValueError(
            f"The rows of {self.source.name} changed between two passes, or came in another order. "
            "Train on a copy that nothing writes to; a query may need to be sorted."
        )


def _hash_rows(columns: list[Cells]) -> Array:
    from pandas.util import hash_array

    hashes = np.zeros(len(columns[0].values), np.uint64)
    for cells in columns:
        if cells.kind == "nominal":
            texts = np.array(list(map(str, cells.levels)), object)
            hashes ^= np.append(hash_array(texts, categorize=False), _MISSING)[cells.values]
        else:
            hashes ^= np.asarray(cells.values, np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _ODD
    return hashes
