"""Works out a schema from training data."""

from typing import Any

import numpy as np

from .._util import Array, name_some
from .cells import EXACT_INTEGERS, Category, Cells
from .column_matrix import ColumnMatrix
from .labels import class_array, read_labels, read_targets, sort_classes
from .rounding import check_apart
from .schema import Schema
from .tables import Table, is_large

# Rows, categories and classes are numbered in int32, with one more for a missing value. A packed
# node keeps three flags in the same word as its feature.
MOST_ROWS, MOST_CATEGORIES, MOST_FEATURES = 2**31 - 2, 2**31 - 2, 2**28


def infer_schema(
    table: Table, y: Any, categorical_features: Any, regression: bool, *, in_place: bool = False
) -> tuple[Schema, Any, Array, list[int]]:
    """The schema, the encoded rows, their labels, and the nominal features not declared so.

    With `in_place`, a table of plain numbers stands for its encoded rows, in its own type, and
    another large table gives a `ColumnMatrix`.
    """
    shape = (table.n_rows, table.n_columns)
    if not table.n_columns:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if not 0 < table.n_rows <= MOST_ROWS:
        raise ValueError(f"X has {table.n_rows:,} rows; training needs 1 to {MOST_ROWS:,}.")
    _check_limit("X", table.n_columns, "features", MOST_FEATURES)
    names = table.names or [f"x{j}" for j in range(table.n_columns)]
    forced = forced_columns(categorical_features, names)
    kinds = ["numeric"] * table.n_columns
    categories: list[tuple[Category, ...] | None] = [None] * table.n_columns
    columns: list[Cells] | None = None
    open_ended = []
    if forced or (
        table.sparse is None and (table.numbers is None or _has_huge_integers(table.numbers))
    ):
        columns = [table.cells(j) for j in range(table.n_columns)]
        for j, cells in enumerate(columns):
            if j in forced and cells.kind in ("datetime", "duration"):
                raise ValueError(f"Column {names[j]!r} holds times. Make them text to be nominal.")
            if j in forced:
                cells = columns[j] = cells.as_nominal()
            kinds[j] = cells.kind
            if cells.kind == "nominal":
                distinct = dict.fromkeys(cells.levels)
                _check_limit(f"Column {names[j]!r}", len(distinct), "categories", MOST_CATEGORIES)
                categories[j] = tuple(distinct if cells.declared else sorted(distinct))
                open_ended += [] if cells.declared else [j]
        check_apart(names, columns)

    labels, classes, order, target = infer_target(y, table.n_rows, regression)
    schema = Schema(
        tuple(names),
        tuple(kinds),
        tuple(categories),
        classes,
        order,
        target,
        named=table.names is not None,
        tidies_text=True,
    )
    if in_place and table.numbers is not None and not forced:
        return schema, table.numbers, labels, open_ended
    if in_place and columns is not None and is_large(*shape):
        return schema, ColumnMatrix.of(columns, schema._coder), labels, open_ended
    return schema, schema._coder.encode_table(table, columns), labels, open_ended


def _check_limit(holder: str, count: int, things: str, most: int) -> None:
    if count > most:
        raise ValueError(f"{holder} has {count:,} {things}, and the most is {most:,}.")


def infer_target(
    y: Any, n_rows: int, regression: bool
) -> tuple[Array, Array, tuple[int, ...], str | None]:
    """The coded labels, and the schema's classes, class order and target."""
    if regression:
        targets, name = read_targets(y, n_rows)
        return targets, np.zeros(0), (), name
    cells, name, dtype = read_labels(y, n_rows)
    classes = sort_classes(list(cells.levels))
    _check_limit("y", len(classes), "classes", MOST_CATEGORIES)
    place = {label: index for index, label in enumerate(classes)}
    indices = [place[level] for level in cells.levels]
    order = tuple(dict.fromkeys(indices) if cells.declared else range(len(classes)))
    if indices == list(range(len(indices))):
        labels = cells.values.astype(np.int32)
    else:
        labels = np.array(indices, np.int32)[cells.values]
    return labels, class_array(classes, dtype), order, name


def _has_huge_integers(numbers: Array) -> bool:
    if numbers.dtype.kind == "f" or numbers.dtype.itemsize < 8:
        return False
    return max(int(numbers.max()), -int(numbers.min())) > EXACT_INTEGERS


def forced_columns(choice: Any, names: list[str]) -> set[int]:
    """Read `categorical_features`: names, positions or a mask."""
    if choice is None or (isinstance(choice, str) and choice == "from_dtype"):
        return set()
    if isinstance(choice, str) or not np.iterable(choice):
        raise ValueError(
            "categorical_features must be a list of column names, of positions or of booleans, "
            f"not {choice!r}."
        )
    items = list(choice)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(items)}, but X has {len(names)} columns."
            )
        return set(np.flatnonzero(items).tolist())
    place: dict[object, int] = {name: j for j, name in enumerate(names)}
    place.update({j: j for j in range(len(names))})
    if strangers := [item for item in items if np.ndim(item) or item not in place]:
        raise ValueError(f"categorical_features has {name_some(strangers)}, not a column of X.")
    return {place[item] for item in items}
