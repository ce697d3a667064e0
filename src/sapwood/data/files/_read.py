"""Reads a whole file to learn from, finding out what each column holds."""

import re
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._util import IN_COMMAND, Array, DataWarning, PathLike, name_some, option, warn
from . import _times
from ._column import FileColumn
from ._numbers import ANY_NUMBER, matches
from ._part import Dialect, Part
from ._reader import Reader, listed, on_threads

_CELLS = {"numeric": ANY_NUMBER, "datetime": _times.DATE, "duration": _times.DURATION}


class Contents(NamedTuple):
    X: pd.DataFrame
    y: Any  # a Series, or None
    weights: Array | None
    notes: list[str]


@overload
def read_table(
    path: PathLike, target: Literal[False], **options: Any
) -> tuple[pd.DataFrame, None]: ...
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
    target: str | Literal[False] | None = None,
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
    keep_empty_rows: bool = False,
    return_weights: bool = False,
) -> Any:
    """Read a CSV, Excel, Parquet, Feather, ARFF or C4.5 file as features and labels.

    What is not given is found out from the file. If it is ambiguous, a ValueError says so, and a
    `DataWarning` tells of what was skipped or guessed.

    Parameters
    ----------
    path : path, or "-" for standard input
    target : str or False, optional
        The column of labels; by default the last. With False there is none, and y is None.
    ignore, nominal, numeric : column names
        Columns to leave out, and to read as text or as numbers whatever they look like.
    missing_values : texts, optional
        What marks a missing cell, besides an empty one. By default "?", "NA", "NaN" and the like.
    format : {"csv", "excel", "parquet", "feather", "arff"}, optional
    encoding, separator, sheet : str, optional
    header : bool, default=True
        Without one, the columns are "column 1", "column 2" and so on.
    header_line : int, optional
        Where the table starts, from 1.
    decimal : {".", ","}, optional
    date_order : {"dmy", "mdy", "ymd"}, optional
    keep_empty_rows : bool, default=False
        As rows with every value missing.
    return_weights : bool, default=False
        Also return the rows' weights. An ARFF file that has some is refused without this.

    Returns
    -------
    X : DataFrame
    y : Series
        Columns with declared values are categorical, in the declared order.
    weights : ndarray, if asked for
    """
    layout = format, encoding, separator, sheet, header, header_line
    reader = Reader(path, Dialect(*layout, missing_values, decimal, date_order, keep_empty_rows))
    X, y, weights, notes = read_whole(reader, target, ignore, nominal, numeric)
    for note in notes:
        warn(f"Reading {reader.source}, sapwood {note}.", DataWarning)
    if return_weights:
        return X, y, np.ones(len(X)) if weights is None else weights
    if weights is not None:
        raise ValueError(f"{reader.source} gives its rows weights. Pass return_weights=True.")
    return X, y


def read_whole(
    reader: Reader,
    target: str | Literal[False] | None,
    ignore: Collection[str],
    nominal: Collection[str],
    numeric: Collection[str],
    weights: str | None = None,
) -> Contents:
    """`weights` names a column that has the rows' weights, and so is no feature."""
    with reader.blamed():
        part = Part.join(list(reader.parts()))
        dropped = {reader.find(name) for name in listed(ignore)}
        forced = {reader.find(name): "nominal" for name in listed(nominal)}
        if both := [name for name in map(reader.find, listed(numeric)) if name in forced]:
            raise ValueError(f"{both[0]!r} cannot be both nominal and numeric")
        forced |= {reader.find(name): "numeric" for name in listed(numeric)}
        names = [name for name in part.layout.names if name not in dropped]
        names = [name for name in names if name in forced or not _is_margin(name, part, reader)]
        if weights is not None:
            forced[weights := reader.find(weights)] = "numeric"
            names = [name for name in names if name != weights]
        if target is not False:
            if len(names) < 2:
                advice = option("separator") + ("" if IN_COMMAND.get() else ", or target=False")
                raise ValueError(
                    f"it needs a column of labels and at least one other; see {advice}"
                )
            target = names[-1] if target is None else reader.find(str(target))
            if target not in names:
                raise ValueError(f"the target {target!r} is empty, the weights, or to be ignored")
        wanted = names if weights is None else [*names, weights]
        columns = reader.columns(part, dict.fromkeys(wanted, ()), forced)
        kinds = dict(on_threads(lambda c: (c, forced.get(c.name) or kind_of(c)), columns))
        if part.layout.guessed_header:
            check_header(kinds, reader)
        reader.learn(kinds)
        values = {
            n: own
            for c, kind in kinds.items()
            for n, own in c.by_name(reader.convert(c, kind)).items()
        }
    _warn_of_doubts([c for c in columns if kinds[c] == "nominal" and c.declared is None], reader)
    rows = reader.without_total(part, values.values())
    frame = pd.DataFrame({name: values[name][rows] for name in names if name != target}, copy=False)
    y = None if target is False else pd.Series(values[target][rows], name=target)
    with reader.blamed():
        found = reader.weigh(part, rows, values[weights], y, weights) if weights else part.weights
    return Contents(frame, y, found, reader.notes)


