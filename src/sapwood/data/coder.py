"""The one place where user data becomes numbers, at fit and at predict."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, cast

import numpy as np

from .._core.table.sparse_rows import SparseRows
from .._util import Array, name_some
from .aliases import resolve
from .cells import EXACT_INTEGERS, Category, Cells, family, moment_of
from .matching import Markers, by_tidy_text, match_names, tidy
from .records import are_records, record_names, split_record
from .tables import FEW_ROWS, Table, few_rows, open_table, table_of_columns

Lookup = dict[Category, int]
Tested = Callable[[], Collection[int]]

_FAMILY_OF_KIND = {"numeric": "numbers", "datetime": "dates", "duration": "durations"}
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_PLAIN = (str, int, float, bool)
_BLOCK_CELLS, _BRIEF_CELLS = 1 << 16, 1 << 18
_MOST_KEPT_LAYOUTS = 64  # of records


class Coder:
    """Takes the fields of a `Schema`, and matches values by the rule in `matching`.

    A nominal feature with no categories matches any kind, and a frame may lack it.
    """

    def __init__(
        self,
        names: Sequence[str],
        kinds: Sequence[str],
        categories: Sequence[Sequence[Category] | None],
        named: bool,
        unknown: str,
        tidies: bool,
        markers: Markers | None,
    ) -> None:
        self.names, self.kinds, self.named, self.unknown = names, list(kinds), named, unknown
        self._categories, self.all_numeric = categories, set(kinds) == {"numeric"}
        self.tidies, self._markers = tidies, markers
        self._marking_numbers = markers.coded["numeric"] if markers else []
        self._by_tidy_text: dict[int, dict[str, str]] = {}  # by feature, once a text needs it
        self._places: dict[tuple[Any, ...], list[int | None]] = {}  # by keys

    @functools.cached_property
    def lookups(self) -> list[Lookup]:
        return [{c: index for index, c in enumerate(known or ())} for known in self._categories]

    @functools.cached_property
    def families(self) -> list[set[str]]:
        return [set(map(family, set(map(type, known or ())))) for known in self._categories]

    def encode(self, X: Any, tested: Tested | None = None) -> Array:
        """See `Schema.encode`. Records may lack a feature that is not among the `tested`."""
        if (
            type(X) is np.ndarray
            and self.all_numeric
            and X.shape[1:] == (len(self.kinds),)
            and X.dtype in _FLOATS
            and X.flags.aligned
        ):
            matrix = X if X.dtype.byteorder == "=" else X.view(X.dtype.type)
            return _unmarked(matrix, self._marking_numbers) if self._marking_numbers else matrix
        if type(X) is list and not X:
            return np.empty((0, len(self.kinds)))
        if are_records(X, self.names):
            return self._encode_records(X, tested)
        rows = self.encode_few(X, is_final=True)
        return self.encode_table(open_table(X)) if rows is None else np.array(rows, float)

    def encode_few(self, X: Any, *, is_final: bool = False) -> list[list[float]] | None:
        """A few rows cell by cell, which spares the work of a column. None unless all are plain.

        Unless the schema `is_final`, a new category is not plain, since it is to be learnt.
        """
        if (found := few_rows(X)) is None:
            return None
        rows, columns = found
        if columns is not None and self.named and columns != tuple(self.names):
            if not is_final or len(set(map(str, columns))) < len(columns):
                return None
            places, absent = self._places_of(columns)
            if absent:
                return None
            rows = [[None if place is None else row[place] for place in places] for row in rows]
        return self._encode_cells(rows, is_final)

    def _encode_records(self, records: Sequence[Any], tested: Tested | None) -> Array:
        rows, first_keys = [], split_record(records[0], self.names)[0]
        for i, record in enumerate(records):
            keys, cells = split_record(record, self.names)
            places, absent = self._places_of(keys)
            if len(absent) == len(self.names) and not self.named:
                rows.append(_by_position(keys, cells, first_keys))
                continue
            # A record with none of the features is a wrong one, even if the model tests nothing.
            if absent and tested is not None and places.count(None) < len(places):
                absent = [j for j in absent if j in tested()]
            if absent:
                row = "The row" if len(records) == 1 else f"The row at index {i:,}"
                lacking = name_some([self.names[j] for j in absent])
                raise ValueError(f"{row} lacks {lacking}. Give None for a missing value.")
            rows.append([None if place is None else cells[place] for place in places])
        if len(rows) <= FEW_ROWS and (coded := self._encode_cells(rows, True)) is not None:
            return np.array(coded, float)
        self._check_width(len(rows[0]))
        columns = dict(zip(self.names, map(list, zip(*rows, strict=True)), strict=True))
        return self.encode_table(table_of_columns(columns, len(rows)))

    def _places_of(self, keys: tuple[Any, ...]) -> tuple[list[int | None], list[int]]:
        """Each feature's place among these keys, and the features that lack one and have a use."""
        if (places := self._places.get(keys)) is None:
            if len(self._places) >= _MOST_KEPT_LAYOUTS:
                self._places.clear()
            names = record_names(keys, self.names)
            places = self._places[keys] = match_names(self.names, names, self.tidies)
        return places, self._absent(places) if None in places else []

    def _encode_cells(
        self, rows: Sequence[Sequence[Any]], is_final: bool
    ) -> list[list[float]] | None:
        """None if any cell is out of the ordinary, and needs all that `encode_column` does."""
        coded, markers = [], self._marking_numbers
        for row in rows:
            if len(row) != len(self.kinds):
                return None
            numbers: list[float] = []
            for cell, kind, lookup in zip(row, self.kinds, self.lookups, strict=False):
                own = type(cell)
                if kind == "numeric" and (
                    own is float or (own is int and abs(cell) < EXACT_INTEGERS)
                ):
                    numbers.append(math.nan if cell in markers else cell)
                elif own in _PLAIN and cell in lookup:
                    numbers.append(lookup[cell])
                elif cell is None or (own is float and cell != cell):
                    numbers.append(math.nan)
                elif (
                    is_final and (number := self._encode_rare_cell(len(numbers), cell)) is not None
                ):
                    numbers.append(number)
                else:
                    return None
            coded.append(numbers)
        return coded

    def _encode_rare_cell(self, j: int, cell: Any) -> float | None:
        kind, own = self.kinds[j], type(cell)
        if family(own) == "missing" or (own in _PLAIN and self._is_vacant(j)):
            return math.nan
        if self._markers is not None:
            return None
        if kind == "numeric" and own in (np.float64, np.float32):
            return float(cell)
        if kind == "datetime" and (own is str or family(own) == "dates"):
            with contextlib.suppress(ValueError):
                return moment_of(cell)
        if own is str and self.families[j] == {"text"} and self.unknown == "missing":
            return self.lookups[j].get(self.resolve(j, cell), math.nan)
        return None

    def _check_width(self, n_columns: int) -> None:
        if n_columns != len(self.kinds):
            raise ValueError(
                f"X has {n_columns} features, but sapwood is expecting {len(self.kinds)} "
                "features as input."
            )

    def encode_table(self, table: Table, cells: list[Cells] | None = None) -> Array:
        """A new column-major matrix, or `SparseRows`. `cells` are the columns, if already read."""
        places = self.find_columns(table)
        if table.sparse is not None and self.all_numeric:
            return cast(Array, _unmarked_sparse(table.sparse, self._marking_numbers))
        if table.numbers is not None and self.all_numeric:
            in_order = places == list(range(table.n_columns))
            numbers = table.numbers if in_order else table.numbers[:, cast(list[int], places)]
            return _transposed(_unmarked(numbers, self._marking_numbers))
        matrix = np.empty((len(places), table.n_rows))
        for j, place in enumerate(places):
            if place is None:
                matrix[j] = np.nan
            else:
                column = table.cells(place) if cells is None else cells[place]
                matrix[j] = self.encode_column(j, column)
        return matrix.T

    def find_columns(self, table: Table) -> Sequence[int | None]:
        """Each feature's place in the table; None if it is absent, and has no use."""
        if not self.named or table.names is None:
            self._check_width(table.n_columns)
            return list(range(len(self.kinds)))
        places = match_names(self.names, table.names, self.tidies)
        if absent := self._absent(places):
            raise lacks_columns([self.names[j] for j in absent])
        return places

    def _absent(self, places: Sequence[int | None]) -> list[int]:
        """The features that have no place, though they have a use."""
        return [j for j, place in enumerate(places) if place is None and not self._is_vacant(j)]

    def encode_column(self, j: int, cells: Cells) -> Array:
        kind = self.kinds[j]
        if kind == cells.kind != "nominal":
            return _unmarked(cells.values, self._markers.coded[kind] if self._markers else [])
        if self._is_vacant(j):
            return np.full(len(cells.values), np.nan)
        if kind == "nominal" and cells.kind in ("nominal", "numeric"):
            cells = self.as_categories(j, cells)
        else:
            cells = self.without_markers(j, cells)
        if cells.missing.all():
            return np.full(len(cells.values), np.nan)
        if kind == cells.kind:
            return self._encode_categories(j, cells)
        found = _families(cells)
        if kind == "numeric" and found <= {"numbers", "booleans"}:
            return np.array([*cells.levels, np.nan], float)[cells.values]
        if kind == "datetime" and found == {"text"}:
            return _unmarked(
                self._read_dates(j, cells), self._markers.coded[kind] if self._markers else []
            )
        raise self._wrong_kind(j, found)

    def _read_dates(self, j: int, cells: Cells) -> Array:
        moments = np.full(len(cells.levels) + 1, np.nan)
        for k in np.flatnonzero(cells.used).tolist():
            try:
                moments[k] = moment_of(str(cells.levels[k]))
            except ValueError:
                raise ValueError(
                    f"Column {self.names[j]!r} holds text, but it held dates in training, and "
                    f"{cells.levels[k]!r} is not one as ISO 8601 writes them, such as '2024-01-31'."
                ) from None
        return np.asarray(moments[cells.values])

    def as_categories(self, j: int, cells: Cells) -> Cells:
        """Each value as the category that it stands for. Among booleans, 0 and 1 are booleans."""
        cells, known = cells.as_nominal(), self.lookups[j]
        if self.families[j] == {"booleans"}:
            levels = [bool(level) if level in (0, 1) else level for level in cells.levels]
        else:
            levels = [own if own in known else self.resolve(j, own) for own in cells.levels]
        return self.without_markers(j, dataclasses.replace(cells, levels=levels))

    def resolve(self, j: int, value: Category) -> Category:
        """The category that a value stands for, which equals none; or else the value."""
        if not isinstance(value, str):
            return resolve(value, self.lookups[j])
        if not self.tidies:
            return value
        if j not in self._by_tidy_text:
            self._by_tidy_text[j] = by_tidy_text(self.lookups[j])
        return self._by_tidy_text[j].get(tidy(value), value)

    def without_markers(self, j: int, cells: Cells) -> Cells:
        """With each marker missing, unless it is one of the feature's categories."""
        markers, known = self._markers, self.lookups[j]
        if markers is None:
            return cells
        if cells.kind != "nominal":
            is_marker = np.isin(cells.values.astype(float), markers.coded[cells.kind])
            return cells.without(is_marker) if is_marker.any() else cells
        kept = np.array([own in known or own not in markers for own in cells.levels], bool)
        indices = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[cells.values]
        levels = list(itertools.compress(cells.levels, kept))
        return dataclasses.replace(cells, values=indices, levels=levels)

    def _is_vacant(self, j: int) -> bool:
        return self.kinds[j] == "nominal" and not self.lookups[j]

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
            f"{' and '.join(sorted(trained))} in training. Convert it to that."
        )


