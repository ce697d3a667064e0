"""One schema for a table in parts, from a short description of each."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._util import Array, name_some
from ..data.cells import EXACT_INTEGERS, Category, family
from ..data.identifiers import is_identifier
from ..data.inference import infer_schema
from ..data.labels import check_total, class_array, read_weights
from ..data.rounding import any_merged, merged_error, sample_pairs
from ..data.schema import Schema
from ..data.tables import open_table, split_columns

_EXACT_IN_FLOAT16 = 2048
_MOST_PAIRS = 1 << 16  # that are kept of a column, to compare with those of later parts
# A column that has more values than this, and looks like an identifier, is only counted from then
# on: by the least of its values' hashes (Bar-Yossef and others, 2002), to within about 0.4%.
_MOST_IDENTIFYING, _LEAST_HASHES = 1 << 18, 1 << 16


class Survey(NamedTuple):
    schema: Schema
    n_known: Array  # by feature, the rows that have a value
    occurring: dict[int, Array]  # by nominal feature, the codes that some row has
    labels: list[Category]  # that some row has
    weights: Array  # by class; in regression, in all
    n_rows: int  # that have weight
    weight_range: list[float]  # these two: the least and the greatest of those rows, if any
    target_range: list[float]  # in regression
    samples: dict[int, Array]  # by feature that float64 may round, its `sample_pairs`
    float_sizes: Array  # by feature, the bytes of the smallest float that holds its numbers


def survey(X: Any, y: Any, sample_weight: Any, nominal: Any, regression: bool) -> Survey | None:
    """Of one part; None if it is empty."""
    if not (table := open_table(X)).n_rows:
        return None
    if table.sparse is not None:
        raise ValueError("Sparse partitions are not supported. Pass one SciPy matrix instead.")
    if len(split_columns(y)) > 1:
        raise ValueError(
            "On a Dask collection, y must be one column. Several outputs need a table in memory."
        )
    schema, matrix, labels, _ = infer_schema(table, y, nominal, regression)
    weights = read_weights(sample_weight, table.n_rows)
    sums = (
        weights.sum(keepdims=True)
        if regression
        else np.bincount(labels, weights, len(schema.classes))
    )
    is_known, is_present = ~np.isnan(matrix), weights > 0
    largest = np.fmax.reduce(np.abs(matrix), initial=0)
    samples = {
        j: sample_pairs(table.cells(j))
        for j, kind in enumerate(schema.kinds)
        if kind in ("datetime", "duration") or largest[j] >= EXACT_INTEGERS
    }
    occurring = {
        j: np.flatnonzero(np.bincount(matrix[is_known[:, j], j].astype(np.intp)))
        for j, kind in enumerate(schema.kinds)
        if kind == "nominal"
    }
    with np.errstate(over="ignore"):
        fits_float32 = ((matrix.astype(np.float32) == matrix) == is_known).all(0)
    fits_float16 = ((np.rint(matrix) == matrix) == is_known).all(0) & (largest <= _EXACT_IN_FLOAT16)
    return Survey(
        schema,
        is_known.sum(0),
        occurring,
        [] if regression else schema.classes[np.unique(labels)].tolist(),
        sums,
        int(is_present.sum()),
        _range(weights[is_present]),
        _range(labels[is_present]) if regression else [],
        samples,
        np.select([fits_float16, fits_float32], [2, 4], 8),
    )


def _range(numbers: Any) -> list[float]:
    return [float(np.min(numbers)), float(np.max(numbers))] if len(numbers) else []


class _Values:
    """The categories of one column, or the classes, over the parts so far."""

    def __init__(self) -> None:
        self.order: tuple[Category, ...] | None = None  # of the first part
        self.has_one_order = True
        self.declared, self.occurring = set[Category](), set[Category]()
        self.hashes: Array | None = None  # the least, once the values are no longer kept

    def add(self, listed: tuple[Category, ...], occurring: Collection[Category]) -> None:
        if self.hashes is not None:
            self.hashes = np.union1d(self.hashes, _hashes(occurring))[:_LEAST_HASHES]
            return
        if listed != self.order:
            self.has_one_order = self.order is None
            self.order = listed if self.order is None else self.order
            self.declared.update(listed)
        self.occurring.update(occurring)

    def keep_only_a_count(self) -> None:
        self.hashes = np.unique(_hashes(self.occurring))[:_LEAST_HASHES]
        self.order, self.declared, self.occurring = (), set(), set()

    def count(self) -> int:
        if self.hashes is None:
            return len(self.occurring)
        if len(self.hashes) < _LEAST_HASHES:
            return len(self.hashes)
        return int((_LEAST_HASHES - 1) * 2.0**64 / float(self.hashes[-1]))

    def listed(self, name: str) -> tuple[Category, ...]:
        """An order that all the parts share is kept."""
        if self.has_one_order:
            return self.order or ()
        if len(families := {family(type(value)) for value in self.declared}) > 1:
            raise ValueError(f"{name} holds {name_some(sorted(families))} in different parts.")
        return tuple(sorted(self.declared))


def _hashes(values: Collection[Category]) -> Array:
    from pandas.util import hash_array

    return np.asarray(hash_array(np.array(list(map(str, values)), object), categorize=False))


class Totals:
    """The surveys of a table's parts, added up as they come, in little memory.

    The values of the columns in `kept` are held even where they look like identifiers.
    """

    def __init__(self, nominal_splits: str, kept: Collection[int] = ()) -> None:
        self._rule, self._kept, self._first = nominal_splits, kept, list[Schema]()
        self.n_rows, self.weight_range, self.target_range = 0, list[float](), list[float]()
        self._classes, self._class_types = _Values(), set[np.dtype[Any]]()
        self._weights: list[tuple[list[Any], Array]] = []  # by part: its classes, and theirs

    def add(self, part: Survey | None) -> None:
        if part is None:
            self._weights.append(([], np.zeros(0)))
            return
        schema = part.schema
        if not self._first:
            self._first, self._kinds = [schema], list(schema.kinds)
            self.n_known, self.float_sizes = np.zeros_like(part.n_known), part.float_sizes
            self._values, self._pairs = dict[int, _Values](), dict[int, Array]()
        if schema.feature_names != self._first[0].feature_names:
            raise ValueError("The parts of X do not all have the same columns.")
        for j in np.flatnonzero(part.n_known).tolist():
            self._add_column(j, part)
        self.n_known += part.n_known
        self.float_sizes = np.maximum(self.float_sizes, part.float_sizes)
        self.n_rows += part.n_rows
        self.weight_range = _range(self.weight_range + part.weight_range)
        self.target_range = _range(self.target_range + part.target_range)
        self._classes.add(tuple(schema.classes[list(schema.class_order)].tolist()), part.labels)
        self._class_types.add(schema.classes.dtype)
        self._weights.append((schema.classes.tolist() or [None], part.weights))

    def _add_column(self, j: int, part: Survey) -> None:
        name, kind = part.schema.feature_names[j], part.schema.kinds[j]
        if self.n_known[j] and kind != self._kinds[j]:
            both = " and ".join(sorted([kind, self._kinds[j]]))
            raise ValueError(f"Column {name!r} is {both} in different parts.")
        self._kinds[j] = kind
        if j in part.samples:
            pairs = np.hstack([self._pairs.get(j, np.zeros((2, 0))), part.samples[j]])
            if any_merged(*pairs):
                raise merged_error([name], kind)
            self._pairs[j] = pairs[:, -_MOST_PAIRS:]
        if (listed := part.schema.categories[j]) is not None:
            values = self._values.setdefault(j, _Values())
            values.add(listed, [listed[code] for code in part.occurring[j].tolist()])
            is_many = len(values.occurring) > _MOST_IDENTIFYING and j not in self._kept
            n_known = int(self.n_known[j] + part.n_known[j])
            if is_many and is_identifier(len(values.occurring), n_known, self._rule):
                values.keep_only_a_count()

    def identifiers(self) -> list[int]:
        """As `data.identifiers` finds them in a table in memory."""
        return [
            j
            for j, values in sorted(self._values.items())
            if is_identifier(values.count(), int(self.n_known[j]), self._rule)
        ]

    def only_counted(self) -> list[int]:
        """The columns whose values are no longer held. `agree` gives them no categories."""
        return [j for j, values in self._values.items() if values.hashes is not None]

    def agree(self, earlier: Sequence[Schema] = ()) -> Schema:
        """A declared class is left out unless a row has it, or the `earlier` trees know it."""
        if not self._first:
            raise ValueError("X has no rows.")
        (first,) = self._first
        categories = [
            self._values[j].listed(repr(name)) if j in self._values else first.categories[j]
            for j, name in enumerate(first.feature_names)
        ]
        used = self._classes.occurring.union(*(own.classes.tolist() for own in earlier))
        order = [label for label in self._classes.listed("y") if label in used]
        place = {label: index for index, label in enumerate(sorted(order))}
        return dataclasses.replace(
            first,
            kinds=tuple(self._kinds),
            categories=tuple(
                own if kind == "nominal" else None
                for own, kind in zip(categories, self._kinds, strict=True)
            ),
            classes=class_array(list(place), np.result_type(*self._class_types)),
            class_order=tuple(map(place.__getitem__, order)),
        )

    def weights(self, schema: Schema) -> Array:
        """By part and by the schema's class. In regression there is one column."""
        weights = np.zeros((len(self._weights), len(schema.classes) or 1))
        for row, (labels, own) in zip(weights, self._weights, strict=True):
            places = [schema._class_numbers.get(label, 0) for label in labels]
            np.add.at(row, np.array(places, np.intp), own)  # a class that no row has adds nothing
        check_total(weights)
        return weights
