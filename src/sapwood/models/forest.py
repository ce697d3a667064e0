"""A forest of trees that share one schema."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.predictor import Ensemble
from .._core.predict.quantiles import KeptTargets
from .._core.tree.flat_tree import KIND_LEAF, KIND_MULTIWAY, MISSING_SHARED
from .._util import Array, counted
from ..data.schema import Schema
from .calibration import calibrate
from .compact import Compact, expand, leaf_weights, with_classes
from .each_tree import each_vote, mean_and_deviation
from .from_sklearn import read_sklearn
from .quantiles import (
    find_quantiles,
    has_targets,
    index_targets,
    read_levels,
    with_pool,
    without_targets,
)
from .recoding import Recoding
from .shapley import ShapleyInput, baseline
from .storage.archive import Contents
from .storage.tree_arrays import by_field
from .trails import follow_row
from .tree import Tree
from .tree_model import TreeModel
from .wording.reasons import contributions


def pack_trees(trees: list[Compact], schema: Schema) -> list[Packed]:
    return [Packed(expand(tree, schema), 0) for tree in trees]


class _Trees(Sequence[Tree]):
    """Unpacks a tree when asked for it, so that the forest stays small."""

    # Pickles name this class, and those of 0.1.0 hold just these three.
    _schema: Schema
    _trees: list[Compact]
    _impurity: str
    _packed: Sequence[Packed] | None = None

    def __init__(
        self, schema: Schema, trees: list[Compact], impurity: str, packed: Sequence[Packed] | None
    ) -> None:
        self._schema, self._trees, self._impurity, self._packed = schema, trees, impurity, packed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_packed"}

    def __len__(self) -> int:
        return len(self._trees)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tree]: ...
    def __getitem__(self, index: int | slice) -> Tree | Sequence[Tree]:
        if isinstance(index, slice):
            packed = None if self._packed is None else self._packed[index]
            return _Trees(self._schema, self._trees[index], self._impurity, packed)
        stored = self._trees[index]
        if self._packed is None:
            return Tree._of(self._schema, expand(stored, self._schema), self._impurity)
        return Tree._of_forest(self._schema, stored, self._packed[index], self._impurity)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'tree')}>"


class Forest(TreeModel):
    """An immutable forest. It comes from an estimator's `model_`, `load` or `from_sklearn`.

    Examples
    --------
    >>> from sapwood import RandomForestClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> forest = RandomForestClassifier(10, bootstrap=False).fit(X, y).model_
    >>> len(forest.trees), forest.predict_proba([["rain"]]).tolist()
    (10, [[1.0, 0.0]])
    """

    _trees: list[Compact]
    _power: float | None = None

    def __init__(self) -> None:
        raise TypeError("A Forest comes from an estimator's model_, load or from_sklearn.")

    @classmethod
    def _of(
        cls, schema: Schema, trees: list[Compact], packed: list[Packed], voting: str, impurity: str
    ) -> Self:
        self = cls.__new__(cls)
        if 0 < sum(map(has_targets, trees)) < len(trees):  # only all of them are of any use
            trees = list(map(without_targets, trees))
        self._schema, self._trees, self._ensemble = schema, trees, Ensemble(packed)
        self._hard, self._impurity = voting == "hard", impurity
        return self

    @classmethod
    def from_sklearn(cls, estimator: Any) -> "Forest":
        """A fitted random forest or extra-trees classifier or regressor of scikit-learn.

        It predicts as the original does; see `Tree.from_sklearn`.
        """
        schema, trees, impurity = read_sklearn(estimator, forest=True)
        return cls._of(schema, trees, pack_trees(trees, schema), "soft", impurity)

    @classmethod
    def merge(cls, forests: Iterable["Forest"]) -> "Forest":
        """One forest with all their trees, in order, and all their classes and categories.

        They must have the same features, criterion, voting and `power`. Each tree answers as it
        did: a category that it never knew is still a missing value to it.
        """
        parts = list(forests) if np.iterable(forests) else []
        if not parts or not all(isinstance(part, Forest) for part in parts):
            raise ValueError("merge takes a list of forests, such as estimators' model_.")
        first, schema = parts[0], parts[0].schema
        tested = set[int]()
        for part in parts:
            schema = schema._with_kinds_of(part.schema, (part._tested - tested).__contains__)
            own = part._schema_with_kinds_of(schema)
            schema = schema._joined(own)
            if differences := schema._differences(own._joined(schema), in_any_order=True):
                raise ValueError(
                    f"The forests differ in their {' and '.join(differences)}. Train them on "
                    "the same columns."
                )
            if (part.voting, part._impurity) != (first.voting, first._impurity):
                raise ValueError("The forests differ in their voting or their criterion.")
            if part.power != first.power:
                raise ValueError(
                    "The forests are calibrated differently. Merge them uncalibrated()."
                )
            tested |= part._tested
        parts = [part._under(schema) for part in parts]
        trees = [tree for part in parts for tree in part._trees]
        packed = [tree for part in parts for tree in part._ensemble.packed]
        return first._with_trees(trees, packed, schema)

    def _schema_with_kinds_of(self, other: Schema) -> Schema:
        """A feature that no tree tests, such as one that had no values, takes the other's kind."""
        return self.schema._with_kinds_of(other, lambda j: j not in self._tested)

    def _under(self, wider: Schema) -> "Forest":
        """The same trees, for a schema that has all their classes and categories."""
        trees, packed = self._trees, list(self._ensemble.packed)
        if wider.categories != self.schema.categories:
            trees = list(map(Recoding(self.schema, wider).apply, trees))
        if len(wider.classes) > len(self.schema.classes):
            trees = [with_classes(tree, self.schema, wider) for tree in trees]
        if trees is not self._trees:
            packed = pack_trees(trees, wider)
        return self._with_trees(trees, packed, wider)

    def _with_trees(
        self,
        trees: list[Compact],
        packed: Sequence[Packed] | None = None,
        schema: Schema | None = None,
    ) -> Self:
        """By default they have the same tests and leaves as before."""
        packed = list(packed or self._ensemble.packed)
        other = self._of(schema or self._schema, trees, packed, self.voting, self._impurity)
        other._power = self._power
        return other

    def _with_pool(self, size: int) -> Self:
        return self._with_trees([with_pool(tree, size) for tree in self._trees])

    def _calibrated(self, power: float | None) -> Self:
        other = self._with_trees(self._trees)
        other._power = power
        return other

    @property
    def power(self) -> float | None:
        """What a self-tuning classifier's mean votes are raised to; None for any other forest.

        With `K` classes, the probabilities are in proportion to `(vote + 0.05 / K) ** power`.
        """
        return self._power

    def uncalibrated(self) -> Self:
        """The same trees with no `power`. Shapley values add up to this one's probabilities."""
        return self._calibrated(None)

    def _probabilities(self, matrix: Array, n_jobs: int | None) -> Array:
        return calibrate(super()._probabilities(matrix, n_jobs), self._power)

    @property
    def trees(self) -> Sequence[Tree]:
        """The trees, in the order they vote."""
        return _Trees(self._schema, self._trees, self._impurity, self._ensemble.packed)

    @property
    def voting(self) -> str:
        """Whether probabilities are the mean of the trees' ("soft") or vote shares ("hard")."""
        return "hard" if self._hard else "soft"

    @property
    def n_nodes(self) -> int:
        """The number of nodes in all the trees, empty branches included."""
        return int(self._sizes[:, 0].sum())

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """For each row and tree, the leaf reached, as in `Tree.apply`."""
        return self._ends(self._encode(X), n_jobs)

    def __getitem__(self, trees: slice) -> Self:
        """A forest of some of the trees: `forest[:10]` has the first ten."""
        if not isinstance(trees, slice):
            raise TypeError("A Forest takes a slice, such as [:10]. For one tree, use trees[k].")
        if not self._trees[trees]:
            raise ValueError(f"That slice of {counted(len(self._trees), 'tree')} has none.")
        return self._with_trees(self._trees[trees], self._ensemble.packed[trees])

    __iter__ = None  # Python would otherwise try it by indices

    def predict(self, X: Any, *, return_std: bool = False, n_jobs: int | None = -1) -> Any:
        """Each row's class or, in regression, its value.

        With `return_std`, a regression also gives the standard deviation of its trees' values. That
        is how far they disagree; for how far off a prediction may be, see `predict_quantiles`.
        """
        if not return_std:
            return self._predict(self._encode(X), n_jobs)
        if not self._schema._regression:
            raise ValueError("return_std is for regression. For classes, see predict_trees.")
        return mean_and_deviation(self._ensemble, self._encode(X), n_jobs)

    def predict_trees(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """Each tree's values as (rows, trees), or its probabilities as (rows, trees, classes)."""
        votes = each_vote(self._ensemble, self._encode(X), len(self._schema.classes) or 1, n_jobs)
        return votes[:, :, 0] if self._schema._regression else votes

    def predict_quantiles(self, X: Any, quantiles: Any, *, n_jobs: int | None = -1) -> Array:
        """For each row, these quantiles of its target: an array of (rows, quantiles).

        `quantiles` are from 0 to 1. The forest must have been trained with `keep_targets=True`.
        """
        return self._quantiles(self._encode(X), quantiles, n_jobs)

    def _quantiles(
        self, matrix: Array, quantiles: Any, n_jobs: int | None, in_bag: Array | None = None
    ) -> Array:
        kept, levels = self._kept_targets, read_levels(quantiles)
        return find_quantiles(kept, len(self._trees), matrix, levels, n_jobs, in_bag)

    @functools.cached_property
    def _tested(self) -> frozenset[int]:
        return frozenset(j for tree in self._trees for j in np.unique(tree.feature).tolist())

    @functools.cached_property
    def _shared_features(self) -> Array:
        shared = [tree.feature[tree.missing == MISSING_SHARED] for tree in self._trees]
        return np.unique(np.concatenate(shared))

    def _summed_over_leaves(
        self, matrix: Any, features: list[int], points: Array
    ) -> tuple[Array, Array]:
        rows, plain_points = super()._summed_over_leaves(matrix, features, points)
        return rows & (self._power is None), plain_points

    @property
    def _keeps_targets(self) -> bool:
        return has_targets(self._trees[0])

    @functools.cached_property
    def _kept_targets(self) -> KeptTargets:
        if not self._keeps_targets:
            raise ValueError(
                "Quantiles need a regression forest whose trees all kept their training targets. "
                "Train one with RandomForestRegressor(keep_targets=True)."
            )
        return index_targets(self._ensemble.packed, self._trees)

    @functools.cached_property
    def _shapley_input(self) -> ShapleyInput:
        return self._new_shapley_input()

    @functools.cached_property
    def _expected(self) -> Array:
        return baseline(self._new_shapley_input())  # which alone is no reason to keep it

    def _new_shapley_input(self) -> ShapleyInput:
        weights = list(map(leaf_weights, self._trees))
        return ShapleyInput(self._schema, self._ensemble, weights, 0.0, self._hard)

    def __str__(self) -> str:
        _, leaves, depth = self._sizes.T
        return (
            f"Forest of {self._title}, "
            f"{counted(self.n_nodes, 'node')}\n"
            f"Leaves in a tree: {leaves.mean():,.1f} on average, {leaves.min():,} to "
            f"{leaves.max():,}\n"
            f"Depth: {depth.mean():,.1f} on average, {depth.min():,} to {depth.max():,}"
        )

    def __repr__(self) -> str:
        return f"<Forest: {self._title}>"

    @property
    def _title(self) -> str:
        kind = "regression" if self._schema._regression else f"{self.voting} voting"
        power = "" if self._power is None else f", calibrated by the power {self._power:g}"
        return f"{counted(len(self._trees), 'tree')}, {kind}{power}"

    @functools.cached_property
    def _sizes(self) -> Array:
        return np.array([(tree.n_nodes, tree.n_leaves, tree.depth) for tree in self.trees])

    def _members(self) -> Sequence[Tree]:
        return self.trees

    def _with_leaf_rows(self, n_rows: Array) -> Self:
        ends = np.cumsum([np.count_nonzero(tree.kind == KIND_LEAF) for tree in self._trees])
        both = zip(self._trees, np.split(np.array(n_rows), ends[:-1]), strict=True)
        return self._with_trees([tree._replace(leaf_rows=own) for tree, own in both])

    @functools.cached_property
    def _has_multiway_tests(self) -> bool:
        return any((tree.kind == KIND_MULTIWAY).any() for tree in self._trees)

    def _ends(self, matrix: Array, n_jobs: int | None) -> Array:
        ends = self._stored_ends(matrix, n_jobs).astype(np.intp)
        # Only multiway tests have empty branches, which are not stored but have numbers.
        if self._has_multiway_tests:
            for tree, column in zip(self.trees, ends.T, strict=True):
                column[:] = tree._public_numbers(column, matrix)
        return ends

    def _reasons(self, matrix: Array) -> dict[str, Any]:
        both = zip(self._trees, self._ensemble.packed, strict=True)
        walks = (follow_row(tree, packed, self._schema, matrix) for tree, packed in both)
        return contributions(self._schema, walks, self._hard) | {"_power": self._power}

    def _contents(self) -> Contents:
        settings: dict[str, Any] = {"type": "forest", "voting": self.voting}
        settings["impurity"] = self._impurity
        if self._power is not None:
            settings["power"] = self._power
        return Contents(settings, self._schema, by_field(self._trees))
