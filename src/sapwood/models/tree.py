"""A single decision tree."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.predictor import Ensemble, choose_classes
from .._core.tree.flat_tree import C45_TOLERANCE, KIND_LEAF, KIND_MULTIWAY, MISSING_SHARED, FlatTree
from .._core.tree.node_stats import NodeStats
from .._util import Array, check_flag, counted
from ..data.schema import Schema
from .branches import EMPTY, Branch, branches
from .compact import by_field, compact, expand
from .conditions import Wording
from .counts import tree_from_counts
from .explanation import contributions, routes
from .foreign import read_sklearn
from .nodes import Nodes, count_branches, find_parents, number_nodes
from .rules import TreeRules, tree_rules
from .storage.archive import Contents
from .walker import Walker
from .wording.text import tree_text


class Tree(Walker):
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
        """A fitted decision tree or extra-tree classifier or regressor of scikit-learn.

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
        return Nodes(self._stats)

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """The leaf that each row reaches, as an index into `nodes`.

        Where a missing value is shared among branches, this follows the heaviest. Where it has no
        branch, under `missing="separate"`, the row ends at the test.
        """
        return self._leaves(self._schema._coder.encode(X), n_jobs)

    def rules(self, *, missing: bool = True) -> TreeRules:
        """An if-then rule for each leaf, with its conditions merged by feature.

        A row satisfies exactly one, which predicts as the tree does; but none if it lacks a value
        that the tree shares among branches. `missing=False` leaves missing values unmentioned.
        """
        return tree_rules(self, check_flag("missing", missing))

    def _repr_svg_(self) -> str | None:
        from .wording.picture import small_svg

        return small_svg(self)

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return f"<Tree: {self._size_text()}>"

    def _size_text(self) -> str:
        leaves = counted(self.n_leaves, "leaf", "leaves")
        return f"{leaves}, {counted(self.n_nodes, 'node')}, depth {self.depth:,}"

    def _text(self, max_depth: int | None) -> str:
        return f"{tree_text(self, max_depth)}\n\n{self._size_text()}"

    def _leaves(self, matrix: Array, n_jobs: int | None) -> Array:
        return self._public_numbers(self._stored_ends(matrix, n_jobs)[:, 0], matrix)

    def _ends(self, matrix: Array, n_jobs: int | None) -> Array:
        return self._leaves(matrix, n_jobs)[:, None]

    def _public_numbers(self, ends: Array, matrix: Array) -> Array:
        """The stored nodes where rows end, as indices into `nodes`, which has empty branches."""
        numbers, first_child = self._numbering
        leaves, nodes = numbers[ends], self._flat.nodes
        empty = np.flatnonzero(nodes["kind"][ends] == KIND_MULTIWAY)
        if not len(empty):
            return np.asarray(leaves)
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
    def _stats(self) -> NodeStats:
        return NodeStats(self._flat)

    @functools.cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble([Packed(self._flat, self._tolerance)])

    def _members(self) -> Sequence["Tree"]:
        return [self]

    def _reasons(self, matrix: Array) -> dict[str, Any]:
        return contributions([self], matrix, False) | {"paths": routes(self, matrix), "votes": {}}

    def _contents(self) -> Contents:
        settings = {"type": "tree", "c45": self._c45, "n_rows": self._n_rows}
        arrays = by_field([compact(self._flat)])
        return Contents(settings | {"impurity": self._impurity}, self._schema, arrays)

    # From here on, arrays and indices are of the stored nodes.

    def _outputs(self, nodes: Array) -> Array:
        """The probabilities or values that these nodes predict, to the same bits as prediction."""
        sources = self._sources[nodes]
        counts = self._stats.counts(sources)
        if self._schema._regression:
            return counts[:, 1:2]
        return np.asarray(counts / counts.cumsum(1)[:, -1:])

    def _branches(self, index: int, heaviest: bool) -> list[Branch]:
        """A test's exact branches. With `heaviest`, that one takes a shared missing value."""
        options = branches(self._flat, index, exact=True)
        if heaviest and self._flat.nodes["missing"][index] == MISSING_SHARED:
            best = int(np.argmax([k != EMPTY and self._fractions[k] for _, k in options]))
            options[best] = Branch(options[best].clause._replace(missing=True), options[best].child)
        return options

    @functools.cached_property
    def _shares_missing(self) -> bool:
        nodes = self._flat.nodes
        return bool((nodes["missing"][nodes["kind"] != KIND_LEAF] == MISSING_SHARED).any())

    @functools.cached_property
    def _wording(self) -> Wording:
        return Wording(self._schema, self._tolerance)

    @functools.cached_property
    def _weights(self) -> Array:
        return self._stats.weight()

    @functools.cached_property
    def _parents(self) -> Array:
        """The root is its own."""
        return np.concatenate([[0], find_parents(self._flat)])

    @functools.cached_property
    def _sources(self) -> Array:
        """Whose counts each node predicts from: its own, unless it is empty."""
        own = np.arange(len(self._parents))
        sources = np.where(self._weights > self._tolerance, own, self._parents)
        while (sources != sources[sources]).any():
            sources = sources[sources]
        return sources

    @functools.cached_property
    def _fractions(self) -> Array:
        """The part of a shared missing value that each node gets from its parent."""
        weights, heavy = self._weights, self._weights > self._tolerance
        fractions = np.divide(weights, weights[self._parents], np.zeros(len(heavy)), where=heavy)
        nodes = self._flat.nodes
        stranded = np.bincount(self._parents[1:], heavy[1:], len(heavy)) == 0
        fractions[nodes["child"][stranded & (nodes["kind"] != KIND_LEAF)]] = 1
        return np.asarray(fractions)
