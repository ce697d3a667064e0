"""Reads a file a part at a time, with each column as a model had it in training."""

import dataclasses
import decimal
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..._util import Array, DataWarning, PathLike, name_some, warn
from ..cells import Category, family
from ..schema import Schema
from ._column import FileColumn
from ._part import Dialect, Part, composed
from ._read import check_header, kind_of
from ._reader import Reader


class Batch(NamedTuple):
    X: pd.DataFrame
    y: "pd.Series[Any] | None"  # if the file has the target
    weights: Array | None
    kept: dict[str, list[str | None]]  # other columns, as written


def _tidy(text: str) -> str:
    """As a cell of a CSV file would be read."""
    return composed(text).replace("\xa0", " ").strip()


def _likeness(text: str) -> object:
    """What a spreadsheet leaves of a value that it saves again: TRUE for true, and 7 for 007."""
    try:
        return decimal.Decimal(text.replace(",", ".")) if text[-1:].isdigit() else text.casefold()
    except decimal.InvalidOperation:
        return text.casefold()


class ModelReader(Reader):
    """When `learning`, new values are expected, and a column that had none shows its kind."""

    def __init__(
        self, path: PathLike, dialect: Dialect, schema: Schema, *, learning: bool = False
    ) -> None:
        if dialect.missing_values is None:
            dialect = dataclasses.replace(dialect, missing_values=schema.missing_values)
        dialect = dataclasses.replace(dialect, date_order=dialect.date_order or schema.date_order)
        if not dialect.header:
            places = (re.fullmatch(r"column (\d+)", name) for name in schema.feature_names)
            width = max([len(schema.kinds), *(int(place[1]) for place in places if place)])
            dialect = dataclasses.replace(dialect, least_width=width)
        super().__init__(path, dialect)
        self._expected_mark = schema.decimal
        # Where columns are not found by name, nothing else shows that a header is one.
        self._doubts_header = not schema.named
        self.schema, self._learning, self._warned = schema, learning, set[object]()
        self._spellings: dict[str, dict[object, str | None]] = {}

    def batches(self, keep: Sequence[str] = ()) -> Iterator[Batch]:
        with self.blamed():
            for part in self.parts():
                yield self._convert(part, keep)

    def whole(self, weights: str | None = None) -> Batch:
        """`weights` names the column of the rows' weights, which the file may lack."""
        with self.blamed():
            X, y, found, _ = self._convert(part := Part.join(list(self.parts())), ())
            columns = [column.array for _, column in X.items()] + ([] if y is None else [y.array])
            if name := weights and self.match(weights):
                (column,) = self.columns(part, {name: ()})
                self.learn({column: "numeric"})
                columns.append(self.convert(column, "numeric"))
            rows = slice(None) if y is None else self.without_total(part, columns)
            X, y = X.iloc[rows], y if y is None else y.iloc[rows]
            return Batch(X, y, self.weigh(part, rows, columns[-1], y, name) if name else found, {})

    def _find_columns(self) -> tuple[list[str], str | None]:
        schema, names = self.schema, self.layout.names
        n_features, matched = len(schema.kinds), map(self.match, schema.feature_names)
        if schema.named and (self.dialect.header or None not in matched):
            if not self.dialect.header and len(names) == n_features:
                return names, None
            return list(map(self.find, schema.feature_names)), schema.target and self.match(
                schema.target
            )
        if self.dialect.header and names[0] == "column 1" and len(names) > n_features:
            names = names[1:]  # with no name: a margin, or the index that pandas writes
        if len(names) == n_features or (len(names) == n_features + 1 and not schema.named):
            return names[:n_features], "".join(names[n_features:])
        raise ValueError(
            f"it has {len(names)} columns, and the model needs its {n_features} features, in order"
        )

    def _convert(self, part: Part, keep: Sequence[str]) -> Batch:
        schema, (names, target) = self.schema, self._find_columns()
        wanted = {name: known or () for name, known in zip(names, schema.categories, strict=True)}
        if len(wanted) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"its column {twice!r} would stand for two of the model's features")
        trained = dict(zip(names, schema.kinds, strict=True))
        columns = self.columns(part, wanted, {name for name in names if trained[name] != "numeric"})
        kinds = {c: self._kind(c, trained[c.name], wanted[c.name]) for c in columns}
        if self._doubts_header and self.layout.guessed_header:
            check_header(kinds, self)
        self._doubts_header = False
        self.learn(kinds)
        values: dict[str, Any] = {}
        for column, kind in kinds.items():
            values |= column.by_name(self._convert_like(column, kind, wanted[column.name]))
        features = zip(schema.feature_names, names, strict=True)
        X = pd.DataFrame({feature: values[name] for feature, name in features}, copy=False)
        cells = {name: part.columns[self.layout.places[name]] for name in map(self.find, keep)}
        kept = {name: list(own.to_pylist()) for name, own in cells.items()}
        return Batch(X, self._labels(part, target) if target else None, part.weights, kept)

    def _labels(self, part: Part, target: str) -> "pd.Series[Any] | None":
        classes = self.schema.classes.tolist()
        try:
            (column,) = self.columns(part, {target: tuple(classes)})
            kind = self._kind(
                column, "nominal" if classes or self._learning else "numeric", classes
            )
            self.learn({column: kind})
            return pd.Series(self._convert_like(column, kind, classes))
        except ValueError as error:
            if self._learning:
                raise
            self._warn_once("labels", f"The labels are not used: {error}.")
            return None

    def _kind(self, column: FileColumn, kind: str, known: Collection[Category] | None) -> str:
        if kind != "nominal":
            return kind
        if self._learning and not known:
            return kind_of(column)
        families = {family(type(value)) for value in known or ()}
        return {"numbers": "numeric", "booleans": "boolean"}.get("".join(families), "nominal")

    def _convert_like(
        self, column: FileColumn, kind: str, known: Collection[Category] | None
    ) -> Any:
        if kind != "nominal":
            return self.convert(column, kind)
        if (spellings := self._spellings.get(column.name)) is None:
            spellings = self._spellings[column.name] = {}
            for text in map(str, known or ()):
                key = ("like", _likeness(_tidy(text)))
                spellings[key] = None if key in spellings else text
                spellings[text] = text
                spellings.setdefault(_tidy(text), text)
        texts = column.texts.to_pylist()
        new = [] if self._learning else [text for text in texts if text not in spellings]
        alike = {text: spellings.get(("like", _likeness(_tidy(text)))) for text in new}
        if unseen := [text for text in new if not alike[text]]:
            never = f"has values that training never saw: {name_some(unseen)}"
            self._warn_once(column.name, f"Column {column.name!r} {never}.")
        if changed := next(filter(alike.get, new), None):
            respelled = f"{changed!r} is read as {alike[changed]!r}"
            self._warn_once((column.name,), f"In column {column.name!r}, {respelled}.")
        return column.spread([spellings.get(text) or alike.get(text) or text for text in texts])

    def _warn_once(self, topic: object, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message, DataWarning)
