"""A single decision tree."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.packing import Packed
from .._core.totals import Totals
from .._core.traversal import Ensemble, choose_classes
from .._core.tree import C45_TOLERANCE, KIND_LEAF, KIND_MULTIWAY, FlatTree
from .._util import Array, counted
from ..data.schema import Schema
from .base import Model
from .compact import Compact, compact, expand
from .counts import tree_from_counts
from .foreign import read_sklearn
from .nodes import Nodes, count_branches, number_nodes
from .text import tree_text


class Tree(Model):
    """An immutable decision tree. It comes from an estimator's `model_`, a pruner or `load`."""

    _flat: FlatTree
    _c45: bool  # J48's tolerance applies to class ties, empty leaves and printed thresholds
    _n_rows: int  # that it was grown on; 0 if unknown

    def __init__(self) -> None:
        raise TypeError(
            "A Tree comes from an estimator's model_, load, from_counts or from_sklearn."
        )

    @classmethod
    def _of(
        cls, schema: Schema, flat: FlatTree, impurity: str, *, c45: bool = False, n_rows: int = 0
    ) -> "Tree":
        self = cls.__new__(cls)
        self._schema, self._flat, self._c45, self._n_rows = schema, flat, c45, n_rows
        self._impurity = impurity
        return self

    @classmethod
    def from_counts(
        cls,
        counts: str | Sequence[Any],
        *,
        classes: Sequence[Any] | None = None,
        features: Sequence[str] | None = None,
        tests: Sequence[tuple[int | str, float]] | None = None,
    ) -> "Tree":
        """Build a tree from class counts, to try a pruner on a worked example.

        Parameters
        ----------
        counts : nested sequences, or the same as text
            A leaf is its class counts, and any other node `(counts, child, child, ...)`:
            `([8, 4], [7, 1], [1, 3])` or `"([8,4] [7,1] [1,3])"`.
        classes : sequence, optional
            The class of each count; by default 0, 1 and so on.
        features : sequence of str, optional
            The names of the numeric features that `tests` refers to.
        tests : sequence of (feature, threshold), optional
            One for each node that is not a leaf, in the order written. Without them, nodes test
            made-up nominal features whose categories 0, 1 and so on are the branches.
        """
        return cls._of(*tree_from_counts(counts, classes, features, tests), "gini")

    @classmethod
    def from_sklearn(cls, estimator: Any) -> "Tree":
        """A fitted `DecisionTreeClassifier` or `ExtraTreeClassifier` of scikit-learn.

        It predicts as the original does, also for NaN. scikit-learn rounds its input to float32,
        so each cut here is the largest number that would round to the left of the original's.
        """
        schema, (tree,), impurity = read_sklearn(estimator, forest=False)
        n_rows = int(estimator.tree_.n_node_samples[0])
        return cls._of(schema, expand(tree, schema), impurity, n_rows=n_rows)

    @functools.cached_property
    def n_nodes(self) -> int:
        """The number of nodes, empty branches included."""
        return 1 + int(count_branches(self._flat).sum())

    @functools.cached_property
    def n_leaves(self) -> int:
        """The number of leaves, empty branches included."""
        return self.n_nodes - int(np.count_nonzero(self._flat.nodes["kind"] != KIND_LEAF))

    @property
    def depth(self) -> int:
        """The number of tests on the longest path."""
        return self._flat.depth

    @functools.cached_property
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays."""
        return Nodes(self._totals)

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """The leaf that each row reaches, as an index into `nodes`.

        Where a missing value is shared among branches, this follows the heaviest. Where it has no
        branch, under `missing="separate"`, the row ends at the test.
        """
        return self._leaves(self._schema.encode(X), n_jobs)

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return f"<Tree: {self._size_text()}>"

    def _size_text(self) -> str:
        leaves = counted(self.n_leaves, "leaf", "leaves")
        return f"{leaves}, {counted(self.n_nodes, 'node')}, depth {self.depth:,}"

    def _text(self, max_depth: int | None) -> str:
        lines = tree_text(self._totals, self._schema, self._choose, self._tolerance, max_depth)
        return f"{lines}\n\n{self._size_text()}"

    def _leaves(self, matrix: Array, n_jobs: int | None) -> Array:
        ends = self._walk(matrix, np.empty((len(matrix), 1), np.int32), n_jobs)[:, 0]
        numbers, first_child = self._numbering
        leaves, nodes = numbers[ends], self._flat.nodes
        empty = np.flatnonzero(nodes["kind"][ends] == KIND_MULTIWAY)
        categories = matrix[empty, nodes["feature"][ends[empty]]]
        known = ~np.isnan(categories)
        leaves[empty[known]] = first_child[ends[empty[known]]] + categories[known].astype(np.intp)
        return np.asarray(leaves)

    def _with_nodes(self, flat: FlatTree) -> "Tree":
        return Tree._of(self._schema, flat, self._impurity, c45=self._c45, n_rows=self._n_rows)

    def _choose(self, scores: Array) -> Array:
        if not self._c45:
            return super()._choose(scores)
        return choose_classes(scores, np.array(self._schema.class_order, np.int32), C45_TOLERANCE)

    @property
    def _tolerance(self) -> float:
        return C45_TOLERANCE if self._c45 else 0.0

    @functools.cached_property
    def _numbering(self) -> tuple[Array, Array]:
        return number_nodes(self._flat)

    @functools.cached_property
    def _totals(self) -> Totals:
        return Totals(self._flat)

    @functools.cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble([Packed(self._flat, self._tolerance)])

    def _members(self) -> Sequence["Tree"]:
        return [self]

    def _compact_trees(self) -> list[Compact]:
        return [compact(self._flat)]

    def _settings(self) -> dict[str, Any]:
        return {"type": "tree", "c45": self._c45, "n_rows": self._n_rows}

    def _behaviour(self) -> object:
        return self._c45
