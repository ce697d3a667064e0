"""Rows that name their cells: dicts, pandas Series and named tuples."""

import keyword
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .cells import plain_number

# The name that `namedtuple` gives to a field whose own is no identifier.
_RENAMED = re.compile(r"_\d+")


def is_record(row: Any) -> bool:
    """A Series whose index only numbers it is a plain row."""
    if type(row) is dict or isinstance(row, Mapping):
        return True
    if isinstance(row, tuple):
        return hasattr(row, "_fields")
    pandas = sys.modules.get("pandas")
    is_series = pandas is not None and isinstance(row, pandas.Series)
    return is_series and row.index.tolist() != list(range(len(row)))


def are_records(X: Any) -> bool:
    if not isinstance(X, list | tuple) or not len(X):
        return False
    if type(X[0]) is dict or is_record(X[0]):
        return True
    if isinstance(X[-1], Mapping):
        raise _mixed_rows()
    return False


def split_record(row: Any) -> tuple[tuple[Any, ...], Sequence[Any]]:
    """Its keys and its cells."""
    if type(row) is dict:
        return tuple(row), list(row.values())
    if not is_record(row):
        raise _mixed_rows()
    if isinstance(row, Mapping):
        return tuple(row), list(row.values())
    if hasattr(type(row), "_fields"):
        return row._fields, row
    return tuple(row.index), list(map(plain_number, row.tolist()))


def _mixed_rows() -> ValueError:
    return ValueError("Some rows of X name their cells and some do not. Give them all as dicts.")


def as_columns(records: Sequence[Any]) -> dict[str, list[Any]]:
    """By key, in the order that they first appear. A record that lacks one has None there."""
    columns: dict[str, list[Any]] = {}
    for i, row in enumerate(records):
        keys, cells = split_record(row)
        for name, cell in zip(record_names(keys), cells, strict=True):
            if name not in columns:
                columns[name] = [None] * len(records)
            columns[name][i] = cell
    return columns


def record_names(keys: Sequence[Any], wanted: Sequence[str] = ()) -> list[str]:
    """As text. Renamed fields stand, in order, for the `wanted` names that a field cannot have."""
    names = list(map(str, keys))
    if len(given := set(names)) < len(names):
        raise ValueError("A row of X has the same name twice.")
    renamed = [k for k, name in enumerate(names) if _RENAMED.fullmatch(name) and name not in wanted]
    lost = [name for name in wanted if name not in given and not _may_be_field(name)]
    if len(renamed) == len(lost):
        for k, name in zip(renamed, lost, strict=True):
            names[k] = name
    return names


def _may_be_field(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_") and not keyword.iskeyword(name)
