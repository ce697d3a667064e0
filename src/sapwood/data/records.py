"""Rows that name their cells: dicts, pandas Series, named tuples and NumPy's records."""

import keyword
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._util import name_some
from .cells import plain_number

# The name that `namedtuple` gives to a field whose own is no identifier.
_RENAMED = re.compile(r"_\d+")
_PLAIN_ROWS = frozenset([list, tuple, np.ndarray])


def is_record(row: Any, wanted: Sequence[str] = ()) -> bool:
    """A Series whose index only numbers it is a plain row, unless those are the `wanted` names."""
    if type(row) is dict or isinstance(row, Mapping):
        return True
    if isinstance(row, tuple):
        return hasattr(row, "_fields")
    if isinstance(row, np.void):
        return row.dtype.names is not None
    if (pandas := sys.modules.get("pandas")) is None or not isinstance(row, pandas.Series):
        return False
    if row.index.tolist() != (numbers := list(range(len(row)))):
        return True
    return len(wanted) > 0 and set(map(str, numbers)).issuperset(wanted)


def are_records(X: Any, wanted: Sequence[str] = ()) -> bool:
    if not isinstance(X, list | tuple) or not len(X):
        return False
    if type(X[0]) is dict or is_record(X[0], wanted):
        return True
    if not _PLAIN_ROWS.issuperset(map(type, X)) and any(is_record(row, wanted) for row in X):
        raise _mixed_rows()
    return False


def split_record(row: Any, wanted: Sequence[str] = ()) -> tuple[tuple[Any, ...], Sequence[Any]]:
    """Its keys and its cells."""
    if type(row) is dict:
        return tuple(row), list(row.values())
    if not is_record(row, wanted):
        raise _mixed_rows()
    if isinstance(row, Mapping):
        return tuple(row), list(row.values())
    if isinstance(row, np.void):
        fields = row.dtype.names or ()
        return fields, [plain_number(row[field]) for field in fields]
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
    """As text. Renamed fields stand for the `wanted` names that a field cannot have.

    Only their order tells several apart, so the other fields must then keep the `wanted` order too.
    """
    names = list(map(str, keys))
    if len(given := set(names)) < len(names):
        raise ValueError("A row of X has the same name twice.")
    renamed = [k for k, name in enumerate(names) if _RENAMED.fullmatch(name) and name not in wanted]
    lost = [name for name in wanted if name not in given and not _may_be_field(name)]
    if not renamed or not lost:
        return names
    for k, name in zip(renamed, lost, strict=False):
        names[k] = name
    present = set(names).intersection(wanted)
    in_order = [own for own in names if own in present] == [own for own in wanted if own in present]
    if len(renamed) != len(lost) or (len(lost) > 1 and not in_order):
        raise ValueError(
            f"A named tuple cannot keep the name {name_some(lost)}, and its order does not show "
            "which field is meant. Give the frame itself, or dicts."
        )
    return names


def _may_be_field(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_") and not keyword.iskeyword(name)
