"""A regression forest's training targets, leaf by leaf, and the quantiles that they give."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.predict.packed_tree import Packed
from .._core.predict.paths import spread_rows
from .._core.predict.predictor import Ensemble
from .._core.predict.quantiles import KeptTargets, group_targets, thin_entries
from .._core.tree.flat_tree import KIND_LEAF, MISSING_SHARED
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, new_result
from ..data.dataset import Dataset
from .compact import Compact, narrow

# A task holds this many rows times trees or features. It has whole bytes of `in_bag`.
_TASK_CELLS, _BYTE_ROWS = 1 << 20, 8
# A tree whose leaves hold more rows and parts of rows than this is thinned.
_MOST_EXACT_ENTRIES = 20_000
# Then a leaf keeps this many targets, and this many more for each row's worth that reaches it.
_SPARE_TARGETS, _TARGETS_PER_ROW = 8, 2
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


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
    return any(map(len, (tree.kept_sizes, tree.kept_targets, tree.kept_weights)))


def without_targets(tree: Compact) -> Compact:
    empty = Compact._field_defaults
    return tree._replace(**{name: empty[name] for name in empty if name.startswith("kept_")})


def index_targets(ensemble: Ensemble, trees: Sequence[Compact]) -> KeptTargets:
    """Raises ValueError unless each tree has sound targets."""
    return KeptTargets(ensemble, [(t.kept_sizes, t.kept_targets, t.kept_weights) for t in trees])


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
