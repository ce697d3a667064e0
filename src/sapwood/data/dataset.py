"""Training data, coded once."""

import copy
import dataclasses
from typing import Any

import numpy as np

from .._core.coding import code_columns
from .._core.columns import Columns
from .._core.team import Team, count_threads
from .._util import Array, counted, name_some, warn
from .inference import infer_schema
from .labels import check_total, read_weights
from .schema import Schema
from .tables import open_table

_BRIEF_CELLS = 200_000
# A nominal column looks like an identifier from this many values a row, in this many rows.
_IDENTIFIER_SHARE, _IDENTIFIER_ROWS = 0.75, 10


class Dataset:
    """A training table as codes, with its labels and weights.

    Any estimator's `fit` takes one in place of `X` and `y`, so many fits can share one coding.
    It is read-only, and keeps no reference to `X`.

    Parameters
    ----------
    X : table
    y : column of class labels
    sample_weight : array, optional
        A row of weight 0 is absent.
    categorical_features : list of names, positions or booleans, optional
        Columns of numbers to treat as nominal.
    n_jobs : int or None, default=-1
        Threads that code the columns.

    Attributes
    ----------
    schema : Schema
    n_rows : int
        The rows given, whatever their weight.
    """

    schema: Schema
    _columns: Columns
    _labels: Array
    _weights: Array
    _rows: Array | None  # which of the given rows are present, unless all are

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        table = open_table(X)
        self.schema, matrix, labels, self._open_ended = infer_schema(
            table, y, categorical_features, n_jobs
        )
        self.n_rows, self._rows = table.n_rows, None
        self._code(matrix, labels, read_weights(sample_weight, table.n_rows), n_jobs)
        self._warn_of_identifiers()

    def __repr__(self) -> str:
        features = counted(len(self.schema.kinds), "feature")
        return f"Dataset({counted(self.n_rows, 'row')}, {features})"

    @classmethod
    def _by_schema(cls, schema: Schema, X: Any, y: Any, sample_weight: Any) -> "Dataset":
        """Rows coded as an existing model reads them."""
        self, table = cls.__new__(cls), open_table(X)
        self.schema, self.n_rows, self._rows, self._open_ended = schema, table.n_rows, None, []
        labels = schema._encode_labels(y, table.n_rows)
        self._code(schema._encode(table), labels, read_weights(sample_weight, table.n_rows), None)
        return self

    def _code(self, matrix: Array, labels: Array, weights: Array, n_jobs: int | None) -> None:
        check_total(weights)
        if not weights.all():
            present = np.flatnonzero(weights)
            self._rows = present if self._rows is None else self._rows[present]
            matrix, labels, weights = matrix.T.take(present, 1).T, labels[present], weights[present]
            self._drop_unused_categories(matrix)
        team = Team(count_threads(n_jobs), brief=matrix.size <= _BRIEF_CELLS)
        self._columns = code_columns(matrix, self.schema._n_categories, team)
        self._labels, self._weights = labels, weights

    def _drop_unused_categories(self, matrix: Array) -> None:
        """Forget the values that only absent rows had, unless a categorical type declared them."""
        categories = list(self.schema.categories)
        for j in self._open_ended:
            known, before = ~np.isnan(matrix[:, j]), categories[j] or ()
            used, matrix[known, j] = np.unique(matrix[known, j], return_inverse=True)
            categories[j] = tuple(before[int(index)] for index in used)
        self.schema = dataclasses.replace(self.schema, categories=tuple(categories))

    def _reweighted(self, factors: Array, n_jobs: int | None) -> "Dataset":
        """The same rows with each present one's weight multiplied."""
        other = copy.copy(self)
        other._weights = self._weights * factors
        check_total(other._weights)
        if not other._weights.all():
            other._code(self._matrix(), self._labels, other._weights, n_jobs)
        return other

    def _with_sample_weight(self, sample_weight: Any, n_jobs: int | None) -> "Dataset":
        if sample_weight is None:
            return self
        factors = read_weights(sample_weight, self.n_rows)
        return self._reweighted(factors if self._rows is None else factors[self._rows], n_jobs)

    def _matrix(self) -> Array:
        """The present rows, as `Schema.encode` gives them."""
        return self._columns.decode(np.arange(len(self._labels)))

    def _warn_of_identifiers(self) -> None:
        n = len(self._labels)
        least = _IDENTIFIER_SHARE * n if n >= _IDENTIFIER_ROWS else np.inf
        names = [
            self.schema.feature_names[j]
            for j in np.flatnonzero(self.schema._n_categories >= least).tolist()
            if self._columns.count_used(j) >= least
        ]
        if names:
            subject = "looks like an identifier" if len(names) == 1 else "look like identifiers"
            warn(
                f"{name_some(names)} {subject}, with nearly one value a row. A tree can "
                "memorise such a column and learn nothing; consider leaving it out."
            )
