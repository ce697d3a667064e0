"""Training data, coded once."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from .._core.table.columns import Columns
from .._core.table.encode import code_sparse
from .._core.table.sparse_rows import SparseRows
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import InnerTeam, Team
from .._util import Array, check_choice, counted
from .cells import Category, occurring
from .column_matrix import ColumnMatrix, recode
from .columns import code_columns
from .inference import infer_schema, infer_target
from .labels import are_light, check_total, read_groups, read_weights
from .named_target import read_named
from .schema import Schema
from .tables import open_table, split_columns

_CELLS_PER_THREAD, _BRIEF_CELLS = 50_000, 2_000_000


class Rows(NamedTuple):
    """Labelled rows to score a model on. The matrix is coded, and may be `SparseRows`."""

    matrix: Array
    labels: Array
    weights: Array
    schema: Schema  # that they are coded by

    def coded_by(self, schema: Schema) -> "Rows":
        """The same rows for a model that may know other categories. One it lacks is missing."""
        matrix = self.matrix
        both = zip(self.schema.categories, schema.categories, strict=True)
        for j, (before, after) in enumerate(both):
            if before != after:
                if matrix is self.matrix:
                    matrix = matrix.copy("K")
                matrix[:, j] = recode(matrix[:, j], new_codes(before, after))
        return self._replace(matrix=matrix, schema=schema)


def new_codes(before: Sequence[Category] | None, after: Sequence[Category] | None) -> Array:
    """Each category's place among the later ones, or NaN; and then NaN for a missing value."""
    place = {category: index for index, category in enumerate(after or ())}
    return np.array([*(place.get(category, np.nan) for category in before or ()), np.nan])


