"""Reads a file a part at a time, with each column as a model had it in training."""

import dataclasses
import decimal
import functools
import re
import statistics
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._util import Array, DataWarning, PathLike, name_some, warn
from ..cells import Category, family
from ..matching import by_tidy_text, tidy
from ..schema import Schema
from ._column import FileColumn
from ._part import Dialect, Part, by_likeness, folded
from ._passes import peek
from ._reader import Reader
from ._totals import without_grand_total, without_totals


class Batch(NamedTuple):
    X: pd.DataFrame
    y: "pd.Series[Any] | None"  # if the file has the target
    weights: Array | None
    kept: dict[str, list[str | None]]  # other columns, as written


def _likeness(text: str) -> Hashable:
    """What a spreadsheet leaves of a value that it saves again: TRUE for true, and 7 for 007."""
    text = tidy(text)
    text = text.removesuffix(".") or text  # which ends each row of C4.5's files
    try:
        return decimal.Decimal(text.replace(",", ".")) if text[-1:].isdigit() else text.casefold()
    except decimal.InvalidOperation:
        return text.casefold()


def _expecting(dialect: Dialect, schema: Schema) -> Dialect:
    """With what the model knows of its training file, where nothing else is given."""
    names = [*schema.feature_names, *([schema.target] if schema.target else [])]
    places = [int(found[1]) for name in names if (found := re.fullmatch(r"column (\d+)", name))]
    if dialect.missing_values is None:
        dialect = dataclasses.replace(dialect, missing_values=schema.missing_values)
    is_unicode = (schema.encoding or "").lower().startswith("utf")  # which shows for itself
    return dataclasses.replace(
        dialect,
        date_order=dialect.date_order or schema.date_order,
        wanted=frozenset(map(folded, schema.feature_names if dialect.needs_every_row else names)),
        likely_headerless=len(places) == len(names),
        likely_encoding=None if is_unicode else schema.encoding,
        least_width=max([len(schema.kinds), *places[: len(schema.kinds)]]),
    )


