"""A single decision tree."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.predictor import Ensemble
from .._core.tree.flat_tree import KIND_MULTIWAY, FlatTree
from .._util import Array, check_flag, counted
from ..data.schema import Schema
from .compact import Compact, compact, expand
from .from_counts import tree_from_counts
from .from_sklearn import read_sklearn
from .nodes import Nodes
from .rules import TreeRules
from .storage.archive import Contents
from .storage.tree_arrays import by_field
from .stored_tree import StoredTree
from .wording.leaf_rules import tree_rules
from .wording.picture import top_as_svg
from .wording.reasons import contributions, routes, walk_of
from .wording.text import tree_text


class Tree(StoredTree):
    """An immutable decision tree. It comes from an estimator's `model_`, a pruner or `load`.

    Examples
    --------
    >>> from sapwood import C45Classifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> tree = C45Classifier().fit(X, y).model_
    >>> tree.n_leaves, tree.predict([["rain"]]).tolist()
    (2, ['no'])
    """

    _n_rows: int  # that it was grown on; 0 if unknown
    _growth: dict[str, Any] | None  # how it was grown, if that is known; see docs/format.md
    _in_forest: tuple[Compact, Packed] | None = None  # of a forest's tree: what the forest holds

    def __init__(self) -> None:
        raise TypeError(
            "A Tree comes from an estimator's model_, load, from_counts or from_sklearn."
        )

    @classmethod
    def _of(
        cls,
        schema: Schema,
        flat: FlatTree,
        impurity: str,
        *,
        c45: bool = False,
        n_rows: int = 0,
        growth: dict[str, Any] | None = None,
        shrinkage: float = 0.0,
    ) -> Self:
        self = cls.__new__(cls)
        self._schema, self._flat, self._c45, self._n_rows = schema, flat, c45, n_rows
        self._impurity, self._growth, self._shrinkage = impurity, growth, shrinkage
        return self

    @classmethod
    def _of_forest(cls, schema: Schema, stored: Compact, packed: Packed, impurity: str) -> Self:
        """It takes no memory of its own until its nodes are read."""
        self = cls.__new__(cls)
        self._schema, self._in_forest, self._c45, self._n_rows = schema, (stored, packed), False, 0
        self._impurity, self._growth = impurity, None
        return self

    @functools.cached_property
    def _flat(self) -> FlatTree:  # type: ignore[override]
        assert self._in_forest is not None  # any other tree is given its nodes
        return expand(self._in_forest[0], self._schema)

    @functools.cached_property
    def _ensemble(self) -> Ensemble:  # type: ignore[override]
        if self._in_forest is None:
            return Ensemble([Packed(self._flat, self._tolerance, None, self._shrunk_outputs)])
        return Ensemble([self._in_forest[1]])

    def _scratch_copy(self) -> Self:
        """The same tree, for work whose tables are not to stay with this one."""
        other = type(self).__new__(type(self))
        vars(other).update(vars(self))
        return other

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
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays."""
        return Nodes(self._stats, self._shrunk_outputs)

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """The leaf that each row reaches, as an index into `nodes`.

        Where a missing value is shared among branches, this follows the heaviest. Where it has no
        branch, under `missing="separate"`, the row ends at the test.
        """
        return self._leaves(self._encode(X), n_jobs)

    def rules(self, *, missing: bool = True) -> TreeRules:
        """An if-then rule for each leaf, with its conditions merged by feature.

        A row satisfies exactly one, which predicts as the tree does; but none if it lacks a value
        that the tree shares among branches. `missing=False` leaves missing values unmentioned.
        """
        return tree_rules(self, check_flag("missing", missing))

    def _repr_svg_(self) -> str | None:
        return top_as_svg(self._scratch_copy())

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return f"<Tree: {self._scratch_copy()._size_text()}>"

    def _size_text(self) -> str:
        leaves = counted(self.n_leaves, "leaf", "leaves")
        return f"{leaves}, {counted(self.n_nodes, 'node')}, depth {self.depth:,}"

    def _text(self, max_depth: int | None, node_ids: bool = False) -> str:
        tree = self._scratch_copy()
        shrunk = f", shrinkage {self._shrinkage:,g}" if self._shrinkage else ""
        return f"{tree_text(tree, max_depth, node_ids)}\n\n{tree._size_text()}{shrunk}"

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

    def _with_nodes(self, flat: FlatTree) -> Self:
        facts: dict[str, Any] = {"c45": self._c45, "n_rows": self._n_rows, "growth": self._growth}
        return self._of(self._schema, flat, self._impurity, shrinkage=self._shrinkage, **facts)

    def _shrunk(self, shrinkage: float) -> Self:
        other = self._with_nodes(self._flat)
        other._shrinkage = shrinkage
        return other

    def _with_growth(self, growth: dict[str, Any] | None) -> Self:
        other = self._with_nodes(self._flat)
        other._growth = growth
        return other

    def _with_leaf_rows(self, n_rows: Array) -> Self:
        flat = expand(compact(self._flat)._replace(leaf_rows=n_rows), self._schema)
        return self._with_nodes(flat)

    def _members(self) -> Sequence["Tree"]:
        return [self]

    def _reasons(self, matrix: Array) -> dict[str, Any]:
        shares = contributions(self._schema, [walk_of(self, matrix)], False)
        return shares | {"votes": {}} | routes(self, matrix)

    def _contents(self) -> Contents:
        settings: dict[str, Any] = {"type": "tree", "c45": self._c45, "n_rows": self._n_rows}
        arrays = by_field([compact(self._flat)])
        settings["impurity"] = self._impurity
        if self._shrinkage:
            settings["shrinkage"] = self._shrinkage
        if self._growth is not None:
            settings["growth"] = self._growth
        return Contents(settings, self._schema, arrays)
