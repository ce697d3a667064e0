"""A regression forest's training targets, leaf by leaf, and the quantiles that they give."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.paths import spread_rows
from .._core.predict.predictor import Ensemble
from .._core.predict.quantiles import KeptTargets, group_targets, thin_entries
from .._core.tree.flat_tree import KIND_LEAF, MISSING_SHARED
from .._core.tree.node_rows import find_pools
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, new_result
from ..data.dataset import Dataset
from .compact import Compact, count_children, narrow

# A task holds this many rows times trees or features. It has whole bytes of `in_bag`.
_TASK_CELLS, _BYTE_ROWS = 1 << 20, 8
# A tree whose leaves hold more rows and parts of rows than this is thinned.
_MOST_EXACT_ENTRIES = 20_000
# Then a leaf keeps this many targets, and this many more for each row's worth that reaches it.
_SPARE_TARGETS, _TARGETS_PER_ROW = 8, 2
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_LARGEST_POOL = 2**31 - 1

# By node, its pool and its number of distinct targets; and then those targets and their weights.
Pooled = tuple[Array, Array, Array, Array]


class _Entries(NamedTuple):
    """Rows, or parts of rows, and the nodes where they end."""

    nodes: Array
    targets: Array
    weights: Array
    shares: Array


class TargetKeeper:
    """Takes a forest's training rows down each new tree."""

    def __init__(self, dataset: Dataset) -> None:
        self._order = np.argsort(dataset._labels, kind="stable")
        self._matrix, self._targets, _, _ = dataset._take(self._order)
        if not dataset._is_sparse:
            self._matrix = np.ascontiguousarray(self._matrix)
        self._has_missing = bool(dataset._columns.n_missing.any())
        self._n_distinct = 1 + np.count_nonzero(np.diff(self._targets))

    def add_to(self, tree: Compact, packed: Packed, weights: Array) -> Compact:
        """The tree with its leaves' targets. `weights` are what the rows weighed in its growth."""
        weights = weights[self._order]
        drawn, is_leaf = np.flatnonzero(weights > 0), tree.kind == KIND_LEAF
        is_dense = isinstance(self._matrix, np.ndarray)
        matrix = self._matrix.take(drawn, 0) if is_dense else self._matrix[drawn]

        def spread() -> Iterator[_Entries]:
            for rows, nodes, shares in spread_rows(Ensemble([packed]), matrix):
                # Under `min_row_share`, a part may reach a branch that training left empty.
                places, shares = drawn[rows], shares * is_leaf[nodes]
                yield _Entries(nodes, self._targets[places], weights[places] * shares, shares)

        batches = spread()
        if self._has_missing and (tree.missing == MISSING_SHARED).any():
            batches = _thinned(spread(), *self._plan_thinning(batches, len(is_leaf)))
        entries = _Entries(*map(np.concatenate, zip(*batches, strict=True)))
        sizes, targets, sums = group_targets(
            entries.nodes, entries.targets, entries.weights, len(is_leaf)
        )
        return tree._replace(
            kept_sizes=narrow(sizes[is_leaf]),
            kept_targets=narrow(targets + 0.0),
            kept_weights=narrow(sums),
        )

    def _plan_thinning(self, batches: Iterable[_Entries], n_nodes: int) -> tuple[Array, Array]:
        """The `steps` and the first `reached` of `thin_entries`.

        Slivers of a shared row reach a great many leaves, so to keep them all would take memory as
        the square of the rows. A leaf of whole rows is never thinned.
        """
        n_entries, n_rows, weights = np.zeros((3, n_nodes))
        for batch in batches:
            n_entries += np.bincount(batch.nodes, minlength=n_nodes)
            n_rows += np.bincount(batch.nodes, batch.shares, n_nodes)
            weights += np.bincount(batch.nodes, batch.weights, n_nodes)
        room = _SPARE_TARGETS + np.floor(_TARGETS_PER_ROW * n_rows)
        is_crowded = np.minimum(n_entries, self._n_distinct) > room
        is_crowded &= n_entries.sum() > _MOST_EXACT_ENTRIES
        # Each leaf starts at another part of a step, so that the trees' errors cancel.
        offsets = (np.arange(n_nodes) + n_entries) * _GOLDEN_RATIO % 1
        return np.where(is_crowded, weights / room, 0), offsets


def _thinned(batches: Iterable[_Entries], steps: Array, reached: Array) -> Iterator[_Entries]:
    for batch in batches:
        thin_entries(batch.nodes, batch.weights, steps, reached)
        kept = np.flatnonzero(batch.weights)
        yield _Entries(*(column[kept] for column in batch))


def has_targets(tree: Compact) -> bool:
    return any(map(len, (tree.kept_sizes, tree.kept_targets, tree.kept_weights, tree.kept_pool)))


