"""One schema for a table in partitions, from a short description of each."""

import dataclasses
from collections.abc import Sequence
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


class Survey(NamedTuple):
    schema: Schema
    n_known: Array  # by feature, the rows that have a value
    occurring: dict[int, Array]  # by nominal feature, the codes that some row has
    labels: list[Category]  # that some row has
    weights: Array  # by class; in regression, in all
    n_rows: int  # that have weight
    extremes: list[float]  # of those rows' targets, in regression
    samples: dict[int, Array]  # by feature that float64 may round, its `sample_pairs`


def survey(X: Any, y: Any, sample_weight: Any, nominal: Any, regression: bool) -> Survey | None:
    """Of one partition; None if it is empty."""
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
    present = labels[weights > 0]
    extremes = [present.min(), present.max()] if regression and len(present) else []
    is_huge = np.asarray((np.abs(matrix) >= EXACT_INTEGERS).any(0))
    samples = {
        j: sample_pairs(table.cells(j))
        for j, kind in enumerate(schema.kinds)
        if kind in ("datetime", "duration") or is_huge[j]
    }
    is_known = ~np.isnan(matrix)
    occurring = {
        j: np.unique(matrix[is_known[:, j], j]).astype(np.int32)
        for j, kind in enumerate(schema.kinds)
        if kind == "nominal"
    }
    classes = [] if regression else schema.classes[np.unique(labels)].tolist()
    return Survey(
        schema, is_known.sum(0), occurring, classes, sums, len(present), extremes, samples
    )


def agree(
    surveys: Sequence[Survey | None], earlier: Sequence[Schema] = ()
) -> tuple[Schema, Array, int]:
    """The whole table's schema, each partition's weight by class, and the number of rows.

    A declared class is left out unless a row has it, or the `earlier` trees know it.
    """
    if not (filled := [part for part in surveys if part is not None]):
        raise ValueError("X has no rows.")
    first = filled[0].schema
    if any(part.schema.feature_names != first.feature_names for part in filled):
        raise ValueError("The partitions of X do not all have the same columns.")
    kinds, categories = [], []
    for j, name in enumerate(first.feature_names):
        witnesses = [part.schema for part in filled if part.n_known[j]] or [first]
        if len(found := {schema.kinds[j] for schema in witnesses}) > 1:
            raise ValueError(
                f"Column {name!r} is {' and '.join(sorted(found))} in different partitions."
            )
        kinds.append(found.pop())
        samples = [part.samples[j] for part in filled if j in part.samples]
        if samples and any_merged(*np.hstack(samples)):
            raise merged_error([name], kinds[-1])
        lists = [schema.categories[j] or () for schema in witnesses]
        categories.append(_union(lists, repr(name)) if kinds[-1] == "nominal" else None)
    declared = [tuple(p.schema.classes[list(p.schema.class_order)].tolist()) for p in filled]
    used = set().union(
        *(part.labels for part in filled), *(own.classes.tolist() for own in earlier)
    )
    order = [label for label in _union(declared, "y") if label in used]
    place = {label: index for index, label in enumerate(sorted(order))}
    dtype = np.result_type(*{part.schema.classes.dtype for part in filled})
    weights = np.zeros((len(surveys), len(order) or 1))
    for row, part in zip(weights, surveys, strict=True):
        if part is not None:
            for label, weight in zip(
                part.schema.classes.tolist() or [None], part.weights, strict=True
            ):
                row[place.get(label, 0)] += weight  # a class that no row has adds nothing
    check_total(weights)
    schema = dataclasses.replace(
        first,
        kinds=tuple(kinds),
        categories=tuple(categories),
        classes=class_array(list(place), dtype),
        class_order=tuple(map(place.__getitem__, order)),
    )
    return schema, weights, sum(part.n_rows for part in filled)


def find_identifiers(
    surveys: Sequence[Survey | None], schema: Schema, nominal_splits: str
) -> list[int]:
    """As `data.identifiers` finds them in a table in memory."""
    found = []
    for j, categories in enumerate(schema.categories):
        parts = [part for part in surveys if part is not None and j in part.occurring]
        n_known = sum(int(part.n_known[j]) for part in parts)
        if categories and is_identifier(min(len(categories), n_known), n_known, nominal_splits):
            own = ((part.schema.categories[j] or (), part.occurring[j]) for part in parts)
            values = {listed[code] for listed, codes in own for code in codes.tolist()}
            if is_identifier(len(values), n_known, nominal_splits):
                found.append(j)
    return found


def _union(lists: list[tuple[Category, ...]], name: str) -> tuple[Category, ...]:
    """An order that all the partitions share is kept."""
    if len(set(lists)) == 1:
        return lists[0]
    values = set().union(*lists)
    if len(families := {family(type(value)) for value in values}) > 1:
        raise ValueError(f"{name} holds {name_some(sorted(families))} in different partitions.")
    return tuple(sorted(values))