def kind_of(column: FileColumn) -> str:
    return (
        "nominal" if isinstance(column.declared, list) else column.declared or column.guess_kind()
    )


def _is_margin(name: str, part: Part, reader: Reader) -> bool:
    """A column with no name, and with either R's row names or no cells, as in a spreadsheet."""
    place = part.layout.places[name]
    if name != f"column {place + 1}" or not reader.dialect.header:
        return False
    is_row_names = part.layout.has_row_names and place == 0
    return is_row_names or not len(reader.columns(part, {name: ()})[0].texts)


def check_header(kinds: dict[FileColumn, str], reader: Reader) -> None:
    """Refuse a header that looks like a row of data."""
    markers = reader.markers() - {"?"}
    columns = {name: column for column in kinds for name in column.names}
    named = [n for n in reader.layout.names if n in columns and n not in markers]
    named = [name for name in named if not re.fullmatch(r"column \d+", name)]
    typed = [name for name in named if kinds[columns[name]] in _CELLS]
    for kind, pattern in _CELLS.items():
        own = [name for name in typed if kinds[columns[name]] == kind]
        if not matches(pa.array(own, pa.string()), pattern + r"|\?").all():
            return
    texts = {c: set(c.texts.to_pylist()) for c in kinds if kinds[c] not in _CELLS}
    recur = [name in texts[columns[name]] for name in named if columns[name] in texts]
    # Years, and pandas' 0, 1, 2, count up one at a time.
    counted = [int(name) if name.isdecimal() else np.nan for name in typed]
    if not typed:
        is_data = sum(recur) > len(recur) / 2 and len(named) > len(columns) / 2
    elif set(np.diff(counted)) == {1}:
        is_data = bool(recur) and all(recur)
    else:
        is_data = True
    if is_data:
        raise ValueError(
            f"its header, {name_some(reader.layout.names, 3)}, looks like data. Give "
            f"{option('header', False)}, or name the header's line with {option('header_line')}"
        )


def _warn_of_doubts(columns: list[FileColumn], reader: Reader) -> None:
    met = {column: column.markers_met() - {"", "?"} for column in columns}
    if reader.dialect.missing_values is None and any(met.values()):
        names = [name for column, words in met.items() if words for name in column.names]
        found = f"{name_some(sorted(set().union(*met.values())))} counts as missing"
        advice = f"To keep it as text, give {option('missing_values')} without it"
        warn(f"{found} in {name_some(names)}. {advice}.", DataWarning)
    for column in columns:
        texts = [text for text in column.texts.to_pylist() if len(text) > 1]
        if len({text.casefold() for text in texts}) == len(texts):
            continue
        for name, cells in column.by_name(column.categories()).items():
            seen: dict[str, str] = {}
            for text in filter(None, dict.fromkeys(cells)):
                if (other := seen.setdefault(text.casefold(), text)) != text and len(text) > 1:
                    warn(
                        f"Column {name!r} has both {other!r} and {text!r}, as two values.",
                        DataWarning,
                    )
                    break
