"""Reads a whole file to learn from, finding out what each column holds."""

import dataclasses
import unicodedata
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd

from ..._util import Array, DataWarning, PathLike, name_some, option, phrase, warn
from ._column import FileColumn
from ._column_groups import CODE
from ._identifiers import find_identifiers
from ._numbers import matches
from ._part import Dialect, Part, folded, listed
from ._reader import Reader, on_threads
from ._totals import without_totals

_MOST_STRAYS = 20  # that an error lists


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
    keep_totals: bool = False,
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
        Columns to leave out, and to read as text or as numbers whatever they look like. A column
        that only numbers the rows is left out, unless it is named here or there is no target.
    missing_values : texts, optional
        What marks a missing cell, besides an empty one. By default "?", "NA", "NaN" and the like.
    format : {"csv", "excel", "parquet", "feather", "arff"}, optional
    encoding, separator, sheet : str, optional
    header : bool, default=True
        Without one, or if the first row looks like data, the columns are "column 1" and so on.
    header_line : int, optional
        Where the table starts, from 1. It is the header, whatever it looks like.
    decimal : {".", ","}, optional
    date_order : {"dmy", "mdy", "ymd"}, optional
    keep_empty_rows : bool, default=False
        As rows with every value missing. With no target, those inside the table always are.
    keep_totals : bool, default=False
        Read rows of totals and subtotals as data.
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
    cells = missing_values, decimal, date_order, keep_empty_rows, keep_totals
    reader = Reader(path, Dialect(*layout, *cells, needs_every_row=target is False))
    X, y, weights, *_ = read_whole(reader, Choices(target, ignore, nominal, numeric))
    reader.warn_of_notes()
    if return_weights:
        return X, y, np.ones(len(X)) if weights is None else weights
    if weights is not None:
        raise ValueError(f"{reader.source} gives its rows weights. Pass return_weights=True.")
    return X, y


class Choices(NamedTuple):
    """What the user has said of the columns. See `read_table`."""

    target: str | Literal[False] | None
    ignore: Collection[str] = ()
    nominal: Collection[str] = ()
    numeric: Collection[str] = ()
    weights: str | None = None  # the column of the rows' weights, which is no feature
    groups: str | None = None  # the same for their groups


class Columns(NamedTuple):
    """Some rows, and what they show of how the file's other rows are to be read."""

    X: pd.DataFrame
    y: Any
    weights: Array | None
    kinds: dict[str, str | None]  # by column; None if these rows have no value there
    na_codes: set[str]  # the columns in which NA is a value
    weight_column: str | None
    groups: Any = None


def expect_target(reader: Reader, target: str | Literal[False] | None) -> None:
    """Its name tells a header from data."""
    if isinstance(target, str) and not target.removeprefix("column ").isdecimal():
        reader.dialect = dataclasses.replace(reader.dialect, wanted=frozenset([folded(target)]))


def read_whole(reader: Reader, choices: Choices) -> Columns:
    expect_target(reader, choices.target)
    with reader.blamed():
        part = reader.joined(reader.parts())
    return read_rows(reader, part, choices)


def read_rows(reader: Reader, part: Part, choices: Choices, share: float = 1) -> Columns:
    """`part` is the whole file, or this `share` of its rows, drawn at random."""
    target, ignore, nominal, numeric, weights, groups = choices
    with reader.blamed():
        forced = _forced_kinds(reader, nominal, numeric)
        dropped = {reader.find(name) for name in listed(ignore)}
        for vector, elements in part.layout.vectors.items():
            if vector in dropped:
                dropped.update(elements)
            dropped.add(vector)  # its elements stand for it
        names = [name for name in part.layout.names if name not in dropped]
        names = [name for name in names if name in forced or not _is_margin(name, part, reader)]
        if weights is not None:
            forced[weights := reader.find(weights)] = "numeric"
            names = [name for name in names if name != weights]
        if groups is not None:
            if (groups := reader.find(groups)) == weights:
                raise ValueError(f"{groups!r} cannot be both the weights and the groups")
            forced[groups], names = "nominal", [name for name in names if name != groups]
        if target is not False:
            target = _find_target(target, names, reader)
        used = [*names, *filter(None, [weights, groups])]
        part, kinds, codes = _read_columns(reader, part, used, forced, is_whole=share == 1)
        _check_strays([column for column in kinds if column.name not in forced], reader)
        reader.learn(kinds)
        values: dict[str, Any] = {}
        for column, kind in kinds.items():
            values |= column.by_name(reader.convert(column, kind))
        y = None if target is False else pd.Series(values[target], name=target)
        found = reader.weigh(part, values[weights], y, weights) if weights else part.weights
    _warn_of_doubts([c for c in kinds if kinds[c] == "nominal" and c.declared is None], reader)
    features = {name: values[name] for name in names if name != target}
    if target is not False:  # else the rows may be for a model that has such a column
        numbers = {name for c in kinds if kinds[c] == "numeric" for name in c.names} - set(forced)
        _drop_identifiers(features, numbers, reader, share)
    shown = {
        name: None if kind == "nominal" and name not in forced and not len(c.texts) else kind
        for c, kind in kinds.items()
        for name in c.names
    }
    labels = None if groups is None else np.asarray(values[groups], object)
    return Columns(pd.DataFrame(features, copy=False), y, found, shown, codes, weights, labels)