def coding_team(n_cells: int, n_jobs: int | None) -> Team:
    return Team(count_threads(n_jobs, n_cells // _CELLS_PER_THREAD), brief=n_cells <= _BRIEF_CELLS)


class _Output(NamedTuple):
    labels: Array
    classes: Array
    class_order: tuple[int, ...]
    target: str | None


class Dataset:
    """A training table as codes, with its labels and weights.

    Any estimator's `fit` takes one in place of `X` and `y`, so many fits can share one coding.
    It is read-only, and keeps no reference to `X`.

    Parameters
    ----------
    X : table, or a source that is read whole
        A source is a path, an Arrow dataset, a polars `LazyFrame` or a DuckDB relation.
    y : column of class labels, or of numbers to regress on; or a table with one for each output
        For a frame or a source, it may be the name of a column, which is then no feature.
    sample_weight : array or name, optional
        A row of weight 0 is absent.
    categorical_features : list of names, positions or booleans, optional
        Columns of numbers to treat as nominal.
    task : {"classification", "regression"}, default="classification"
    n_jobs : int or None, default=-1
        Threads that code the columns.

    Attributes
    ----------
    schema : Schema
    n_rows : int
        The rows given, whatever their weight.

    Examples
    --------
    >>> from sapwood import Dataset, ID3Classifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> coded = Dataset(X, y)
    >>> coded, ID3Classifier().fit(coded).model_
    (Dataset(4 rows, 1 feature), <Tree: 2 leaves, 3 nodes, depth 1>)
    """

    schema: Schema
    _columns: Columns
    _labels: Array
    _weights: Array
    _rows: Array | None  # which of the given rows are present, unless all are
    _later: tuple["_Output", ...] = ()  # the outputs after the first
    _occurring: tuple[Array, ...] = ()  # by output and class: whether a given row has it
    _groups: Array | None = None  # of the present rows, numbered, if they come in groups

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        categorical_features: Any = None,
        task: str = "classification",
        n_jobs: int | None = -1,
    ) -> None:
        check_choice("task", task, ("classification", "regression"))
        (X, y, sample_weight), conventions = read_named(X, y, sample_weight)
        table, (first, *later) = open_table(X, in_place=True), split_columns(y)
        self.schema, matrix, labels, self._open_ended = infer_schema(
            table, first, categorical_features, task == "regression", in_place=True
        )
        if conventions:
            self.schema = dataclasses.replace(self.schema, **conventions)
        self._later = tuple(
            _Output(*infer_target(column, table.n_rows, task == "regression")) for column in later
        )
        if task == "classification":
            outputs = [labels, *(own.labels for own in self._later)]
            n_classes = [len(schema.classes) for schema in self._schemas]
            self._occurring = tuple(map(occurring, outputs, n_classes))
        self.n_rows, self._rows = table.n_rows, None
        weights = read_weights(sample_weight, table.n_rows)
        self._start(matrix, labels, weights, n_jobs, uses_up=matrix is not table.numbers)

    def _start(
        self, matrix: Any, labels: Array, weights: Array, n_jobs: int | None, *, uses_up: bool
    ) -> None:
        self._code(matrix, labels, weights, n_jobs, uses_up=uses_up)

    def __repr__(self) -> str:
        features = counted(len(self.schema.kinds), "feature")
        return f"Dataset({counted(self.n_rows, 'row')}, {features})"

    @classmethod
    def _by_schema(cls, schema: Schema, X: Any, y: Any, sample_weight: Any) -> "Dataset":
        """Rows coded as an existing model reads them."""
        table = open_table(X)
        labels = schema._encode_labels(y, table.n_rows)
        weights = read_weights(sample_weight, table.n_rows)
        return cls._of(Rows(schema._coder.encode_table(table), labels, weights, schema))

    @classmethod
    def _of(cls, rows: Rows, team: InnerTeam | None = None) -> "Dataset":
        """The matrix is used up."""
        self = cls.__new__(cls)
        self.schema, self.n_rows = rows.schema, len(rows.labels)
        self._rows, self._open_ended = None, []
        self._code(rows.matrix, rows.labels, rows.weights, None, team=team)
        return self

    def _code(
        self,
        matrix: Array | ColumnMatrix | SparseRows,
        labels: Array,
        weights: Array,
        n_jobs: int | None,
        *,
        uses_up: bool = True,
        team: Team | None = None,
    ) -> None:
        check_total(weights)
        read = None  # the rows of `matrix` that are coded, unless all are
        if weights.min() == 0:
            present = np.flatnonzero(weights)
            self._rows = present if self._rows is None else self._rows[present]
            labels, weights = labels[present], weights[present]
            self._groups = None if self._groups is None else self._groups[present]
            self._later = tuple(own._replace(labels=own.labels[present]) for own in self._later)
            if isinstance(matrix, SparseRows):
                matrix = matrix[present]
            elif isinstance(matrix, ColumnMatrix):
                self._drop_unused_categories(matrix := matrix[present, :])
            elif uses_up:
                self._drop_unused_categories(matrix := matrix.T.take(present, 1).T)
            else:  # the caller's own numbers, which have no categories
                read = present
        if isinstance(matrix, SparseRows):
            team = Team(1, brief=len(matrix.values) <= _BRIEF_CELLS)
            self._columns = code_sparse(matrix.csr.tocsc(), team)
        else:
            n_categories, team = self.schema._n_categories, team or coding_team(matrix.size, n_jobs)
            self._columns = code_columns(matrix, n_categories, team, read, uses_up=uses_up)
        self._labels, self._weights = labels, weights

    def _drop_unused_categories(self, matrix: Array) -> None:
        """Forget the values that `matrix` lacks, unless declared, and renumber the others."""
        categories = list(self.schema.categories)
        for j in self._open_ended:
            before = categories[j] or ()
            used = np.unique(matrix[~np.isnan(matrix[:, j]), j]).astype(np.intp)
            renumbered = np.full(len(before) + 1, np.nan)
            renumbered[used] = np.arange(len(used))
            matrix[:, j] = recode(matrix[:, j], renumbered)
            categories[j] = tuple(before[index] for index in used.tolist())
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

    def _with_groups(self, groups: Any) -> "Dataset":
        """`groups` has a label for each of the given rows, or is None."""
        if groups is None:
            return self
        numbers = read_groups(groups, self.n_rows)
        return self._in_groups(numbers if self._rows is None else numbers[self._rows])

    def _in_groups(self, numbers: Array) -> "Dataset":
        other = copy.copy(self)
        other._groups = numbers
        return other

    def _as_counts(self) -> "Dataset":
        """For methods that read weights as counts of rows: light ones are scaled to a mean of 1."""
        weights = self._weights
        if not are_light(float(weights.sum()), len(weights)):
            return self
        other = copy.copy(self)
        if (weights == weights[0]).all():
            other._weights = np.ones(len(weights))
        else:
            other._weights = weights * (len(weights) / weights.sum())
        return other

    def _emptied(self, features: list[int]) -> "Dataset":
        """These nominal features keep their places, but have no categories and no values."""
        if not features:
            return self
        other = copy.copy(self)
        other.schema = self.schema._emptied(features)
        other._empty_columns(features)
        return other

    def _empty_columns(self, features: list[int]) -> None:
        self._columns = self._columns.emptied(features)

    def _under(self, schemas: Sequence[Schema], n_jobs: int | None) -> "Dataset":
        """The same rows, by schemas for each output that have more classes or categories."""
        if list(schemas) == self._schemas:
            return self
        outputs = []
        for labels, before, after in zip(self._all_labels, self._schemas, schemas, strict=True):
            if not after._regression:
                labels = before._class_numbers_in(after)[labels]
            outputs.append(_Output(labels, after.classes, after.class_order, after.target))
        other = copy.copy(self)
        other.schema, other._occurring = schemas[0], ()
        other._labels, other._later = outputs[0].labels, tuple(outputs[1:])
        if self.schema.categories != other.schema.categories:
            other._recode_columns(self.schema, n_jobs)
        return other

    def _recode_columns(self, before: Schema, n_jobs: int | None) -> None:
        rows = Rows(self._matrix(), self._labels, self._weights, before).coded_by(self.schema)
        self._code(rows.matrix, rows.labels, rows.weights, n_jobs)

    def _count_known(self, j: int) -> int:
        return self._columns.n_rows - int(self._columns.n_missing[j])

    def _count_rows(self, j: int, weights: Array | None = None) -> Array:
        """How many rows have each of a nominal feature's categories, or what those rows weigh."""
        return self._columns.count_rows(j, weights)

    def _decode(self, rows: Array) -> Array:
        """A new matrix."""
        return self._matrix()[rows] if self._is_sparse else self._columns.decode(rows)

    def _without_unused_classes(self, but: Sequence[Schema] = ()) -> "Dataset":
        """Those that are declared and that no row has. A row of weight 0 still has its class.

        `but` has, by output, a schema whose classes stay.
        """
        kept = list(self._occurring)
        for k, (_, schema, known) in enumerate(zip(kept, self._schemas, but, strict=False)):
            kept[k] = kept[k] | [label in known._class_numbers for label in schema.classes.tolist()]
        if all(occurs.all() for occurs in kept):
            return self
        outputs = []
        for labels, schema, occurs in zip(self._all_labels, self._schemas, kept, strict=True):
            numbers = (occurs.cumsum() - 1).astype(np.int32)
            order = tuple(int(numbers[k]) for k in schema.class_order if occurs[k])
            outputs.append(_Output(numbers[labels], schema.classes[occurs], order, schema.target))
        other, (first, *later) = copy.copy(self), outputs
        other.schema = dataclasses.replace(
            self.schema, classes=first.classes, class_order=first.class_order
        )
        other._labels, other._later, other._occurring = first.labels, tuple(later), ()
        return other

    def _as_known_to(self, schema: Schema) -> "Dataset":
        """Without the identifiers and unused classes that a model's fit has left out."""
        lacks_classes = len(schema.classes) < len(self.schema.classes)
        other = self._without_unused_classes([schema]) if lacks_classes else self
        return other._emptied(self.schema._identifiers_of(schema))

    def _targets_times(self, factor: float) -> "Dataset":
        if factor == 1:
            return self
        other = copy.copy(self)
        other._labels = self._labels * factor
        other._later = tuple(own._replace(labels=own.labels * factor) for own in self._later)
        return other

    def _take(self, rows: Array) -> Rows:
        """Here and below, `rows` are numbered among those present."""
        return Rows(self._decode(rows), self._labels[rows], self._weights[rows], self.schema)

    def _subset(self, rows: Array, n_jobs: int | None, *, forgets: bool = False) -> "Dataset":
        """Some of the rows of the first output: under the same schema, unless it `forgets`."""
        other, taken = copy.copy(self), self._take(rows)
        other.n_rows, other._rows, other._later = len(rows), None, ()
        other._occurring = self._occurring[:1]
        other._groups = None if self._groups is None else self._groups[rows]
        if forgets:
            other._drop_unused_categories(taken.matrix)
        other._code(taken.matrix, taken.labels, taken.weights, n_jobs)
        return other

    def _sample(self, rows: Array, weights: Array, team: InnerTeam) -> "Dataset":
        """These rows alone, coded, and with these weights."""
        other = copy.copy(self)
        other.n_rows, other._groups = len(rows), None
        other._later = tuple(own._replace(labels=own.labels[rows]) for own in self._later)
        other._code(self._decode(rows), self._labels[rows], weights, None, team=team)
        return other

    def _split(self, train: Array, test: Array, n_jobs: int | None) -> tuple["Dataset", Rows]:
        """A training set that knows nothing of the test rows, and those rows."""
        seen = self._subset(train, n_jobs, forgets=True)
        return seen, self._take(test).coded_by(seen.schema)

    def _matrix(self) -> Array:
        """The present rows, as the schema's coder gives them."""
        if not self._is_sparse:
            return self._decode(np.arange(len(self._labels)))
        from scipy.sparse import csc_array

        shape = len(self._labels), len(self.schema.kinds)
        return cast(Array, SparseRows(csc_array(self._columns.decode_stored(), shape)))

    @property
    def _schemas(self) -> list[Schema]:
        """Of each output."""
        return [self.schema] + [
            dataclasses.replace(self.schema, classes=classes, class_order=order, target=target)
            for _, classes, order, target in self._later
        ]

    @property
    def _all_labels(self) -> Array:
        """A row for each output."""
        later = [own.labels for own in self._later]
        return np.array([self._labels, *later]) if later else self._labels[None]

    @property
    def _is_sparse(self) -> bool:
        return self._columns.stored is not None

    @property
    def _strata(self) -> Array:
        """What folds are to keep in proportion."""
        return np.zeros(len(self._labels), int) if self.schema._regression else self._labels
