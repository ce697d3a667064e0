"""The one place where user data becomes numbers, at fit and at predict."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from .._core.util.thread_team import Team, count_threads
from .._util import Array, name_some
from .aliases import resolve
from .cells import EXACT_INTEGERS, Category, Cells, family
from .tables import Table, few_rows, open_table

Lookup = dict[Category, int]

_FAMILY_OF_KIND = {"numeric": "numbers", "datetime": "dates", "duration": "durations"}
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_PLAIN = (str, int, float, bool)
_BLOCK_CELLS, _BRIEF_CELLS, _TASK_CELLS = 1 << 16, 1 << 18, 1 << 24


class Coder:
    """Takes the fields of a `Schema`. A nominal feature with no categories matches any kind."""

    def __init__(
        self,
        names: Sequence[str],
        kinds: Sequence[str],
        categories: Sequence[Sequence[Category] | None],
        named: bool,
        unknown: str,
    ) -> None:
        self.names, self.kinds, self.named, self.unknown = names, list(kinds), named, unknown
        self._categories, self.all_numeric = categories, set(kinds) == {"numeric"}

    @functools.cached_property
    def lookups(self) -> list[Lookup]:
        return [{c: index for index, c in enumerate(known or ())} for known in self._categories]

    @functools.cached_property
    def families(self) -> list[set[str]]:
        return [{family(type(category)) for category in known or ()} for known in self._categories]

    def encode(self, X: Any) -> Array:
        """See `Schema.encode`."""
        if (
            type(X) is np.ndarray
            and self.all_numeric
            and X.shape[1:] == (len(self.kinds),)
            and X.dtype in _FLOATS
            and X.flags.aligned
        ):
            return X if X.dtype.byteorder == "=" else X.view(X.dtype.type)
        rows = self.encode_few(X)
        return self.encode_table(open_table(X)) if rows is None else np.array(rows, float)

    def encode_few(self, X: Any) -> list[list[float]] | None:
        """A few rows cell by cell, which spares the work of a column. None unless all are plain."""
        rows = few_rows(X, self.names if self.named else None)
        if rows is None or any(len(row) != len(self.kinds) for row in rows):
            return None
        for row in rows:
            for j, cell in enumerate(row):
                if cell is None or (type(cell) is float and cell != cell):
                    row[j] = math.nan
                elif self.kinds[j] != "numeric":
                    if type(cell) not in _PLAIN or cell not in self.lookups[j]:
                        return None
                    row[j] = self.lookups[j][cell]
                elif not (
                    type(cell) is float or (type(cell) is int and abs(cell) < EXACT_INTEGERS)
                ):
                    return None
        return rows

    def encode_table(
        self, table: Table, cells: list[Cells] | None = None, n_jobs: int | None = None
    ) -> Array:
        """A new column-major matrix, or `SparseRows`. `cells` are the columns, if already read."""
        places = self.find_columns(table)
        if table.sparse is not None and self.all_numeric:
            return cast(Array, table.sparse)
        if table.numbers is not None and self.all_numeric:
            in_order = places == list(range(table.n_columns))
            return _transposed(table.numbers if in_order else table.numbers[:, places], n_jobs)
        matrix = np.empty((len(places), table.n_rows))
        for j, place in enumerate(places):
            matrix[j] = self.encode_column(j, table.cells(place) if cells is None else cells[place])
        return matrix.T

    def find_columns(self, table: Table) -> list[int]:
        n_features = len(self.kinds)
        if not self.named or table.names is None:
            if table.n_columns != n_features:
                raise ValueError(
                    f"X has {table.n_columns} features, but sapwood is expecting {n_features} "
                    "features as input."
                )
            return list(range(n_features))
        place = {name: j for j, name in enumerate(table.names)}
        if absent := [name for name in self.names if name not in place]:
            raise ValueError(f"The table lacks columns that the model needs: {name_some(absent)}.")
        return [place[name] for name in self.names]

    def encode_column(self, j: int, cells: Cells) -> Array:
        kind = self.kinds[j]
        if kind == cells.kind != "nominal":
            return cells.values
        if (kind == "nominal" and not self.lookups[j]) or cells.missing.all():
            return np.full(len(cells.values), np.nan)
        if kind == "nominal" and cells.kind in ("nominal", "numeric"):
            return self._encode_categories(j, self.as_categories(j, cells))
        found = _families(cells)
        if kind == "numeric" and found <= {"numbers", "booleans"}:
            return np.array([*cells.levels, np.nan], float)[cells.values]
        raise self._wrong_kind(j, found)

    def as_categories(self, j: int, cells: Cells) -> Cells:
        """Each value as the category that it stands for. Among booleans, 0 and 1 are booleans."""
        cells, known = cells.as_nominal(), self.lookups[j]
        if self.families[j] == {"booleans"}:
            levels = [bool(level) if level in (0, 1) else level for level in cells.levels]
        else:
            levels = [level if level in known else resolve(level, known) for level in cells.levels]
        return dataclasses.replace(cells, levels=levels)

    def _encode_categories(self, j: int, cells: Cells) -> Array:
        place, families = self.lookups[j], self.families[j]
        codes = np.array([*(place.get(level, np.nan) for level in cells.levels), np.nan])
        unknown = list(itertools.compress(cells.levels, np.isnan(codes[:-1]) & cells.used))
        found = {family(type(level)) for level in unknown}
        if not found <= families and (found, families) != ({"booleans"}, {"numbers"}):
            raise self._wrong_kind(j, found - families)
        if unknown and self.unknown == "error":
            raise ValueError(
                f"Column {self.names[j]!r} has categories that training never saw: "
                f"{name_some(unknown)}. Train with unknown='missing' to treat them as missing."
            )
        return np.asarray(codes[cells.values])

    def _wrong_kind(self, j: int, found: set[str]) -> ValueError:
        trained = self.families[j] or {_FAMILY_OF_KIND[self.kinds[j]]}
        return ValueError(
            f"Column {self.names[j]!r} holds {' and '.join(sorted(found))}, but it held "
            f"{' and '.join(sorted(trained))} in training."
        )


def _families(cells: Cells) -> set[str]:
    if cells.kind != "nominal":
        return {_FAMILY_OF_KIND[cells.kind]}
    return {family(type(level)) for level in cells.levels}


def _transposed(numbers: Array, n_jobs: int | None) -> Array:
    """A column-major copy in a float type that loses nothing, made a cache's worth at a time."""
    dtype = np.float32 if np.can_cast(numbers.dtype, np.float32) else np.float64
    if numbers.flags.f_contiguous or numbers.size <= _BRIEF_CELLS:
        return np.array(numbers, dtype, order="F")
    matrix = np.empty(numbers.shape, dtype, order="F")
    step = max(_BLOCK_CELLS // numbers.shape[1], 64)
    starts, team = range(0, len(numbers), step), Team(count_threads(n_jobs))
    n_tasks = max(team.n_threads, numbers.size // _TASK_CELLS)

    def copy(task: int, _thread: int) -> None:
        for start in starts[task * len(starts) // n_tasks : (task + 1) * len(starts) // n_tasks]:
            matrix[start : start + step] = numbers[start : start + step]

    team.run(copy, n_tasks)
    return matrix
