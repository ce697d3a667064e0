"""Reads a whole file to learn from, finding out what each column holds."""

import re
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._util import Array, PathLike, name_some, warn
from . import _times
from ._column import FileColumn
from ._numbers import ANY_NUMBER, matches
from ._part import Dialect, Part
from ._reader import Reader, listed, on_threads

_CELLS = {"numeric": ANY_NUMBER, "datetime": _times.DATE, "duration": _times.DURATION}


class Contents(NamedTuple):
    X: pd.DataFrame
    y: "pd.Series[Any]"
    weights: Array | None
    notes: list[str]


@overload
def read_table(
    path: PathLike,
    target: str | None = ...,
    *,
    return_weights: Literal[False] = ...,
    **options: Any,
) -> "tuple[pd.DataFrame, pd.Series[Any]]": ...
@overload
def read_table(
    path: PathLike, target: str | None = ..., *, return_weights: Literal[True], **options: Any
) -> "tuple[pd.DataFrame, pd.Series[Any], Array]": ...
def read_table(  # type: ignore[misc]
    path: PathLike,
    target: str | None = None,
    *,
    ignore: Collection[str] = (),
    nominal: Collection[str] = (),
    numeric: Collection[str] = (),
    missing_values: Collection[str] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    header_line: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    return_weights: bool = False,
) -> Any:
    """Read a CSV, Excel, Parquet, ARFF or C4.5 file, gzipped or not, as features and labels.

    What is not given is found out from the file. If it is ambiguous, a ValueError says so.

    Parameters
    ----------
    path : path, or "-" for standard input
    target : str, optional
        The column of labels; by default the last.
    ignore, nominal, numeric : column names
        Columns to leave out, and to read as text or as numbers whatever they look like.
    missing_values : texts, optional
        What marks a missing cell, besides an empty one. By default "?", "NA", "NaN" and the like.
    format : {"csv", "excel", "parquet", "arff"}, optional
    encoding, separator, sheet : str, optional
    header : bool, default=True
        Without one, the columns are "column 1", "column 2" and so on.
    header_line : int, optional
        Where the table starts, from 1.
    decimal : {".", ","}, optional
    date_order : {"dmy", "mdy", "ymd"}, optional
    return_weights : bool, default=False
        Also return the rows' weights. An ARFF file that has some is refused without this.

    Returns
    -------
    X : DataFrame
    y : Series
        Columns with declared values are categorical, in the declared order.
    weights : ndarray, if asked for
    """
    dialect = Dialect(
        format, encoding, separator, sheet, header, header_line, missing_values, decimal, date_order
    )
    reader = Reader(path, dialect)
    X, y, weights, _ = read_whole(reader, target, ignore, nominal, numeric)
    if return_weights:
        return X, y, np.ones(len(y)) if weights is None else weights
    if weights is not None:
        raise ValueError(f"{reader.source} gives its rows weights. Pass return_weights=True.")
    return X, y


def read_whole(
    reader: Reader,
    target: str | None,
    ignore: Collection[str],
    nominal: Collection[str],
    numeric: Collection[str],
) -> Contents:
    with reader.blamed():
        part = Part.join(list(reader.parts()))
        dropped = {reader.find(name) for name in listed(ignore)}
        forced = {reader.find(name): "nominal" for name in listed(nominal)}
        if both := [name for name in map(reader.find, listed(numeric)) if name in forced]:
            raise ValueError(f"{both[0]!r} cannot be both nominal and numeric")
        forced |= {reader.find(name): "numeric" for name in listed(numeric)}
        columns = reader.columns(part, {n: () for n in part.layout.names if n not in dropped})
        columns = [column for column in columns if not _is_margin(column, reader)]
        if len(columns) < 2:
            raise ValueError("it needs a column of labels and at least one other; see --separator")
        target = columns[-1].name if target is None else reader.find(str(target))
        if target not in (column.name for column in columns):
            raise ValueError(f"the target {target!r} is empty, or is also to be ignored")
        kinds = dict(on_threads(lambda c: (c, forced.get(c.name) or kind_of(c)), columns))
        if part.layout.guessed_header:
            check_header(kinds, reader)
        reader.learn(kinds)
        frame = pd.DataFrame(
            {c.name: reader.convert(c, kind) for c, kind in kinds.items()}, copy=False
        )
    _warn_of_doubts(
        [c for c, kind in kinds.items() if kind == "nominal" and c.declared is None], reader
    )
    y = frame.pop(target)
    return Contents(frame, y, part.weights, reader.notes)


def kind_of(column: FileColumn) -> str:
    return (
        "nominal" if isinstance(column.declared, list) else column.declared or column.guess_kind()
    )


def _is_margin(column: FileColumn, reader: Reader) -> bool:
    """A column with no name and no cells, as beside a table in a spreadsheet."""
    has_no_name = column.name == f"column {reader.layout.names.index(column.name) + 1}"
    return has_no_name and reader.dialect.header and column.cells.null_count == len(column.cells)


def check_header(kinds: dict[FileColumn, str], reader: Reader) -> None:
    """Refuse a header that looks like a row of data."""
    markers = reader.markers() - {"?"}
    named = [c for c in kinds if c.name not in markers and not re.fullmatch(r"column \d+", c.name)]
    typed = [column for column in named if kinds[column] in _CELLS]
    if not all(matches(pa.array([c.name]), _CELLS[kinds[c]] + r"|\?").all() for c in typed):
        return
    recur = [c.name in c.texts.to_pylist() for c in named if kinds[c] not in _CELLS]
    # Years, and pandas' 0, 1, 2, count up one at a time.
    counted = [int(c.name) if c.name.isdecimal() else np.nan for c in typed]
    if not typed:
        is_data = sum(recur) > len(recur) / 2 and len(named) > len(kinds) / 2
    elif set(np.diff(counted)) == {1}:
        is_data = bool(recur) and all(recur)
    else:
        is_data = True
    if is_data:
        raise ValueError(
            f"its header, {name_some(reader.layout.names, 3)}, looks like data. Give --no-header, "
            "or name the header's line with --header-line"
        )


def _warn_of_doubts(columns: list[FileColumn], reader: Reader) -> None:
    met = {column.name: column.markers_met() - {"", "?"} for column in columns}
    if reader.dialect.missing_values is None and any(met.values()):
        warn(
            f"{name_some(sorted(set().union(*met.values())))} counts as missing in "
            f"{name_some([name for name, words in met.items() if words])}. To keep it as text, "
            "give missing_values (--missing-values) without it."
        )
    for column in columns:
        seen: dict[str, str] = {}
        for text in column.texts.to_pylist():
            if (other := seen.setdefault(text.casefold(), text)) != text and len(text) > 1:
                warn(f"Column {column.name!r} has both {other!r} and {text!r}, as two values.")
                break
