"""The coding of a table that keeps changing, for an incremental learner.

A category keeps its number for as long as a held row has it. Numbers are handed out before rows are
taken, and `sweep` takes back those that no row has, so a failed call leaves nothing to undo here.
"""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.id5r.row_store import RowStore
from .._util import Array
from .cells import Category, Cells, family
from .coder import Coder, Lookup, lacks_columns
from .labels import class_array, read_labels, sort_classes
from .matching import by_tidy_text
from .rounding import HeldRemainders, check_apart, merged_error
from .schema import Schema
from .tables import Table, few_labels, open_table


class Batch(NamedTuple):
    """Coded rows, each followed by its label, and what their columns said of themselves."""

    rows: Array
    columns: Sequence[Cells] = ()
    class_type: np.dtype[Any] | None = None
    doubtful: Sequence[int] = ()  # features in which float64 may merge a value with a held one


class Vocabulary(Coder):
    """The label is numbered like one more feature. A feature with no value held takes any kind."""

    _store: RowStore  # the rows held, as `sweep` was given them

    def __init__(self, schema: Schema, forced: Collection[int]) -> None:
        super().__init__(*schema._coding)
        classes = schema.classes.tolist()
        self.lookups.append({label: index for index, label in enumerate(classes)})
        self.families.append({family(type(label)) for label in classes})
        self.class_type, self.forced = schema.classes.dtype, forced
        self.stated_kinds = list(schema.kinds)
        self._first_schema = dataclasses.replace(schema, categories=())  # for its conventions
        self.fixed_classes: set[Category] = set()
        self._remainders: dict[int, HeldRemainders] = {}  # of features that float64 has rounded
        self._free: list[list[int]] = [[] for _ in self.lookups]
        orders = [*schema.categories, [classes[index] for index in schema.class_order]]
        # By column, the declared order. Other categories come after those, sorted.
        self._orders = [[] if list(o or ()) == _sorted(o or ()) else list(o or ()) for o in orders]

    @property
    def nominal(self) -> bytes:
        return bytes(kind == "nominal" for kind in self.kinds)

    def read_few(self, X: Any, y: Any) -> Batch | None:
        """None unless the rows are few and bring nothing new."""
        if self._remainders:
            return None
        rows, labels, classes = self.encode_few(X), few_labels(y), self.lookups[-1]
        if rows is None or labels is None or len(rows) != len(labels):
            return None
        for row, label in zip(rows, labels, strict=True):
            if not isinstance(label, str | int | float) or label not in classes:
                return None
            row.append(classes[label])
        return Batch(np.array(rows, float))

    def read(self, X: Any, y: Any) -> Batch:
        """Code any rows, giving a number to whatever is new."""
        table = open_table(X)
        columns = self._read_columns(table)
        rows = np.empty((table.n_rows, len(columns) + 1))
        for j, cells in enumerate(columns):
            if j in self.forced and cells.kind == "numeric":
                cells = columns[j] = cells.as_nominal()
            if self._is_vacant(j) and j not in self.forced and not cells.missing.all():
                self.kinds[j] = cells.kind
            if self.kinds[j] == "nominal" and cells.kind in ("nominal", "numeric"):
                cells = self.as_categories(j, cells)
                if cells.declared:
                    columns[j] = cells
                self._admit(j, itertools.compress(cells.levels, cells.used))
            elif self._is_vacant(j) and not cells.missing.all():
                raise ValueError(f"Column {self.names[j]!r} holds times. Make them text.")
            rows[:, j] = self.encode_column(j, cells)
        doubtful = self._check_rounding(columns)
        labels, _, class_type = read_labels(y, table.n_rows)
        labels = dataclasses.replace(labels, levels=self.as_classes(labels.levels))
        self.admit_classes(list(itertools.compress(labels.levels, labels.used)))
        numbers = [self.lookups[-1].get(level, -1) for level in labels.levels]
        rows[:, -1] = np.array(numbers, float)[labels.values]
        return Batch(rows, [*columns, labels], class_type, doubtful)

    def as_classes(self, labels: Iterable[Category]) -> list[Category]:
        """Each label as the class that it stands for."""
        j, known = len(self.kinds), self.lookups[-1]
        return [
            self.resolve(j, label) if isinstance(label, str) and label not in known else label
            for label in labels
        ]

    def note_rounding(self, X: Any) -> None:
        """Learn what float64 has dropped from the first rows, which came already coded."""
        for j, cells in enumerate(self._read_columns(open_table(X))):
            if self.kinds[j] != "nominal" and cells.remainders() is not None:
                self._watch(j).add_cells(cells, self._store.total)

    def remainders(self) -> list[list[Any]]:
        """What float64 has dropped from the rows held, as plain values to save."""
        return [[j, known] for j, own in sorted(self._remainders.items()) if (known := own.known())]

    def restore_remainders(self, saved: list[list[Any]]) -> None:
        for j, pairs in saved:
            if type(j) is not int or not 0 <= j < len(self.kinds):
                raise ValueError("a remainder's feature is out of range")
            self._watch(j).add(np.array(pairs, float).reshape(-1, 2).tolist(), self._store.total)

    def admit_classes(self, labels: list[Category]) -> None:
        """One that stands for a known class is not new, unless that class is given beside it."""
        given, known = set(labels), self.lookups[-1]
        pairs = zip(labels, self.as_classes(labels), strict=True)
        if new := [label for label, own in pairs if label not in known and own in given]:
            sort_classes([*new, *itertools.islice(self.lookups[-1], 1)])
            self._admit(-1, new)

    def accept(self, batch: Batch) -> None:
        """Take on the kinds and declared orders of rows that are now held, or refuse them."""
        for j in batch.doubtful:
            raise merged_error([self.names[j]], self.kinds[j])
        for j, cells in enumerate(batch.columns):
            if j in self._remainders and cells.kind != "nominal":
                self._remainders[j].add_cells(cells, self._store.total)
            if cells.declared:
                order = dict.fromkeys([*cells.levels, *self._orders[j]])
                self._orders[j] = [level for level in order if level in self.lookups[j]]
            if j < len(self.kinds):
                self.stated_kinds[j] = cells.kind if self._is_vacant(j) else self.kinds[j]
        self.all_numeric = set(self.kinds) == {"numeric"}
        if batch.columns:
            self.class_type = _wider(self.class_type, batch.class_type, self.lookups[-1])

    def sweep(self, store: RowStore) -> None:
        """Drop all that no held row has."""
        self._store = store
        for j, n_known in enumerate(store.n_known()):
            if self.lookups[j]:
                held = {number for number, count in enumerate(store.counts(j)) if count}
                fixed = set(self.as_classes(self.fixed_classes)) if j == len(self.kinds) else ()
                kept = {c: k for c, k in self.lookups[j].items() if k in held or c in fixed}
                taken = set(kept.values())
                self._free[j] = [k for k in range(max(taken, default=0)) if k not in taken]
                self._orders[j] = [category for category in self._orders[j] if category in kept]
                self.families[j] = {family(type(category)) for category in kept}
                if len(kept) < len(self.lookups[j]):
                    self._by_tidy_text.pop(j, None)
                self.lookups[j] = kept
            if j < len(self.kinds) and not n_known:
                self.kinds[j] = "nominal"
                self._remainders.pop(j, None)
        self.all_numeric = set(self.kinds) == {"numeric"}

    def classes(self) -> tuple[Array, Array]:
        """The sorted classes, and where each number stands among them."""
        classes = sorted(self.lookups[-1])
        array = class_array(classes, self.class_type) if classes else np.array([], self.class_type)
        return array, _ranks(self.lookups[-1], classes)

    def freeze(self) -> tuple[Schema, list[Array]]:
        """The schema of the rows held and, by column, where each number stands in it."""
        ordered = [
            list(dict.fromkeys([*order, *_sorted(lookup)]))
            for order, lookup in zip(self._orders, self.lookups, strict=True)
        ]
        kinds = [
            self.stated_kinds[j] if self._is_vacant(j) else kind
            for j, kind in enumerate(self.kinds)
        ]
        classes, class_ranks = self.classes()
        schema = dataclasses.replace(
            self._first_schema,
            kinds=tuple(kinds),
            categories=tuple(
                tuple(ordered[j]) if kind == "nominal" else None for j, kind in enumerate(kinds)
            ),
            classes=classes,
            class_order=tuple(int(class_ranks[self.lookups[-1][label]]) for label in ordered[-1]),
        )
        return schema, [*map(_ranks, self.lookups[:-1], ordered), class_ranks]

    def _read_columns(self, table: Table) -> list[Cells]:
        """A row that is learned or forgotten needs every feature, even one with no value yet."""
        places = self.find_columns(table)
        found = [place for place in places if place is not None]
        if len(found) < len(places):
            raise lacks_columns([n for n, at in zip(self.names, places, strict=True) if at is None])
        columns = [table.cells(place) for place in found]
        for j, cells in enumerate(columns):
            # A marker must not decide a vacant feature's kind. Categories are matched first.
            if not self.lookups[j]:
                columns[j] = self.without_markers(j, cells)
        return columns

    def _check_rounding(self, columns: list[Cells]) -> list[int]:
        """Refuse values that float64 merges. Return the features in which it may."""
        doubtful = []
        for j, cells in enumerate(columns):
            if "nominal" in (self.kinds[j], cells.kind):
                continue
            if j not in self._remainders and cells.remainders() is None:
                continue
            check_apart([self.names[j]], [cells])
            if self._watch(j).differ(cells):
                raise merged_error([self.names[j]], cells.kind)
            if self._watch(j).may_differ(cells):
                doubtful.append(j)
        return doubtful

    def _watch(self, j: int) -> HeldRemainders:
        if j not in self._remainders:
            store = self._store
            self._remainders[j] = HeldRemainders(lambda: store.rows()[:, j])
        return self._remainders[j]

    def _admit(self, j: int, levels: Iterable[Category]) -> None:
        lookup, free = self.lookups[j], self._free[j]
        new = [level for level in levels if level not in lookup]
        found = {family(type(level)) for level in new}
        if lookup and not found <= self.families[j]:
            raise self._wrong_kind(j, found - self.families[j])
        self.families[j] |= found
        for level in dict.fromkeys(new):
            lookup[level] = free.pop() if free else len(lookup)
        # Making it again for each new category would take time as their number squared.
        if alike := self._by_tidy_text.get(j % len(self.lookups)):
            alike.update(by_tidy_text(new))
        else:
            self._by_tidy_text.pop(j % len(self.lookups), None)


def _sorted(categories: Iterable[Category]) -> list[Category]:
    return sorted(categories, key=lambda category: (isinstance(category, str), category))


def _ranks(lookup: Lookup, ordered: list[Category]) -> Array:
    ranks = np.zeros(max(lookup.values(), default=0) + 1, np.int32)
    ranks[[lookup[category] for category in ordered]] = range(len(ordered))
    return ranks


def _wider(one: np.dtype[Any], other: np.dtype[Any] | None, classes: Lookup) -> np.dtype[Any]:
    """The type that the classes had, or a wider one if the new ones need it."""
    latest = class_array([max(classes)], other).dtype
    if one.kind in "iuf" and latest.kind in "iuf":
        numbers = np.array(list(classes))
        with np.errstate(all="ignore"):
            fits = (numbers.astype(one) == numbers).all()
        return one if fits else np.promote_types(one, latest)
    return latest
