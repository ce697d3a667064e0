"""A tree with only two-way tests, as ONNX and SHAP need it."""

import itertools
import math
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_MULTIWAY, MISSING_SHARED
from .._util import Array
from ..models.branches import EMPTY, Branch
from ..models.tree import Tree
from ._common import refuse_sharing

_NODE = np.dtype(
    [("feature", "i8"), ("cut", "f8"), ("left", "i8"), ("right", "i8"), ("missing_left", "?"),
     ("weight", "f8"), ("source", "i8")]
)  # fmt: skip

# The last category of a run, the node that the run leads to, and whether missing values go there.
_Run = tuple[float, int, bool]


class Binary:
    """The stored nodes keep their numbers, and those that the chains need come after.

    A row goes left if its coded value is `<= cut` or, where the node has `sets`, is in the set. A
    leaf has -1 for its children, and predicts as the tree's node `source`.
    """

    def __init__(self, tree: Tree, heaviest: bool, target: str) -> None:
        if tree._shares_missing and not heaviest:
            raise refuse_sharing(target)
        self._tree, stored = tree, tree._flat.nodes
        self._added: list[tuple[Any, ...]] = []
        self.sets: dict[int, tuple[int, ...]] = {}
        nodes, is_test = np.zeros(len(stored), _NODE), stored["kind"] != KIND_LEAF
        nodes["feature"], nodes["cut"] = np.where(is_test, stored["feature"], -1), stored["cut"]
        nodes["left"], nodes["right"] = (np.where(is_test, stored["child"] + k, -1) for k in (0, 1))
        nodes["weight"], nodes["source"] = tree._weights, np.arange(len(stored))
        nodes["missing_left"] = stored["missing"] == 0
        shared = np.flatnonzero(
            (stored["kind"] == KIND_CUT) & (stored["missing"] == MISSING_SHARED)
        )
        left = stored["child"][shared]
        nodes["missing_left"][shared] = tree._fractions[left] >= tree._fractions[left + 1]
        for index in np.flatnonzero(is_test & (stored["kind"] != KIND_CUT)).tolist():
            top = self._chain(index)
            nodes[index] = self._added.pop()
            if top in self.sets:
                self.sets[index] = self.sets.pop(top)
        self.nodes: Array = np.concatenate([nodes, np.array(self._added, _NODE)])

    def _chain(self, index: int) -> int:
        """Add the nodes for one nominal test. Its top comes last."""
        options = [b for b in self._tree._branches(index, heaviest=True) if b.clause.possible]
        if self._tree._flat.nodes["kind"][index] == KIND_MULTIWAY:
            runs = self._runs(index, options)
            if len(runs) > 1:
                return self._bisect(index, runs)
            options = [Branch(options[0].clause, runs[0][1])]
        rest = options[-1].child if len(options) > 1 else self._add(index, -1, -1)
        for clause, child in options[:-1][::-1] or options:
            chosen = clause.categories or ()
            if len(options) == 1:  # a test that every row passes
                rest = self._add(index, child, rest, math.inf, True)
            elif not chosen:
                rest = self._add(index, rest, child, math.inf, False)
            elif chosen[-1] == len(chosen) - 1:
                rest = self._add(index, child, rest, chosen[-1] + 0.5, clause.missing)
            elif chosen[0] == self._tree._flat.n_categories[clause.feature] - len(chosen):
                rest = self._add(index, rest, child, chosen[0] - 0.5, not clause.missing)
            else:
                rest = self._add(index, child, rest, 0, clause.missing)
                self.sets[rest] = tuple(chosen)
        return rest

    def _runs(self, index: int, options: list[Branch]) -> list[_Run]:
        runs = []
        for child, alike in itertools.groupby(options, lambda branch: branch.child):
            clauses = [branch.clause for branch in alike]
            known = [category for clause in clauses for category in clause.categories or ()]
            node = self._add(index, -1, -1) if child == EMPTY else child
            runs.append((max(known, default=math.inf), node, any(c.missing for c in clauses)))
        return runs

    def _bisect(self, index: int, runs: list[_Run]) -> int:
        if len(runs) == 1:
            return runs[0][1]
        low, high = runs[: len(runs) // 2], runs[len(runs) // 2 :]
        left, right = self._bisect(index, low), self._bisect(index, high)
        return self._add(index, left, right, low[-1][0] + 0.5, any(run[2] for run in low))

    def _add(self, index: int, left: int, right: int, cut: float = 0, missing: bool = False) -> int:
        """A part of a stored node's test or, without children, one of its empty branches."""
        weights = self._tree._weights
        feature = -1 if left < 0 else self._tree._flat.nodes["feature"][index]
        weight = sum(
            weights[k] if k < len(weights) else self._added[k - len(weights)][5]
            for k in (left, right)
            if k >= 0
        )
        self._added.append((feature, cut, left, right, missing, weight, index))
        return len(weights) + len(self._added) - 1


def leaf_outputs(tree: Tree, sources: Array, hard: bool) -> Array:
    outputs = tree._outputs(sources)
    if hard:
        return np.asarray(tree._choose(outputs)[:, None] == np.arange(outputs.shape[1]), float)
    return outputs