class ModelReader(Reader):
    """When `learning`, new values are expected, and a column that had none shows its kind.

    `tested` gives the features that the file must have; by default it must have all.
    """

    def __init__(
        self,
        path: PathLike,
        dialect: Dialect,
        schema: Schema,
        *,
        learning: bool = False,
        tested: Callable[[], Collection[int]] | None = None,
    ) -> None:
        super().__init__(path, _expecting(dialect, schema))
        self._expected_mark = schema.decimal
        self._tested = tested
        self.schema, self._learning, self._warned = schema, learning, set[object]()
        # By column: its categories by how a cell may write them, and by their `_likeness`.
        self._spellings: dict[str, tuple[dict[str, str], dict[Hashable, str | None]]] = {}

    def batches(self, keep: Sequence[str] = ()) -> Iterator[Batch]:
        with self.blamed():
            for part in self.parts():
                yield self._convert(part, keep)

    def whole(self, weights: str | None = None, keep: Sequence[str] = ()) -> Batch:
        """`weights` names the column of the rows' weights, which the file may lack."""
        with self.blamed():
            return self._whole(self.parts(), weights, keep)

    def to_score(self, weights: str | None = None) -> Iterator[Batch]:
        """The rows of `whole`, but a part at a time if the file is large."""
        with self.blamed():
            parts, needs_passes = peek(self)
            if not needs_passes:
                yield self._whole(parts, weights)
                return
            for part in without_grand_total(self, parts):
                yield self._weighed(part, weights)

    def _whole(self, parts: Iterable[Part], weights: str | None, keep: Sequence[str] = ()) -> Batch:
        part = self.joined(parts)
        if self._found[1] and not self.dialect.needs_every_row:
            part = without_totals(self, part)
        return self._weighed(part, weights, keep)

    def _weighed(self, part: Part, weights: str | None, keep: Sequence[str] = ()) -> Batch:
        batch = self._convert(part, keep)
        if not (name := weights and self.match(weights)):
            return batch
        (column,) = self.columns(part, {name: ()})
        self.learn({column: "numeric"})
        found = self.weigh(part, self.convert(column, "numeric"), batch.y, name)
        return batch._replace(weights=found)

    @functools.cached_property
    def _found(self) -> tuple[dict[int, str], str | None]:
        """The file's column for each feature that it has, and for the target."""
        schema, names, has_header = self.schema, self.layout.names, self.layout.has_header
        n_features = len(schema.kinds)
        # That a header is lacking is too weak a guess to hang the model's names on the columns.
        may_count = not self.dialect.header or (not has_header and self.dialect.likely_headerless)
        has_more = len(names) != n_features and all(map(self.match, schema.feature_names))
        if schema.named and (has_more or not may_count):
            return self._find_by_name(), schema.target and self.match(schema.target)
        if has_header and names[0] == "column 1" and len(names) > n_features:
            names = names[1:]  # with no name: a margin, or the index that pandas writes
        if len(names) == n_features or (len(names) == n_features + 1 and not schema.named):
            target = names[-1] if len(names) > n_features else None
            return dict(enumerate(names[:n_features])), target
        raise ValueError(
            f"it has {len(names)} columns, and the model needs its {n_features} features, in order"
        )

    def _find_by_name(self) -> dict[int, str]:
        features = dict(enumerate(self.schema.feature_names))
        absent = {j for j, name in features.items() if self.match(name) is None}
        # A file with none of them is the wrong file, even for a model that tests nothing.
        if self._tested and 0 < len(absent) < len(features):
            spare = [features.pop(j) for j in sorted(absent.difference(self._tested()))]
            self.notes.append(f"did without {name_some(spare)}, which the model never tests")
        return {j: self.find(name) for j, name in features.items()}

    def _convert(self, part: Part, keep: Sequence[str]) -> Batch:
        schema, (names, target) = self.schema, self._found
        wanted = {name: schema.categories[j] or () for j, name in names.items()}
        if len(wanted) < len(names):
            twice = statistics.mode(names.values())
            raise ValueError(f"its column {twice!r} would stand for two of the model's features")
        trained = {name: schema.kinds[j] for j, name in names.items()}
        columns = self.columns(part, wanted, {n for n in trained if trained[n] != "numeric"})
        kinds = {c: self._kind(c, trained[c.name], wanted[c.name]) for c in columns}
        self.learn(kinds)
        values: dict[str, Any] = {}
        for column, kind in kinds.items():
            values |= column.by_name(self._convert_like(column, kind, wanted[column.name]))
        gaps = np.full(len(part.places), None)
        features = {
            feature: values[names[j]] if j in names else gaps
            for j, feature in enumerate(schema.feature_names)
        }
        X = pd.DataFrame(features, copy=False)
        cells = {name: part.columns[self.layout.places[name]] for name in map(self.find, keep)}
        kept = {name: list(own.to_pylist()) for name, own in cells.items()}
        return Batch(X, self._labels(part, target) if target else None, part.weights, kept)

    def _labels(self, part: Part, target: str) -> "pd.Series[Any] | None":
        classes = tuple(self.schema.classes.tolist())
        trained = "nominal" if classes or self._learning else "numeric"
        try:
            (column,) = self.columns(part, {target: classes})
            kind = self._kind(column, trained, classes)
            self.learn({column: kind})
            return pd.Series(self._convert_like(column, kind, classes))
        except ValueError as error:
            if self._learning:
                raise
            self._warn_once("labels", f"The labels are not used: {error}.")
            return None

    def _kind(self, column: FileColumn, kind: str, known: Collection[Category]) -> str:
        if kind != "nominal":
            return kind
        if self._learning and not known:
            return column.kind
        families = {family(type(value)) for value in known}
        if families == {"numbers"}:
            return "numeric"
        return "boolean" if families == {"booleans"} else "nominal"

    def _convert_like(self, column: FileColumn, kind: str, known: Collection[Category]) -> Any:
        if kind != "nominal":
            return self.convert(column, kind)
        if column.name not in self._spellings:
            own = list(map(str, known))
            written = by_tidy_text(own) | {text: text for text in own}
            self._spellings[column.name] = written, by_likeness(own, _likeness)
        spellings, likenesses = self._spellings[column.name]
        texts = column.texts.to_pylist()
        new = [] if self._learning else [text for text in texts if text not in spellings]
        alike = {text: likenesses.get(_likeness(text)) for text in new}
        # An identifier has no categories, and every value of it is new.
        if known and (unseen := [text for text in new if not alike[text]]):
            never = f"has values that training never saw: {name_some(unseen)}"
            self._warn_once(column.name, f"Column {column.name!r} {never}.")
        if changed := next((text for text in new if alike[text]), None):
            respelled = f"{changed!r} is read as {alike[changed]!r}"
            self._warn_once((column.name,), f"In column {column.name!r}, {respelled}.")
        return column.spread([spellings.get(text) or alike.get(text) or text for text in texts])

    def _warn_once(self, topic: object, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message, DataWarning)
