"""The rows that an incremental learner holds, with its tree: changed all or nothing."""

import copy
import dataclasses
import functools
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .._core.id5r.snapshot import snapshot
from .._core.id5r.update import Incremental, NotHeld
from .._util import Array
from ..data.dataset import Dataset, Rows
from ..data.identifiers import FEWEST_VALUES, is_identifier, note_identifiers
from ..data.labels import read_labels
from ..data.schema import Schema
from ..data.vocabulary import Batch, Vocabulary
from ..models.tree import Tree
from ..prune._base import Grown
from .saved_parameters import growth_record
from .settings import GrowthSettings
from .tree import TreeTraining


class StreamRules(NamedTuple):
    """The learner's parameters that shape its tree."""

    split_missing: bool
    nominal_splits: str


class Stream:
    """For one thread at a time."""

    def __init__(self, rows: Rows, forced: Collection[int], rules: StreamRules) -> None:
        schema = rows.schema
        self.core, self._words = Incremental(len(schema.kinds)), Vocabulary(schema, forced)
        self.kept: dict[object, Any] = {}  # what was worked out from the rows as they are now
        self._classes: tuple[Array, Array] | None = None
        self.noted: frozenset[int] = frozenset()  # the identifiers that the user has been told of
        self._unswept = True
        self._rules, self.core.split_missing = rules, rules.split_missing
        self.core.ignore(self._likely_identifiers(rows))  # or the tree would be grown twice
        self.core.update(np.column_stack(rows[:2]), self._words.nominal, True)

    @property
    def words(self) -> Vocabulary:
        if self._unswept:
            self._classes = None
            self._words.sweep(self.core.store)
            self._unswept = False
        return self._words

    @property
    def classes(self) -> Array:
        return self._ranked_classes()[0]

    def change(self, X: Any, y: Any, *, adding: bool, classes: Any = None) -> None:
        words = self.words
        batch = words.read_few(X, y)
        self._unswept = True
        if batch is None:
            self._classes, batch = None, words.read(X, y)
        declared = self._admit_classes(classes)
        self.kept, n_held, fixed = {}, self.core.store.total, words.fixed_classes
        try:
            lost_value = self.core.update(batch.rows, words.nominal, adding)
            words.fixed_classes = fixed | declared
            if adding and len(batch.rows):
                words.accept(batch)
        except NotHeld as error:
            raise ValueError(_not_held(batch, *error.args)) from None
        except BaseException:
            if self.core.store.total != n_held:  # Ctrl-C came just after the update
                self.core.update(batch.rows, words.nominal, not adding)
                words.fixed_classes = fixed
            raise
        self._unswept = lost_value

    def follow(self, rules: StreamRules) -> None:
        if rules != self._rules:
            self._rules, self.core.split_missing, self.kept = rules, rules.split_missing, {}

    def identifiers(self) -> frozenset[int]:
        """The features that the rows held show to be such. From now on the tree tests none."""
        if "identifiers" not in self.kept:
            n_distinct = list(map(len, self.words.lookups[:-1]))
            found = self._identifiers(n_distinct, self.core.store.n_known())
            self.core.ignore(found)
            self.kept["identifiers"] = found
        identifiers: frozenset[int] = self.kept["identifiers"]
        return identifiers

    def note_identifiers(self) -> None:
        """Once for each, when it first shows."""
        if new := self.identifiers() - self.noted:
            note_identifiers([self.words.names[j] for j in sorted(new)])
            self.noted |= new

    def declare(self, classes: Any) -> None:
        self._unswept = True
        self._words.fixed_classes |= self._admit_classes(classes)

    def encode(self, X: Any, unknown: str) -> Array:
        words = self.words
        words.unknown = unknown
        if identifiers := self.identifiers():
            words = copy.copy(words)
            words.lookups = [{} if j in identifiers else own for j, own in enumerate(words.lookups)]
        return np.asarray(words.encode(X))

    def probabilities(self, matrix: Array, model: Tree | None, n_jobs: int | None) -> Array:
        """Of rows that `encode` has just given: by the working tree, or by a model made from it."""
        if model is not None:
            return model._probabilities(self._renumbered(matrix.astype(float)), n_jobs)
        classes, ranks = self._ranked_classes()
        return self.core.probabilities(np.asarray(matrix, float), ranks, len(classes))

    def schema(self, unknown: str) -> Schema:
        """Of the rows held."""
        return dataclasses.replace(self._frozen()[0], unknown=unknown)

    def model_schema(self, unknown: str) -> Schema:
        """The same, without the values of identifiers."""
        return self.schema(unknown)._emptied(self.identifiers())

    def reading_schema(self) -> Schema:
        """The schema, but a feature with no value held is nominal, which any kind matches."""
        schema, kinds = self.schema("missing"), tuple(self.words.kinds)
        categories = zip(kinds, schema.categories, strict=True)
        open_ended = tuple(known or () if kind == "nominal" else None for kind, known in categories)
        return dataclasses.replace(schema, kinds=kinds, categories=open_ended)

    def tree(self, unknown: str) -> Tree:
        schema = self.model_schema(unknown)
        flat = snapshot(self.core, self._frozen()[1], schema._n_categories, len(schema.classes))
        return Tree._of(schema, flat, "entropy", n_rows=self.core.store.total)

    def rows(self, unknown: str) -> Rows:
        """As the schema codes them, and sorted, so that they say nothing of their history."""
        schema, rows = self.schema(unknown), self._renumbered(self.core.store.rows())
        # Big-endian bytes compare alike on every machine, and NaN is then a value like any other.
        order = rows.astype(">f8").view(f"V{8 * rows.shape[1]}")[:, 0].argsort()
        matrix, labels = np.asfortranarray(rows[order, :-1]), rows[order, -1].astype(np.int32)
        return Rows(matrix, labels, np.ones(len(rows)), schema)

    def _likely_identifiers(self, rows: Rows) -> frozenset[int]:
        n_known = np.count_nonzero(~np.isnan(rows.matrix), 0)
        n_distinct = np.minimum(rows.schema._n_categories, n_known)
        return self._identifiers(n_distinct.tolist(), n_known.tolist())

    def _identifiers(self, n_distinct: list[int], n_known: list[int]) -> frozenset[int]:
        return frozenset(
            j
            for j, n in enumerate(n_distinct)
            if n >= FEWEST_VALUES and is_identifier(n, n_known[j], self._rules.nominal_splits)
        )

    def _admit_classes(self, classes: Any) -> set[Any]:
        if classes is None or not len(classes):
            return set()
        levels = list(read_labels(list(classes), len(classes))[0].levels)
        if not set(levels) <= self._words.fixed_classes:
            self._classes = None
            self._words.admit_classes(levels)
        return set(levels)

    def _ranked_classes(self) -> tuple[Array, Array]:
        words = self.words
        if self._classes is None:
            self._classes = words.classes()
        return self._classes

    def _frozen(self) -> tuple[Schema, list[Array]]:
        if "schema" not in self.kept:
            self.kept["schema"] = self.words.freeze()
        frozen: tuple[Schema, list[Array]] = self.kept["schema"]
        return frozen

    def _renumbered(self, rows: Array) -> Array:
        for column, lookup, ranks in zip(
            rows.T, self.words.lookups, self._frozen()[1], strict=False
        ):
            if lookup:
                known = ~np.isnan(column)
                column[known] = ranks[column[known].astype(np.intp)]
        return rows


