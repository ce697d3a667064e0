"""Grows a forest's trees: all on one coded table, or each on the rows that it draws alone.

Both give the same trees.
"""

import contextlib
import dataclasses
from collections.abc import Callable

import numpy as np

from .._core.grow.sampler import Sampler
from .._core.predict.packed_tree import Packed
from .._core.tree.flat_tree import FlatTree
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import InnerTeam, Stopped, Team
from .._util import Array
from ..data.borrowed import BorrowedDataset
from ..data.dataset import Dataset
from ..models.compact import compact, compact_later
from ..models.quantiles import TargetKeeper
from ..prune._links import cut_outputs
from .bootstrap import Sampling, tree_weights
from .grower import core_params, make_scheduler, row_count
from .grown_trees import Batch, GrownTrees
from .settings import Bagging, GrowthSettings
from .tiny_targets import growth_factor, reduced

# A sample is small with this many rows in the table for each draw. Coding each one anew pays until
# they add up to twice the table. A huge table is spared for the sake of its memory.
_ROWS_PER_DRAW, _MOST_TABLES_DRAWN, _HUGE_CELLS = 8, 2, 1 << 26


def balances_samples(settings: GrowthSettings) -> bool:
    return isinstance(settings.class_weight, str) and settings.class_weight == "balanced_subsample"


def has_small_samples(dataset: Dataset, n_draws: int) -> bool:
    """Whether the table is large and not coded yet, and a tree draws few of its rows."""
    is_uncoded = isinstance(dataset, BorrowedDataset) and dataset.table is not None
    return is_uncoded and 0 < n_draws * _ROWS_PER_DRAW <= len(dataset._labels)


def codes_samples(dataset: Dataset, n_draws: int, n_trees: int) -> bool:
    """Whether each tree codes its own rows. Only sizes decide, and never the free memory."""
    n_rows = len(dataset._labels)
    is_huge = n_rows * len(dataset.schema.kinds) >= _HUGE_CELLS
    is_cheap = n_draws * n_trees <= _MOST_TABLES_DRAWN * n_rows
    return has_small_samples(dataset, n_draws) and (is_huge or is_cheap)


def grow_trees(
    dataset: Dataset, settings: GrowthSettings, bagging: Bagging, batch: Batch, grown: GrownTrees
) -> None:
    if dataset._groups is not None:
        _grow_on_groups(dataset, settings, bagging, batch, grown)
        return
    if not codes_samples(dataset, batch.n_draws, bagging.n_estimators):
        _grow_on_table(dataset, settings, bagging, batch, grown)
        return
    core_params(dataset, settings)  # which judges the table, as no sample can
    sampler = Sampler(dataset._weights, batch.seed, batch.n_draws, Team(1).stop)

    def sample(number: int, team: InnerTeam) -> Dataset:
        return dataset._sample(*count_draws(sampler.drawn_rows(number)), team)

    grow_on_samples(sample, for_samples(settings, len(dataset._labels)), bagging, batch, grown)


def _grow_on_groups(
    dataset: Dataset, settings: GrowthSettings, bagging: Bagging, batch: Batch, grown: GrownTrees
) -> None:
    """The samples differ in size, so each tree has a table of its own."""
    core_params(dataset, settings)
    sampler = Sampling.of(dataset, 0).sampler(batch.seed, batch.n_draws)

    def sample(number: int, team: InnerTeam) -> Dataset:
        weights = tree_weights(dataset, sampler.count_draws(number))
        return dataset._sample(rows := np.flatnonzero(weights), weights[rows], team)

    grow_on_samples(sample, for_samples(settings, len(dataset._labels)), bagging, batch, grown)


def count_draws(drawn: Array) -> tuple[Array, Array]:
    """The distinct rows, ascending, and as their weights how often each was drawn."""
    rows, counts = np.unique(drawn, return_counts=True)
    return rows, counts.astype(float)


def for_samples(settings: GrowthSettings, n_rows: int) -> GrowthSettings:
    """A sample has only its own distinct rows, so fractions of the table's become counts."""
    return dataclasses.replace(
        settings,
        min_samples_split=row_count(settings.min_samples_split, 2, n_rows),
        min_samples_leaf=row_count(settings.min_samples_leaf, 1, n_rows),
    )


def grow_on_samples(
    sample: Callable[[int, InnerTeam], Dataset],
    settings: GrowthSettings,
    bagging: Bagging,
    batch: Batch,
    grown: GrownTrees,
) -> None:
    """`sample` gives the rows that a tree drew, weighted by how often. Each tree has one thread."""
    team = Team(count_threads(settings.n_jobs, len(batch.numbers)))

    def grow(index: int, _thread: int) -> None:
        own, inner = Batch(batch.numbers[index : index + 1], batch.seed, 0), InnerTeam(team)
        if not grown.is_late(own.numbers.start):
            with contextlib.suppress(Stopped):
                rows = sample(own.numbers.start, inner)
                _grow_on_table(rows, settings, bagging, own, grown, inner)

    team.run(grow, len(batch.numbers))


def _grow_on_table(
    dataset: Dataset,
    settings: GrowthSettings,
    bagging: Bagging,
    batch: Batch,
    grown: GrownTrees,
    sample_team: InnerTeam | None = None,
) -> None:
    """With a `sample_team`, the dataset is one tree's sample."""
    numbers, factor = batch.numbers, growth_factor(dataset, settings)
    scheduler = make_scheduler(
        dataset._targets_times(factor),
        settings,
        n_trees=len(numbers),
        n_draws=batch.n_draws,
        seed=batch.seed,
        sample_team=sample_team,
        balances=balances_samples(settings) and bagging.bootstrap,
    )
    scheduler.in_bag = batch.in_bag
    keeper = TargetKeeper(dataset) if bagging.keep_targets else None

    def deliver(number: int, outputs: list[FlatTree]) -> None:
        outputs = [reduced(tree, factor) for tree in outputs]
        first, *later = cut_outputs(outputs, settings.impurity, float(settings.ccp_alpha))
        stored, packed = compact(first), Packed(first, 0)
        others = [(compact_later(tree, stored), Packed(tree, 0, packed)) for tree in later]
        if keeper is not None:
            drawn = scheduler.sampler.count_draws(number) if batch.n_draws else dataset._weights
            stored = keeper.add_to(stored, packed, drawn)
        grown.add(number, [(stored, packed), *others])

    is_late = grown.is_late if sample_team is None else None
    scheduler.run(len(numbers), deliver, numbers.start, lends=True, is_late=is_late)