def without_targets(tree: Compact) -> Compact:
    empty = Compact._field_defaults
    return tree._replace(**{name: empty[name] for name in empty if name.startswith("kept_")})


def pool_of(tree: Compact) -> int:
    return int(tree.kept_pool.max(initial=1))


def with_pool(tree: Compact, size: int) -> Compact:
    return tree._replace(kept_pool=narrow(np.array([min(size, _LARGEST_POOL)] if size > 1 else [])))


class LeafTargets:
    """A valid tree's kept targets, ready to be pooled at any size."""

    def __init__(self, tree: Compact) -> None:
        self._tree, self._n_children = tree, count_children(tree)
        self._leaves = np.flatnonzero(self._n_children == 0).astype(np.int32)
        sizes, targets, weights = tree.kept_sizes, tree.kept_targets, tree.kept_weights
        is_sound = len(sizes) == len(self._leaves) and sizes.min() > 0 and len(tree.kept_pool) < 2
        if not (is_sound and sizes.sum() == len(targets) == len(weights) and weights.min() > 0):
            raise ValueError("the kept targets do not fit the leaves, or are out of range or order")
        # Trees from formats 1 to 3 do not say how many rows their leaves have.
        self._leaf_rows = tree.leaf_rows if len(tree.leaf_rows) else sizes
        self.n_rows = int(self._leaf_rows.sum())

    def pooled(self, size: int) -> Pooled:
        """The leaves under each node of fewer than `size` rows are taken together."""
        tree, n_nodes = self._tree, len(self._n_children)
        if size <= 2:  # a test has at least two rows
            sizes = np.zeros(n_nodes, np.int64)
            sizes[self._leaves] = tree.kept_sizes
            return np.arange(n_nodes, dtype=np.int32), sizes, tree.kept_targets, tree.kept_weights
        pools = find_pools(self._n_children, self._leaf_rows, size)
        leaves, targets, weights = self._rising
        return pools, *group_targets(pools[leaves], targets, weights, n_nodes)

    @functools.cached_property
    def _rising(self) -> tuple[Array, Array, Array]:
        tree = self._tree
        order = np.argsort(tree.kept_targets, kind="stable")
        leaves = np.repeat(self._leaves, tree.kept_sizes)[order]
        return (
            leaves,
            tree.kept_targets[order].astype(float),
            tree.kept_weights[order].astype(float),
        )


def index_pools(packed: Sequence[Packed], pooled: Iterable[Pooled]) -> KeptTargets:
    return KeptTargets(Ensemble(packed), pooled)


def index_targets(packed: Sequence[Packed], trees: Sequence[Compact]) -> KeptTargets:
    """Each tree by its own pool. Raises ValueError unless each has sound targets."""
    pooled = (LeafTargets(tree).pooled(pool_of(tree)) for tree in trees)
    return index_pools(packed, pooled)


def read_levels(quantiles: Any) -> Array:
    levels = np.asarray(quantiles)
    is_numeric = levels.dtype.kind in "iuf" and levels.ndim <= 1 and levels.size
    if not (is_numeric and ((levels >= 0) & (levels <= 1)).all()):
        raise ValueError(
            f"quantiles must be numbers from 0 to 1, such as [0.05, 0.5, 0.95], not {quantiles!r}."
        )
    return np.atleast_1d(levels).astype(float)


def find_quantiles(
    kept: KeptTargets,
    n_trees: int,
    matrix: Any,
    levels: Array,
    n_jobs: int | None,
    in_bag: Array | None = None,
) -> Array:
    """By row and level. With `in_bag`, as for prediction; NaN for a row that every tree drew."""
    n_rows, order = len(matrix), np.argsort(levels)
    out, team = new_result((n_rows, len(levels)), "The quantiles"), Team(count_threads(n_jobs))
    step = min(_TASK_CELLS // max(n_trees, matrix.shape[1], len(levels)), n_rows // team.n_threads)
    step = _BYTE_ROWS * (step // _BYTE_ROWS + 1)

    def fill(task: int, _thread: int) -> None:
        start, end, drawn = task * step, min((task + 1) * step, n_rows), None
        if in_bag is not None:
            bits = in_bag[:, start // _BYTE_ROWS : (start + step) // _BYTE_ROWS]
            drawn = np.unpackbits(bits, 1, end - start, "little")
        found = np.full((end - start, len(levels)), np.nan)
        kept.fill(matrix[start:end], levels[order], found, drawn, team.stop)
        # The sums behind two close levels round differently, which must not let them cross.
        out[start:end, order] = np.maximum.accumulate(found, 1)

    team.run(fill, math.ceil(n_rows / step))
    return out