def _by_position(keys: tuple[Any, ...], cells: Sequence[Any], first: tuple[Any, ...]) -> list[Any]:
    """For a model whose features have no names: in the order of the first record's keys."""
    if set(keys) != set(first):
        raise ValueError("The model has no feature names, so every row needs the same keys.")
    return list(map(dict(zip(keys, cells, strict=True)).get, first))


def lacks_columns(names: Sequence[str]) -> ValueError:
    return ValueError(f"The table lacks columns that the model needs: {name_some(names)}.")


def _unmarked(numbers: Array, markers: list[float]) -> Array:
    """With NaN for each marker. It is `numbers` itself if there is none."""
    if not markers or not (is_marker := np.isin(numbers, markers)).any():
        return numbers
    return np.where(is_marker, np.nan, numbers)


def _unmarked_sparse(rows: SparseRows, markers: list[float]) -> SparseRows:
    if not markers:
        return rows
    if 0 in markers:
        raise ValueError(
            "This model takes 0 for a missing value, and a sparse X does not store its zeros. "
            "Use X.toarray()."
        )
    csr = rows.csr.astype(float)
    csr.data = _unmarked(csr.data, markers)
    return SparseRows(csr)


def _families(cells: Cells) -> set[str]:
    if cells.kind != "nominal":
        return {_FAMILY_OF_KIND[cells.kind]}
    return {family(type(level)) for level in cells.levels}


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which trees test such numbers."""
    return _FLOATS[0] if np.can_cast(dtype, np.float32) else _FLOATS[1]


def _transposed(numbers: Array) -> Array:
    """A column-major copy in a float type that loses nothing, made a cache's worth at a time."""
    dtype = float_type(numbers.dtype)
    if numbers.flags.f_contiguous or numbers.size <= _BRIEF_CELLS:
        return np.array(numbers, dtype, order="F")
    matrix = np.empty(numbers.shape, dtype, order="F")
    step = max(_BLOCK_CELLS // numbers.shape[1], 64)
    for start in range(0, len(numbers), step):
        matrix[start : start + step] = numbers[start : start + step]
    return matrix