def _forced_kinds(
    reader: Reader, nominal: Collection[str], numeric: Collection[str]
) -> dict[str, str]:
    forced = {reader.find(name): "nominal" for name in listed(nominal)}
    for name in map(reader.find, listed(numeric)):
        if forced.setdefault(name, "numeric") != "numeric":
            raise ValueError(f"{name!r} cannot be both nominal and numeric")
    return forced


def _find_target(target: str | None, names: list[str], reader: Reader) -> str:
    if len(names) < 2:
        advice = phrase("one column", "separator, or target=False")
        raise ValueError(f"it needs a column of labels and at least one other; see {advice}")
    if target is None:
        elements = set().union(*reader.layout.vectors.values())
        return next((name for name in reversed(names) if name not in elements), names[-1])
    if (found := reader.find(str(target))) not in names:
        raise ValueError(
            f"the target {found!r} is empty, the weights, the groups, or to be ignored"
        )
    return found


def _read_columns(
    reader: Reader, part: Part, names: list[str], forced: dict[str, str], *, is_whole: bool
) -> tuple[Part, dict[FileColumn, str], set[str]]:
    """The rows that hold data; their columns, each with its kind; and those where NA is a code."""

    def read(part: Part, codes: Collection[str]) -> dict[FileColumn, str]:
        wanted = {name: ("NA",) if name in codes else () for name in names}
        columns = reader.columns(part, wanted, {*forced, *codes})
        return dict(on_threads(lambda c: (c, forced.get(c.name) or c.kind), columns))

    kinds = read(part, ())
    data = without_totals(reader, part, list(kinds)) if is_whole else part
    codes = _with_the_code_na(kinds, reader)
    return data, read(data, codes) if codes or data is not part else kinds, codes


def _with_the_code_na(kinds: dict[FileColumn, str], reader: Reader) -> set[str]:
    """The columns where NA stands among codes such as EU, unless it marks gaps in another."""
    if reader.dialect.missing_values is not None or reader.layout.declared:
        return set()
    coded = []
    for column in (column for column, kind in kinds.items() if kind == "nominal"):
        is_code = matches(column.texts[:100], CODE)
        if is_code.sum() > len(is_code) / 2 and "NA" in column.markers_met():
            coded.append(column)
    if coded and any("NA" in column.markers_met() for column in kinds if column not in coded):
        return set()
    names = [name for column in coded for name in column.names]
    if names:
        advice = f"if it is a gap, give {option('missing_values')} with it"
        reader.notes.append(f"took 'NA' for a code like the others in {name_some(names)}; {advice}")
    return set(names)


def _check_strays(columns: list[FileColumn], reader: Reader) -> None:
    """Words among numbers or dates are refused, unless they make the column categories."""
    faults, names, words = [], [], dict[str, None]()
    for column in columns:
        if column.strays is None:
            continue
        found = column.texts.filter(column.strays).to_pylist()
        if column.kind == "nominal":
            reader.notes.append(
                f"read {column.name!r} as categories, as it has {name_some(found)} among its "
                f"numbers; see {option('missing_values')}"
            )
            continue
        what = "number" if column.kind == "numeric" else "date"
        faults.append(f"{column.place_of(column.strays)} is not a {what}")
        names.append(column.name)
        words |= dict.fromkeys(found)
    if faults:
        gaps = option("missing_values")
        if len(words) <= _MOST_STRAYS:
            met = set().union(*(column.markers_met() for column in columns)) - {""}
            gaps = option("missing_values", [*words, *sorted(met)])
        raise ValueError(
            f"{'; '.join(faults)}, though most of the column is. Correct that; or give {gaps} if "
            f"such cells are gaps, or {option('nominal', names)} for categories"
        )


def _drop_identifiers(
    features: dict[str, Any], numbers: set[str], reader: Reader, share: float
) -> None:
    candidates = {name: own for name, own in features.items() if name in numbers}
    found = find_identifiers(candidates, reader.layout, share)
    if found := found[: len(features) - 1]:
        reader.notes.append(
            f"left out {name_some(found)}, as a different whole number in each row only "
            f"identifies it; see {option('numeric')}"
        )
    for name in found:
        del features[name]


def _is_margin(name: str, part: Part, reader: Reader) -> bool:
    """A column with no name, and with either R's row names or no cells, as in a spreadsheet."""
    place = part.layout.places[name]
    if name != f"column {place + 1}" or not part.layout.has_header:
        return False
    is_row_names = part.layout.has_row_names and place == 0
    return is_row_names or not len(reader.columns(part, {name: ()})[0].texts)


def _plainly(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _warn_of_doubts(columns: list[FileColumn], reader: Reader) -> None:
    met = {column: column.markers_met() - {"", "?"} for column in columns}
    if reader.dialect.missing_values is None and any(met.values()):
        names = [name for column, words in met.items() if words for name in column.names]
        found = f"{name_some(sorted(set().union(*met.values())))} counts as missing"
        advice = f"To keep it as text, give {option('missing_values')} without it"
        warn(f"{found} in {name_some(names)}. {advice}.", DataWarning)
    for column in columns:
        texts = [text for text in column.texts.to_pylist() if len(text) > 1]
        if len({_plainly(text) for text in texts}) == len(texts):
            continue
        for name, cells in column.by_name(column.spread(column.texts.to_pylist())).items():
            seen: dict[str, str] = {}
            for text in filter(None, dict.fromkeys(cells)):
                if (other := seen.setdefault(_plainly(text), text)) != text and len(text) > 1:
                    both = f"has both {other!r} and {text!r}"
                    warn(f"Column {name!r} {both}, as two values.", DataWarning)
                    break
