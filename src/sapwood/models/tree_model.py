"""What trees and forests share: taking rows through their packed trees."""

import abc
import functools
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from .._core.predict.paths import trace_paths
from .._core.predict.predictor import Ensemble
from .._core.table.sparse_rows import SparseRows
from .._core.tree.flat_tree import FlatTree
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array
from .base import Model
from .costs import read_costs, row_costs
from .dependence import by_predicting, by_walking
from .grids import as_frame, grid_points, read_axes
from .importances import importances
from .nodes import Ancestry, find_ancestry
from .shapley import ShapleyInput, baseline, shapley_values

_WALKS_PER_THREAD = 15_000  # in rows times trees: what repays waking a thread
_BRIEF_STEPS = 50_000_000  # these are over before Ctrl-C matters


def walk(
    ensemble: Ensemble,
    matrix: Array,
    out: Array,
    n_jobs: int | None,
    hard: bool = False,
    settles: bool = False,
    in_bag: Array | None = None,
) -> Array:
    """`Ensemble.fill` for all the rows of `out`, on the threads that they repay."""
    n_rows = len(out)
    repaid = n_rows * ensemble.n_trees // _WALKS_PER_THREAD
    is_brief = n_rows * ensemble.most_steps <= _BRIEF_STEPS
    if repaid <= 1 and is_brief:
        ensemble.fill(matrix, out, 0, n_rows, None, hard, settles, in_bag)
        return out
    team = Team(count_threads(n_jobs, repaid), brief=is_brief)
    # The same number of blocks for each thread, each at most a tile. Sparse rows reuse theirs.
    block_rows = n_rows if isinstance(matrix, SparseRows) else ensemble.tile_rows
    n_blocks = team.n_threads * -(-n_rows // (team.n_threads * block_rows))

    def fill(block: int, _thread: int) -> None:
        start, end = block * n_rows // n_blocks, (block + 1) * n_rows // n_blocks
        ensemble.fill(matrix, out, start, end, team.stop, hard, settles, in_bag)

    team.run(fill, n_blocks)
    return out


class Member(Protocol):
    """One of a model's trees."""

    @property
    def _flat(self) -> FlatTree: ...

    @property
    def _ensemble(self) -> Ensemble: ...


class TreeModel(Model):
    _impurity: str  # what growth reduced: a criterion's `measure`
    _ensemble: Ensemble
    _hard = False

    def expected_cost(self, X: Any, feature_costs: Any) -> Array:
        """What it costs to classify each row, paying once for each feature that is tested.

        `feature_costs` is a sequence, or a mapping by name in which an absent feature costs 1.
        Where a missing value is shared among branches, so is the cost below them.
        """
        costs = read_costs(feature_costs, self._schema)
        trees = ((tree._flat, tree._ensemble) for tree in self._members())
        return row_costs(trees, np.asarray(self._encode(X)), costs)

    def shap_values(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """What each feature adds to each row's prediction: exact, path-dependent Shapley values.

        The shape is (rows, features) in regression, and otherwise (rows, features, classes). Over
        the features, they add up to `predict` or `predict_proba` less `shap_baseline`; of a
        calibrated forest, to those of `uncalibrated()`.
        """
        return self._shap_values(self._encode(X), n_jobs)

    @property
    def shap_baseline(self) -> Any:
        """The prediction when no feature is known: a number, or one for each class."""
        return float(self._expected[0]) if self._schema._regression else self._expected.copy()

    @property
    def feature_importances(self) -> Array:
        """Each feature's share of the impurity that the tests remove."""
        return importances([self])

    def partial_dependence(
        self, X: Any, feature: Any, grid: Any = None, *, n_jobs: int | None = -1
    ) -> Any:
        """The mean prediction for the rows `X`, with a feature set to each value in turn.

        Parameters
        ----------
        feature : name or position, or a pair of them
        grid : sequence, or for a pair one for each, optional
            The values; None among them is missing. By default there are up to 100, or 20 each for a
            pair: the commonest categories, or even steps from the 5th to the 95th percentile.

        Returns
        -------
        DataFrame
            Indexed by the grid, with each class's probability or, in regression, one column.
        """
        if not len(matrix := self._encode(X)):
            raise ValueError("X has no rows to average over.")
        axes, width = read_axes(self._schema, matrix, feature, grid), len(self._schema.classes) or 1
        given = matrix, [axis.feature for axis in axes], grid_points(axes), width
        if self._sums_over_leaves(*given[:3]):
            means = by_walking(self._ensemble, *given, self._hard, n_jobs)
        else:
            means = by_predicting(lambda rows: self._probabilities(rows, n_jobs), *given)
        return as_frame(self._schema, axes, means)

    def _sums_over_leaves(self, matrix: Any, features: list[int], points: Array) -> bool:
        """Whether each row reaches one leaf of each tree, and its answer is their mean."""
        if not len(shared := self._shared_features):
            return True
        has_gaps = np.zeros(matrix.shape[1], bool)
        if isinstance(matrix, SparseRows):
            has_gaps[:] = np.isnan(matrix.values).any()
        else:
            has_gaps[shared] = np.isnan(matrix[:, shared]).any(0)
        has_gaps[features] = np.isnan(points).any(0)
        return not has_gaps[shared].any()

    @property
    @abc.abstractmethod
    def _shared_features(self) -> Array:
        """Those whose missing values some test shares among its branches."""

    def _shap_values(self, matrix: Array, n_jobs: int | None) -> Array:
        values = shapley_values(self._shapley_input, matrix, self._expected, n_jobs)
        return values[:, :, 0] if self._schema._regression else values

    @functools.cached_property
    def _expected(self) -> Array:
        return baseline(self._shapley_input)

    def _probabilities(self, matrix: Array, n_jobs: int | None) -> Array:
        out = np.empty((len(matrix), len(self._schema.classes) or 1))
        return walk(self._ensemble, matrix, out, n_jobs, self._hard)

    def _classify_batch(self, matrix: Array, n_jobs: int | None) -> Array:
        out = np.empty((len(matrix), len(self._schema.classes) or 1))
        return self._choose(walk(self._ensemble, matrix, out, n_jobs, self._hard, settles=True))

    def _stored_ends(self, matrix: Array, n_jobs: int | None) -> Array:
        """For each row and tree, the stored node where the row ends."""
        out = np.empty((len(matrix), self._ensemble.n_trees), np.int32)
        return walk(self._ensemble, matrix, out, n_jobs)

    def _paths(self, matrix: Array, n_jobs: int | None) -> tuple[Array, Array, Array]:
        """The nodes that rows pass, as a CSR matrix's `indices` and `indptr`, with the trees side
        by side; and where each tree's nodes begin."""
        ends = np.ascontiguousarray(self._ends(matrix, n_jobs), np.int32)
        return *trace_paths(ends, *self._ancestry), self._ancestry.firsts.copy()

    @functools.cached_property
    def _ancestry(self) -> Ancestry:
        return find_ancestry(tree._flat for tree in self._members())

    @property
    @abc.abstractmethod
    def _shapley_input(self) -> ShapleyInput: ...

    @abc.abstractmethod
    def _with_leaf_rows(self, n_rows: Array) -> Self:
        """Before format 4, a pickle held the training rows of each leaf beside the model."""

    @abc.abstractmethod
    def _ends(self, matrix: Array, n_jobs: int | None) -> Array:
        """For each row and tree, the leaf reached, as an index into that tree's `nodes`."""

    @abc.abstractmethod
    def _members(self) -> Sequence[Member]: ...
