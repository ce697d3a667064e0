"""Chooses a file's format and columns, and assembles the frame."""

import contextlib
import difflib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..._util import PathLike, name_some, warn
from ..cells import family
from ..schema import Schema
from ._arff import read_arff
from ._c45 import read_c45
from ._csv import read_csv
from ._source import TextTable, composed, read_text
from ._typing import TextColumn

MISSING_VALUES = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_C45_SUFFIXES = (".names", ".data", ".test")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".zip")


@dataclass(frozen=True)
class Dialect:
    """How a file is written, where that is not as usual."""

    encoding: str = "utf-8"
    separator: str | None = None
    missing_values: Collection[str] | None = None


def read_table(
    path: PathLike,
    target: str | None = None,
    *,
    ignore: Collection[str] = (),
    nominal: Collection[str] = (),
    numeric: Collection[str] = (),
    missing_values: Collection[str] | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
) -> "tuple[pd.DataFrame, pd.Series[Any]]":
    """Read a CSV, ARFF or C4.5 file, gzipped or not, as features and labels.

    Parameters
    ----------
    path : path
        The suffix gives the format: .arff; .data, .test or .names; anything else is CSV.
    target : str, optional
        The column of labels; by default the last.
    ignore, nominal, numeric : column names
        Columns to leave out, and to read as text or as numbers whatever they look like.
    missing_values : texts, optional
        What marks a missing cell in CSV, besides an empty one. By default "?", "NA", "N/A",
        "n/a", "#N/A", "NaN", "nan", "NULL" and "null".
    separator : str, optional
        Between the cells of CSV. By default it is found among comma, semicolon, tab and bar.
    encoding : str, default="utf-8"

    Returns
    -------
    X : DataFrame
    y : Series
        Columns with declared values are categorical, in the declared order.
    """
    with _naming(path):
        source = _Source(Path(path), Dialect(encoding, separator, missing_values))
        dropped = {source.find(name) for name in _names(ignore)}
        kinds = {source.find(name): "nominal" for name in _names(nominal)}
        kinds |= {source.find(name): "numeric" for name in _names(numeric)}
        kept = [name for name in source.table.names if name not in dropped]
        if len(kept) < 2:
            raise ValueError("it needs a column of labels and at least one other")
        target = kept[-1] if target is None else source.find(target)
        if target in dropped:
            raise ValueError(f"the target {target!r} is also to be ignored")
        frame = pd.DataFrame({name: source.convert(name, kinds.get(name)) for name in kept})
    source.warn_of_markers()
    return frame.drop(columns=target), frame[target]


def read_for_model(
    path: PathLike, schema: Schema, dialect: Dialect, *, learning: bool = False
) -> "tuple[pd.DataFrame, pd.Series[Any] | None]":
    """A model's features, each read as in training, and the labels if the file has them.

    When `learning`, new values are expected, and a column that had none takes the kind it shows.
    """
    with _naming(path):
        source = _Source(Path(path), dialect, keep_empty_rows=not learning)
        source.learning = learning
        names, n_features = source.table.names, len(schema.kinds)
        if schema.named:
            columns = [source.find(name) for name in schema.feature_names]
            target = schema.target and source.match(schema.target)
        elif len(names) in (n_features, n_features + 1):
            columns, target = names[:n_features], "".join(names[n_features:])
        else:
            raise ValueError(f"it has {len(names)} columns, and the model needs {n_features}")
        features = zip(schema.feature_names, columns, schema.kinds, schema.categories, strict=True)
        X = pd.DataFrame(
            {
                name: source.convert_like(column, kind, known)
                for name, column, kind, known in features
            }
        )
        if not target:
            return X, None
        try:
            return X, pd.Series(
                source.convert_like(
                    target, "numeric" if schema._regression else "nominal", schema.classes.tolist()
                )
            )
        except ValueError as error:
            warn(f"The labels are not used: {error}.")
            return X, None


def _names(given: Collection[str]) -> Collection[str]:
    return [given] if isinstance(given, str) else given


@contextlib.contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {os.fspath(path)!r}: {error}.") from None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def companions(path: Path) -> list[Path]:
    """Where the other file of a C4.5 pair may be."""
    if _suffix(path) not in _C45_SUFFIXES:
        return []
    suffix = ".data" if _suffix(path) == ".names" else ".names"
    stem = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return [stem.with_suffix(name) for name in (suffix, suffix.upper(), suffix + ".gz")]


