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
from .dependence import by_predicting, by_training_weights, by_walking
from .each_tree import WALKS_PER_THREAD
from .grids import as_frame, code_values, grid_points, read_axes
from .importances import importances
from .nodes import Ancestry, find_ancestry
from .shapley import ShapleyInput, baseline, shapley_values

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
    repaid = n_rows * ensemble.n_trees // WALKS_PER_THREAD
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
        features, points = [axis.feature for axis in axes], grid_points(axes)
        predict = functools.partial(self._probabilities, n_jobs=n_jobs)
        plain_rows, plain_points = self._summed_over_leaves(matrix, features, points)
        if not plain_rows.any():
            plain_points[:] = False
        sums = np.zeros((len(points), width))
        if plain_points.any():
            rows, given = matrix, (features, points[plain_points], width)
            if not plain_rows.all():
                rows = matrix[plain_rows]
                sums[plain_points] = by_predicting(predict, matrix[~plain_rows], *given)
            sums[plain_points] += by_walking(self._ensemble, rows, *given, self._hard, n_jobs)
        if not plain_points.all():
            others = points[~plain_points]
            sums[~plain_points] = by_predicting(predict, matrix, features, others, width)
        return as_frame(self._schema, axes, sums / len(matrix))

    def _summed_over_leaves(
        self, matrix: Any, features: list[int], points: Array
    ) -> tuple[Array, Array]:
        """Masks of the rows and the points whose answer is the mean of one leaf from each tree."""
        shared = self._shared_features
        others = np.setdiff1d(shared, features)
        if isinstance(matrix, SparseRows):
            has_gap = np.full(len(matrix), len(others) > 0 and np.isnan(matrix.values).any())
        else:
            has_gap = np.isnan(matrix[:, others]).any(1)
        is_shared = np.isnan(points[:, np.isin(features, shared)]).any(1)
        return ~has_gap, np.asarray(~is_shared)

    def _dependence_by_weight(self, grid: Any, given_features: Any) -> Array:
        """Of a regression, at each row of `grid`, which has a column for each of the features."""
        schema, features = self._schema, np.ravel(given_features).tolist()
        columns = [code_values(schema, j, np.asarray(grid)[:, k]) for k, j in enumerate(features)]
        points, weights = np.stack(columns, 1), self._shapley_input.leaf_weights
        return by_training_weights(self._ensemble, weights, features, points, len(schema.kinds))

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