class StreamTraining:
    """A pruner's view of a stream. Trees on part of the rows come from the batch grower."""

    validation: Rows | None = None

    def __init__(self, stream: Stream, settings: GrowthSettings) -> None:
        self._stream, self._settings = stream, settings

    @functools.cached_property
    def dataset(self) -> Dataset:
        rows = Dataset._of(self._stream.rows(self._settings.unknown))
        return rows._emptied(sorted(self._stream.identifiers()))

    def grow(self, rows: Array | None = None) -> Grown:
        if rows is not None:
            return TreeTraining(self.dataset, self._settings).grow(rows)
        tree = self._stream.tree(self._settings.unknown)
        return Grown(tree._with_growth(growth_record(self._settings)), {})

    def random(self) -> np.random.RandomState:
        return TreeTraining(self.dataset, self._settings).random()


def _not_held(batch: Batch, index: int) -> str:
    alike = (batch.rows[:index] == batch.rows[index]) | (
        np.isnan(batch.rows[:index]) & np.isnan(batch.rows[index])
    )
    problem = "is given more often than it is held" if alike.all(1).any() else "is not held"
    return (
        f"Row {index + 1:,} of {len(batch.rows):,} {problem}, so nothing was forgotten. Every "
        "value and the label must be exactly as they were learned."
    )
