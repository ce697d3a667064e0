"""The one place where user data becomes numbers, at fit and at predict."""

import functools
import itertools
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._core.team import Team, count_threads
from .._util import Array, name_some
from .cells import Category, Cells, family
from .labels import read_labels
from .tables import Table, open_table

KINDS = ("numeric", "nominal", "datetime", "duration")

_FAMILY_OF_KIND = {"numeric": "numbers", "datetime": "dates", "duration": "durations"}
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_BLOCK_CELLS, _BRIEF_CELLS, _TASK_CELLS = 1 << 16, 1 << 18, 1 << 24


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """The features and classes of a model.

    Attributes
    ----------
    feature_names : tuple of str
        A frame's column names, or "x0", "x1" and so on.
    kinds : tuple of str
        For each feature, "numeric", "nominal", "datetime" or "duration".
    categories : tuple
        For each feature, a tuple of its categories, or None unless it is nominal.
    classes : ndarray
        Sorted.
    class_order : tuple of int
        The indices of `classes` in their declared order, by which C4.5 breaks ties.
    target : str or None
        The name of the label column.
    named : bool
        Whether frames are matched by column name, as after training on one, or by position.
    unknown : {"missing", "error"}
        What a category that training never saw counts as.
    """

    feature_names: tuple[str, ...]
    kinds: tuple[str, ...]
    categories: tuple[tuple[Category, ...] | None, ...]
    classes: Array
    class_order: tuple[int, ...]
    target: str | None = None
    named: bool = False
    unknown: str = "missing"

    def __post_init__(self) -> None:
        self.classes.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, tuple(getattr(self, field.name) for field in fields(self))

    def _identity(self) -> tuple[Any, ...]:
        values = self.__reduce__()[1]
        return tuple(tuple(v.tolist()) if isinstance(v, np.ndarray) else v for v in values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        features, classes = name_some(self.feature_names), name_some(self.classes.tolist())
        return f"Schema(features {features}; classes {classes})"

    @functools.cached_property
    def _n_categories(self) -> Array:
        return np.array([-1 if c is None else len(c) for c in self.categories], np.int32)

    @functools.cached_property
    def _all_numeric(self) -> bool:
        return set(self.kinds) == {"numeric"}

    @functools.cached_property
    def _lookups(self) -> dict[int, tuple[dict[Category, int], set[str]]]:
        """For each nominal feature, its categories' indices and what types they are."""
        return {
            j: ({c: index for index, c in enumerate(known)}, {family(type(c)) for c in known})
            for j, known in enumerate(self.categories)
            if known is not None
        }

    def encode(self, X: Any) -> Array:
        """The rows as the float matrix that trees test. It may be `X` itself.

        A category is its index in `categories`, a time is in microseconds, and missing is NaN.
        """
        if (
            type(X) is np.ndarray
            and self._all_numeric
            and X.shape[1:] == (len(self.kinds),)
            and X.dtype in _FLOATS
            and X.flags.aligned
        ):
            return X if X.dtype.byteorder == "=" else X.view(X.dtype.type)
        return self._encode(open_table(X))

    def _encode(
        self, table: Table, cells: list[Cells] | None = None, n_jobs: int | None = None
    ) -> Array:
        """A new column-major matrix. `cells` are the table's columns, if already read."""
        places = self._find_columns(table)
        if table.numbers is not None and self._all_numeric:
            in_order = places == list(range(table.n_columns))
            return _transposed(table.numbers if in_order else table.numbers[:, places], n_jobs)
        matrix = np.empty((len(places), table.n_rows))
        for j, place in enumerate(places):
            matrix[j] = self._encode_column(
                j, table.cells(place) if cells is None else cells[place]
            )
        return matrix.T

    def _find_columns(self, table: Table) -> list[int]:
        n_features = len(self.kinds)
        if not self.named or table.names is None:
            if table.n_columns != n_features:
                raise ValueError(
                    f"X has {table.n_columns} features, but sapwood is expecting {n_features} "
                    "features as input."
                )
            return list(range(n_features))
        place = {name: j for j, name in enumerate(table.names)}
        if absent := [name for name in self.feature_names if name not in place]:
            raise ValueError(f"The table lacks columns that the model needs: {name_some(absent)}.")
        return [place[name] for name in self.feature_names]

    def _encode_column(self, j: int, cells: Cells) -> Array:
        kind = self.kinds[j]
        if kind == cells.kind != "nominal":
            return cells.values
        if (kind == "nominal" and not self.categories[j]) or cells.missing.all():
            return np.full(len(cells.values), np.nan)
        if kind == "nominal" and cells.kind in ("nominal", "numeric"):
            return self._encode_categories(j, cells.as_nominal())
        found = _families(cells)
        if kind == "numeric" and found <= {"numbers", "booleans"}:
            return np.array([*cells.levels, np.nan], float)[cells.values]
        raise self._wrong_kind(j, found)

    def _encode_categories(self, j: int, cells: Cells) -> Array:
        place, families = self._lookups[j]
        codes = np.array([*(place.get(level, np.nan) for level in cells.levels), np.nan])
        unknown = list(itertools.compress(cells.levels, np.isnan(codes[:-1]) & _used(cells)))
        # Python takes 0 and 1 for booleans, so those have matched by now.
        found = {family(type(level)) for level in unknown}
        if not found <= families and (found, families) != ({"booleans"}, {"numbers"}):
            raise self._wrong_kind(j, found - families)
        if unknown and self.unknown == "error":
            raise ValueError(
                f"Column {self.feature_names[j]!r} has categories that training never saw: "
                f"{name_some(unknown)}. Train with unknown='missing' to treat them as missing."
            )
        return np.asarray(codes[cells.values])

    def _wrong_kind(self, j: int, found: set[str]) -> ValueError:
        trained = self._lookups[j][1] if j in self._lookups else {_FAMILY_OF_KIND[self.kinds[j]]}
        return ValueError(
            f"Column {self.feature_names[j]!r} holds {' and '.join(sorted(found))}, but it held "
            f"{' and '.join(sorted(trained))} in training."
        )

    def _encode_labels(self, y: Any, n_rows: int, *, allow_unknown: bool = False) -> Array:
        """Indices into `classes`; -1 for another class, if allowed."""
        cells = read_labels(y, n_rows)[0]
        place = {label: index for index, label in enumerate(self.classes.tolist())}
        labels = np.array([place.get(level, -1) for level in cells.levels], np.int32)[cells.values]
        if (labels < 0).all() if allow_unknown else (labels < 0).any():
            stranger = cells.levels[cells.values[labels.argmin()]]
            raise ValueError(f"y has the class {stranger!r}, which the model does not know.")
        return np.asarray(labels)


def _used(cells: Cells) -> Array:
    used = np.zeros(len(cells.levels) + 1, bool)
    used[cells.values] = True
    return used[:-1]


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
