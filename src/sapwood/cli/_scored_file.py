"""A file of rows to score a model on, which is read a part at a time if it is large."""

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util import counted
from ..data.schema import Schema
from ..models.base import Model
from ._common import say
from ._reading import Labelled, check_labels, has_known_label, held_out_weights, open_for, say_notes


class RowsDigest:
    """Equal for the same rows in any order, as in a copy of a file."""

    def __init__(self) -> None:
        self.n_rows = self.checksum = 0

    def add(self, X: Any) -> "RowsDigest":
        import pandas as pd

        # A column of integers is one of floats in any part that has a gap.
        numbers = {name: float for name, dtype in X.dtypes.items() if dtype.kind in "iuf"}
        hashes = pd.util.hash_pandas_object(X.astype(numbers), index=False).to_numpy()
        self.n_rows, self.checksum = (
            self.n_rows + len(X),
            (self.checksum + int(hashes.sum())) % 2**64,
        )
        return self

    def is_of(self, X: Any) -> bool:
        return len(X) == self.n_rows and RowsDigest().add(X).checksum == self.checksum


class ScoredFile:
    """Iterate over it once, for its labelled rows. Its start is read, and checked, at once.

    A `model` says which columns it may lack. Without one, it gets a `digest`.
    """

    def __init__(
        self, path: str, schema: Schema, arguments: argparse.Namespace, model: Model | None = None
    ) -> None:
        self.reader = open_for(schema, path, arguments, model=model)
        self.digest = RowsDigest() if model is None else None
        self.n_read = 0  # with or without a label
        batches = self.reader.to_score(arguments.weights)
        first, *second = itertools.islice(batches, 2)
        if first.y is None or not second:
            say_notes(self.reader.notes)
            self.reader.notes.clear()
            check_labels(self.reader, first.y)
        self.is_weighted = held_out_weights(self.reader, first, arguments.weights) is not None
        self._batches = itertools.chain([first], second, batches)

    def __iter__(self) -> Iterator[Labelled]:
        n_unlabelled, schema = 0, self.reader.schema
        telling = None  # the labels of a part that has a known one, or else any
        for X, y, weights, _ in self._batches:
            if y is None:
                check_labels(self.reader, y)
                continue
            rows = Labelled(X, y, weights if self.is_weighted else None)
            if y.hasnans:
                rows = rows.take(np.flatnonzero(y.notna()))
            self.n_read, n_unlabelled = self.n_read + len(y), n_unlabelled + len(y) - len(rows.y)
            if not len(rows.y):
                continue
            if telling is None or has_known_label(rows.y, schema):
                telling = rows.y
            if self.digest is not None:
                self.digest.add(rows.X)
            yield rows
        say_notes(self.reader.notes)
        check_labels(self.reader, telling)
        if n_unlabelled:
            say(f"dropped {counted(n_unlabelled, 'row')} with no {schema.target or 'label'!r}")
