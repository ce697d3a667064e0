"""The nested prunings of one tree by cost-complexity."""

import functools
from collections.abc import Sequence

import numpy as np

from .._core.prune import cost_complexity, count_based
from .._core.tree.flat_tree import KIND_LEAF, FlatTree
from .._core.tree.node_stats import NodeStats
from .._util import Array
from ..models.nodes import count_branches, find_parents


class Links:
    """`measure` is as for `NodeStats.costs`. Costs and alphas are per unit of weight.

    `later` are the stats of the same tree's other outputs. A node's cost is the mean of them all.
    """

    def __init__(self, totals: NodeStats, measure: str, later: Sequence[NodeStats] = ()) -> None:
        self.totals, weight = totals, totals.weight()[0]
        costs = sum((own.costs(measure) for own in later), totals.costs(measure)) / (len(later) + 1)
        self.costs = costs / weight
        # Ties are judged against this: in regression, the targets' variance.
        self.unit = 1.0 if totals.tree.n_classes else float(self.costs[0]) or 1.0
        self.node_alphas = (
            cost_complexity.weakest_links(totals, costs / self.unit) / weight * self.unit
        )
        self.is_test = totals.tree.nodes["kind"] != KIND_LEAF

    @functools.cached_property
    def alphas(self) -> Array:
        """Where each pruning starts, rising from 0."""
        found = np.concatenate([[0], self.node_alphas[self._tests]])
        alphas = found[np.append(found[1:] > self._reach(found[:-1]), True)]
        alphas[0] = 0
        return np.asarray(alphas)

    def decisions(self, alpha: float) -> Array:
        return np.asarray(self.is_test & (self.node_alphas <= self._reach(alpha))).view(np.uint8)

    def cut(self, alpha: float) -> FlatTree:
        return count_based.cut_back(self.totals, self.decisions(alpha))

    def sums(self, alphas: Array, as_leaf: Array, as_test: Array | float = 0) -> Array:
        """For the pruning at each alpha, a sum over its leaves and its remaining tests."""
        parents = find_parents(self.totals.tree)
        changes = np.bincount(parents, as_leaf[1:], len(as_leaf)) + as_test - as_leaf
        n_gone = np.searchsorted(self.node_alphas[self._tests], self._reach(alphas), side="right")
        sums = np.cumsum(np.concatenate([as_leaf[:1], changes[self._tests][::-1]]))
        return np.asarray(np.maximum(sums[len(self._tests) - n_gone], 0))

    def count_leaves(self) -> Array:
        """Of each pruning, empty branches included."""
        tree = self.totals.tree
        empty_branches = count_branches(tree) - tree.nodes["n_children"]
        return self.sums(self.alphas, np.ones(tree.n_nodes), empty_branches).astype(int)

    @functools.cached_property
    def _tests(self) -> Array:
        """In the order that they go."""
        tests = np.flatnonzero(self.is_test)
        return tests[np.argsort(self.node_alphas[tests], kind="stable")]

    def _reach(self, alpha: Array | float) -> Array | float:
        """The largest alpha that is tied with this one."""
        return alpha * (1 + 1e-9) + 1e-15 * self.unit


def typical_alphas(alphas: Array) -> Array:
    """What stands for each pruning in another fold's tree: the geometric mean with the next."""
    return np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)


def cut_outputs(trees: list[FlatTree], measure: str, alpha: float) -> list[FlatTree]:
    """`ccp_alpha`'s pruning of a tree, which is given once for each of its outputs."""
    if not alpha:
        return trees
    stats = list(map(NodeStats, trees))
    decisions = Links(stats[0], measure, stats[1:]).decisions(alpha)
    return [count_based.cut_back(own, decisions) for own in stats]
