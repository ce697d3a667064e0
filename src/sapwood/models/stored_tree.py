"""What a tree's stored nodes weigh and predict: all that its wording and its exports read.

The stored nodes are those of the `FlatTree`. Unlike `Tree.nodes`, they leave out empty branches.
"""

import functools

import numpy as np

from .._core.predict.predictor import choose_classes
from .._core.tree.flat_tree import C45_TOLERANCE, KIND_LEAF, MISSING_SHARED, FlatTree
from .._core.tree.node_stats import NodeStats
from .._util import Array, new_result
from .branches import EMPTY, Branch, branches, folded_branches
from .conditions import Wording
from .nodes import count_branches, find_parents, number_nodes
from .shapley import ShapleyInput
from .shrinkage import shrink
from .tree_model import TreeModel

# With more empty branches than this, and than stored nodes, each test's are shown as one.
_MOST_EMPTY_BRANCHES = 10_000


class StoredTree(TreeModel):
    """Arrays and indices here are of the stored nodes."""

    _flat: FlatTree
    _c45: bool  # J48's tolerance applies to class ties, empty leaves and printed thresholds
    _shrinkage = 0.0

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

    def _choose(self, scores: Array) -> Array:
        if not self._c45:
            return super()._choose(scores)
        return choose_classes(scores, np.array(self._schema.class_order, np.int32), C45_TOLERANCE)

    @functools.cached_property
    def _tested(self) -> frozenset[int]:
        nodes = self._flat.nodes
        return frozenset(np.unique(nodes["feature"][nodes["kind"] != KIND_LEAF]).tolist())

    @property
    def _tolerance(self) -> float:
        return C45_TOLERANCE if self._c45 else 0.0

    @functools.cached_property
    def _stats(self) -> NodeStats:
        return NodeStats(self._flat)

    @functools.cached_property
    def _shapley_input(self) -> ShapleyInput:
        weights = self._weights[self._flat.nodes["kind"] == KIND_LEAF]
        return ShapleyInput(self._schema, self._ensemble, [weights], self._tolerance, False)

    def _outputs(self, nodes: Array) -> Array:
        """The probabilities or values that these nodes predict, to the same bits as prediction."""
        if self._shrunk_outputs is None:
            return self._unshrunk_outputs(nodes)
        outputs = self._shrunk_outputs[self._sources[nodes]]
        return outputs if self._schema._regression else outputs / outputs.cumsum(1)[:, -1:]

    @functools.cached_property
    def _shrunk_outputs(self) -> Array | None:
        if not self._shrinkage:
            return None
        n_nodes, width = self._flat.n_nodes, len(self._schema.classes) or 1
        outputs = new_result((n_nodes, width), "The shrunk tree's probabilities")
        outputs[:] = self._unshrunk_outputs(np.arange(n_nodes))
        shrunk = shrink(outputs, self._weights, self._parents, self._shrinkage)
        return shrunk if self._schema._regression else np.maximum(shrunk, 0, out=shrunk)

    def _unshrunk_outputs(self, nodes: Array) -> Array:
        sources = self._sources[nodes]
        if (values := self._flat.values) is not None:
            own = values[sources, None]
            return own if self._schema._regression else np.hstack([1 - own, own])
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

    @property
    def _folds_empty_branches(self) -> bool:
        n_stored = self._flat.n_nodes
        return self.n_nodes - n_stored > max(_MOST_EMPTY_BRANCHES, n_stored)

    def _shown_branches(self, index: int, *, exact: bool) -> dict[int, Branch]:
        """A test's branches as people are shown them, by their number. See `branches`."""
        if self._folds_empty_branches:
            return folded_branches(self._flat, index, exact=exact)
        return dict(enumerate(branches(self._flat, index, exact=exact)))

    @functools.cached_property
    def _numbering(self) -> tuple[Array, Array]:
        return number_nodes(self._flat)

    def _child_id(self, index: int, branch: int) -> int:
        """The number, in `nodes`, of the node at the end of one of a test's `branches`."""
        return int(self._numbering[1][index]) + branch

    @functools.cached_property
    def _shared_features(self) -> Array:
        tests = self._flat.nodes[self._flat.nodes["kind"] != KIND_LEAF]
        return np.unique(tests["feature"][tests["missing"] == MISSING_SHARED])

    @property
    def _shares_missing(self) -> bool:
        return len(self._shared_features) > 0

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
