"""A file to learn from, as a source that is read in passes.

What each column holds is found out from rows that the first pass draws from all of the file.
"""

import dataclasses
import functools
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._util import Array, DataWarning, PathLike, counted, warn
from ..cells import Cells
from ..source import Piece, Source
from ..tables import Table, is_large, read_series
from ._column import FileColumn
from ._part import Dialect, Part
from ._read import Choices, Columns, expect_target, read_rows
from ._reader import Reader, on_threads
from ._totals import has_subtotals, without_grand_total

_SAMPLED_CELLS, _FEWEST_SAMPLED = 1 << 20, 1_000  # the sample has from half of this to all


def peek(reader: Reader) -> tuple[Iterator[Part], bool]:
    """All of a file's parts, and whether it is better read in parts than whole."""
    parts, head, n_rows = reader.parts(), list[Part](), 0
    for part in parts:
        head.append(part)
        n_rows += len(part.places)
        if is_large(n_rows, len(part.columns)):
            in_parts = not has_subtotals(reader, head[0])
            return itertools.chain((head.pop(0) for _ in range(len(head))), parts), in_parts
    return iter(head), False


def _draw_rows(parts: Iterable[Part]) -> tuple[Part, int]:
    """A sample in which each row is as likely as any other, and the number of all the rows."""
    random, share, n_rows = np.random.default_rng(0), 1.0, 0
    held: list[tuple[Part, Array]] = []  # with the chance that each row drew

    def thinned(part: Part, chances: Array) -> tuple[Part, Array]:
        kept = np.flatnonzero(chances < share)
        return part.take(kept), chances[kept]

    for part in parts:
        n_rows += len(part.places)
        held.append(thinned(part, random.random(len(part.places))))
        while n_rows * share > max(_SAMPLED_CELLS // len(part.columns), _FEWEST_SAMPLED):
            share /= 2
            pieces, chances = zip(*held, strict=True)
            held = [thinned(Part.join(pieces), np.concatenate(chances))]
    sample = Part.join([part for part, _ in held])
    return sample.take(np.arange(len(sample.places))), n_rows


class FileSource(Source):
    """With `warns`, what the reader noted is given as warnings. Rows with no label are left out."""

    def __init__(self, reader: Reader, choices: Choices, *, warns: bool = False) -> None:
        self.reader, self.choices, self.name, self._warns = reader, choices, reader.source, warns
        self.n_rows = 0  # with or without a label, once `needs_passes` has been asked
        self._columns: Columns | None = None
        self._in_passes, self._has_passed = False, False
        expect_target(reader, choices.target)

    @classmethod
    def at(
        cls, path: PathLike, target: str, weights: str | None, text: Collection[str] = ()
    ) -> Self:
        return cls(
            Reader(path, Dialect()), Choices(target, nominal=text, weights=weights), warns=True
        )

    @property
    def conventions(self) -> Mapping[str, Any]:
        return self.reader.conventions()

    def needs_passes(self) -> bool:
        self.read(may_sample=os.path.isfile(self.reader.path) or os.path.isdir(self.reader.path))
        return self._in_passes

    def read(self, *, may_sample: bool = False) -> Columns:
        """The whole file or, if it `needs_passes`, a sample. Only the first call reads."""
        if self._columns is None:
            with self.reader.blamed():
                parts, self._in_passes = peek(self.reader) if may_sample else (None, False)
                if parts is not None and self._in_passes:
                    part, self.n_rows = _draw_rows(without_grand_total(self.reader, parts))
                else:
                    part = self.reader.joined(parts or self.reader.parts())
                    self.n_rows = len(part.places)
            self._layout, share = part.layout, len(part.places) / self.n_rows
            self._columns = read_rows(self.reader, part, self.choices, share)
            if self._warns:
                self.reader.warn_of_notes()
        return self._columns

    def whole(self) -> Piece:
        assert not self._in_passes
        X, y, weights, *_ = self.read()
        if (kept := y.notna().to_numpy()).all():
            return Piece(X, y, weights)
        self._note_unlabelled(int((~kept).sum()))
        return Piece(X[kept], y[kept], None if weights is None else weights[kept])

    def _note_unlabelled(self, n_rows: int) -> None:
        if n_rows:
            rows, target = counted(n_rows, "row"), self.read().y.name
            warn(f"Dropped {rows} of {self.name} with no {target!r}.", DataWarning)

    def parts(self) -> Iterator[Piece]:
        n_unlabelled = 0
        with self.reader.blamed():
            for part in without_grand_total(self.reader, self.reader.parts()):
                if part.layout.names != self._layout.names:
                    raise ValueError("its columns have changed since the first pass")
                # The first pass has met all the categories that the parts declare.
                piece = self._convert(dataclasses.replace(part, layout=self._layout))
                n_unlabelled += len(part.places) - len(piece.y)
                yield piece
        if not self._has_passed:
            self._note_unlabelled(n_unlabelled)
        self._has_passed = True

    def _convert(self, part: Part) -> Piece:
        sample = self.read()
        names, target, weighing = list(sample.X.columns), sample.y.name, sample.weight_column
        ((column, kind),) = self._kinds(part, [target]).items()
        y = pd.Series(self.reader.convert(column, kind), name=target)
        if not (is_labelled := y.notna().to_numpy()).all():
            part, y = part.take(np.flatnonzero(is_labelled)), y[is_labelled]
        weights = part.weights
        if len(y) and weighing is not None:
            (column,) = self._kinds(part, [weighing])
            weights = self.reader.weigh(part, self.reader.convert(column, "numeric"), y, weighing)
        cells: dict[str, Cells] = {}
        for column, kind in self._kinds(part, names if len(y) else []).items():
            cells |= self._cells(column, kind)
        return Piece(Table(len(y), len(names), names, lambda j: cells[names[j]]), y, weights)

    def _kinds(self, part: Part, names: list[str]) -> dict[FileColumn, str]:
        known, codes = self.read().kinds, self.read().na_codes
        wanted = {name: ("NA",) if name in codes else () for name in names}
        columns = self.reader.columns(part, wanted, {n for n in names if known[n] != "numeric"})
        kinds = {column: known[column.name] or column.kind for column in columns}
        on_threads(functools.partial(_prepare, kinds), columns)
        self.reader.learn(kinds)
        return kinds

    def _cells(self, column: FileColumn, kind: str) -> dict[str, Cells]:
        if kind == "nominal" and not isinstance(column.declared, list):
            return {column.name: Cells("nominal", column.indices, column.texts.to_pylist())}
        values = column.by_name(self.reader.convert(column, kind))
        return {name: read_series(pd.Series(own, copy=False), name) for name, own in values.items()}


def _prepare(kinds: dict[FileColumn, str], column: FileColumn) -> object:
    """The slow part of a conversion, which the column keeps, and which any thread may do."""
    return column.marks if kinds[column] == "numeric" else column.is_text and column.texts