def _beside(path: Path) -> Path:
    for companion in companions(path):
        if companion.exists():
            return companion
    raise ValueError(
        f"C4.5's format needs {companions(path)[0].name!r} beside it. If this is a table with a "
        "header row, name it .csv"
    )


def _parse(path: Path, dialect: Dialect, keep_empty_rows: bool) -> TextTable:
    suffix = _suffix(path)
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{suffix} files are not supported. Save the table as CSV")
    text = read_text(path, dialect.encoding)
    if suffix == ".arff":
        return read_arff(text)
    if suffix == ".names":
        return read_c45(text, read_text(_beside(path), dialect.encoding))
    if suffix in _C45_SUFFIXES:
        return read_c45(read_text(_beside(path), dialect.encoding), text)
    return read_csv(text, dialect.separator, keep_empty_rows=keep_empty_rows)


class _Source:
    """A parsed file, whose columns are converted as they are asked for."""

    def __init__(self, path: Path, dialect: Dialect, *, keep_empty_rows: bool = False) -> None:
        self.table = _parse(path, dialect, keep_empty_rows)
        if not self.table.rows:
            raise ValueError("it has no rows")
        self.cells = dict(zip(self.table.names, zip(*self.table.rows, strict=True), strict=True))
        self.says_markers = dialect.missing_values is None
        markers = MISSING_VALUES if dialect.missing_values is None else dialect.missing_values
        self.markers = {"", *_names(markers)}
        self.columns = {name: self._column(name, self.markers) for name in self.cells}
        self.decimal_comma = self.table.separator not in (None, ",") and any(
            column.commas() for column in self.columns.values()
        )
        self.doubtful: dict[str, set[str]] = {}
        self.learning = False

    def _column(self, name: str, markers: Collection[str]) -> TextColumn:
        # A format that declares its columns also has its own mark for missing values.
        missing = None if self.table.declared else markers
        return TextColumn(name, self.cells[name], self.table.lines, missing)

    def match(self, name: str) -> str | None:
        """The column of this name or, failing that, the only one that differs just in case."""
        if name in self.cells:
            return name
        folded = composed(name).strip().casefold()
        alike = [other for other in self.cells if other.casefold() == folded]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        if (found := self.match(str(name))) is not None:
            return found
        close = difflib.get_close_matches(str(name), self.table.names, 1)
        hint = f"the closest is {close[0]!r}" if close else f"it has {name_some(self.table.names)}"
        raise ValueError(f"it has no column {name!r}; {hint}")

    def convert(self, name: str, kind: str | None) -> Any:
        column, declared = self.columns[name], self.table.declared.get(name)
        if isinstance(declared, list) and kind != "numeric":
            return column.categories(declared)
        kind = kind or str(declared or column.guess_kind(self.decimal_comma))
        if kind == "numeric":
            return column.numbers(self.decimal_comma)
        if kind == "datetime":
            return column.dates()
        if self.says_markers and (words := column.markers - {"", "?"}):
            self.doubtful[name] = words
        return column.categories()

    def convert_like(self, name: str, kind: str, known: Collection[object] | None) -> Any:
        if self.learning and kind == "nominal" and not known:
            return self.convert(name, None)
        column = self.columns[name]
        families = {family(type(value)) for value in known or ()}
        if kind == "numeric" or families == {"numbers"}:
            return column.numbers(self.decimal_comma)
        if kind != "nominal":
            return column.dates() if kind == "datetime" else column.durations()
        if families == {"booleans"}:
            return column.booleans()
        if own := column.markers.intersection(known or ()):
            column = self._column(name, self.markers - own)
        spelling = {composed(str(value)).strip(): str(value) for value in known or ()}
        spelling |= {str(value): str(value) for value in known or ()}
        if not self.learning and (
            unseen := [text for text in column.texts if text not in spelling]
        ):
            warn(f"Column {name!r} has values that training never saw: {name_some(unseen)}.")
        column.texts = [spelling.get(text, text) for text in column.texts]
        return column.categories()

    def warn_of_markers(self) -> None:
        if self.doubtful:
            words = name_some(sorted(set().union(*self.doubtful.values())))
            warn(
                f"{words} counts as missing in {name_some(self.doubtful)}. To keep it as text, "
                "give missing_values (--missing-values) without it."
            )
