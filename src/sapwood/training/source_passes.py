"""Fits a forest on a source that is never whole in memory, a few trees to a pass over it.

The rows lie end to end on a line, each as long as it weighs, and a tree draws places on that line.
So the forest does not depend on how the source is divided, or on how many trees share a pass. If
the rows weigh alike, the draws are those of a fit in memory.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core.grow.sampler import Sampler
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import InnerTeam, Team
from .._util import Array, counted
from ..data.column_matrix import ColumnMatrix
from ..data.dataset import Dataset, Rows
from ..data.fingerprint import CheckedPasses
from ..data.inference import MOST_ROWS
from ..data.memory import check_room, free_memory
from ..data.named_target import open_source
from ..data.source import Source
from .bootstrap import OTHER_ROWS, Draw
from .forest import FittedForest, ForestFit, ScoredRows, fit_forest, pooled
from .forest_growth import count_draws, grow_on_samples
from .grown_trees import GrownTrees
from .memory import most_for_samples
from .out_of_bag import out_of_bag_facts
from .passes import Plan, plan_passes
from .pooling import choose_pool
from .rows import forest_rows
from .survey import Survey

# The samples of one pass take this many bytes, or this many samples if that is more; but at most
# this share of the free memory.
_PASS_BYTES, _PASS_SAMPLES, _MEMORY_SHARE = 80_000_000, 12, 0.25
_OTHER_BYTES_PER_DRAW = 24  # beside its cells: its label, its row's end, and its own place
_CODING_BYTES_PER_CELL = 8
# Out-of-bag figures are measured on so many rows, or so many cells.
_SCORED_ROWS, _SCORED_CELLS = 100_000, 1 << 21


class _Kept:
    """The rows that one pass has come upon, each column in the smallest float that holds it."""

    def __init__(self, plan: Plan, capacity: int) -> None:
        self.schema, self.n_rows = plan.coding.schema, 0
        self.columns = [np.empty(capacity, f"f{size}") for size in plan.float_sizes]
        self.labels = np.empty(capacity, float if self.schema._regression else np.int32)
        self.ends = np.empty(capacity)  # on the line

    def add(self, part: Rows, rows: Array, ends: Array) -> None:
        new = slice(self.n_rows, self.n_rows + len(rows))
        for j, column in enumerate(self.columns):
            column[new] = part.matrix[:, j][rows]
        self.labels[new], self.ends[new], self.n_rows = part.labels[rows], ends, new.stop

    def take(self, rows: Array, weights: Array) -> Rows:
        matrix = ColumnMatrix(self.columns, {})[rows, :]
        return Rows(matrix, self.labels[rows], weights, self.schema)


class _Passes:
    def __init__(self, parts: CheckedPasses, plan: Plan, n_scored: int) -> None:
        self.parts, self.plan = parts, plan
        # A hair short, so that no place lies past the last row, however the weights are added up.
        self.length = float(plan.part_weights.sum()) * (1 - 1e-9)
        # The rows to score, numbered among those that have weight. The first pass keeps them.
        self.to_score = np.sort(np.random.default_rng(0).choice(plan.n_rows, n_scored, False))
        self.scored, self.scored_weights = _Kept(plan, n_scored), [np.zeros(0)]
        self.has_passed = False
        ones, stop = np.broadcast_to(1.0, plan.n_rows), Team(1).stop
        self._sampler = functools.cache(lambda seed, n_draws: Sampler(ones, seed, n_draws, stop))

    def places(self, draw: Draw) -> Array:
        """Where on the line a tree draws, ascending."""
        if self.plan.is_even:
            places: Array = self._sampler(draw.seed, draw.n_draws).drawn_rows(draw.number) + 0.5
        else:
            random = np.random.default_rng([draw.seed, draw.number])
            places = random.random(draw.n_draws) * self.length
        places.sort()
        return places

    def read(self, draws: Sequence[Draw]) -> _Kept:
        """One pass."""
        places = np.empty(len(draws) * self.plan.n_draws)
        for of_tree, draw in zip(places.reshape(-1, self.plan.n_draws), draws, strict=True):
            of_tree[:] = self.places(draw)
        places.sort()
        kept, start, n_before = _Kept(self.plan, min(len(places), self.plan.n_rows)), 0.0, 0
        for piece in self.parts:
            part = self.plan.coding.rows(piece)
            if not len(present := np.flatnonzero(part.weights)):
                continue
            weights = np.ones(len(present)) if self.plan.is_even else part.weights[present]
            ends = np.cumsum(np.append(start, weights))
            is_drawn = np.diff(places.searchsorted(ends)) > 0
            kept.add(part, present[is_drawn], ends[1:][is_drawn])
            if not self.has_passed:
                first, last = self.to_score.searchsorted([n_before, n_before + len(present)])
                own = self.to_score[first:last] - n_before
                self.scored.add(part, present[own], ends[1:][own])
                self.scored_weights.append(weights[own])
            start, n_before = ends[-1], n_before + len(present)
        self.has_passed = True
        return kept

    def sample(self, kept: _Kept, draw: Draw, team: InnerTeam) -> Dataset:
        rows = kept.ends[: kept.n_rows].searchsorted(self.places(draw), "right")
        return Dataset._of(kept.take(*count_draws(rows)), team)

    def in_bag(self, draw: Draw, weights: Array) -> Array:
        """A bit for each scored row, set if the tree drew it or may have."""
        is_drawn, ends = np.ones(len(weights), bool), self.scored.ends[: len(weights)]
        if draw.n_draws not in (0, OTHER_ROWS):
            places = self.places(draw)
            is_drawn = places.searchsorted(ends) > places.searchsorted(ends - weights)
        return np.packbits(is_drawn, bitorder="little")


def fit_on_any(
    X: Any, y: Any, sample_weight: Any, fit: ForestFit, groups: Any = None
) -> FittedForest:
    """In passes if `X` is a large source with a `max_samples` and no groups, or else in memory."""
    if groups is None and (source := open_source(X, y, sample_weight)) is not None:
        if fit.bagging.max_samples is not None and source.needs_passes():
            return fit_in_passes(source, fit)
        X = source
    dataset = forest_rows(fit.settings, X, y, sample_weight, groups, fit.earlier_schemas)
    return fit_forest(dataset, fit)


def fit_in_passes(source: Source, fit: ForestFit) -> FittedForest:
    parts, bagging = CheckedPasses(source), fit.bagging

    def each_part(describe: Callable[..., Survey | None]) -> Iterator[Survey | None]:
        return (describe(*piece) for piece in parts)

    plan = plan_passes(each_part, fit, lambda: source.conventions)
    if plan.n_rows > MOST_ROWS:
        raise ValueError(f"X has {plan.n_rows:,} rows; training needs 1 to {MOST_ROWS:,}.")
    n_trees = _trees_in_a_pass(plan, fit)
    n_scored = min(plan.n_rows, _SCORED_ROWS, _SCORED_CELLS // len(plan.float_sizes) + 1)
    is_judged = bagging.oob_score or bagging.oob_importance or bagging.keep_targets
    passes = _Passes(parts, plan, n_scored if is_judged else 0)
    sampling = plan.sampling(parts.fingerprint, can_redraw=plan.is_even and parts.all_have_weight)
    batch = fit.begin([plan.coding.schema], plan.n_draws, sampling)

    def grow_some(numbers: range, grown: GrownTrees) -> None:
        draws = {number: Draw(batch.seed, plan.n_draws, number) for number in numbers}
        kept = passes.read(list(draws.values()))

        def sample(number: int, team: InnerTeam) -> Dataset:
            return passes.sample(kept, draws[number], team)

        grow_on_samples(sample, plan.settings, bagging, batch._replace(numbers=numbers), grown)

    def grow(grown: GrownTrees) -> None:
        for start in range(0, len(batch.numbers), n_trees):
            if not grown.is_late(batch.numbers[start]):
                grow_some(batch.numbers[start : start + n_trees], grown)

    fitted = fit.grow(grow)
    return _scored(fitted, passes, fit) if len(passes.to_score) else fitted


def _trees_in_a_pass(plan: Plan, fit: ForestFit) -> int:
    """It refuses samples so large that not even one would fit."""
    n_columns, n_trees = len(plan.float_sizes), fit.bagging.n_estimators
    row_bytes = int(plan.float_sizes.sum()) + _OTHER_BYTES_PER_DRAW
    n_threads, n_distinct = count_threads(fit.settings.n_jobs), min(plan.n_draws, plan.n_rows) // 2

    def at_most(n_draws: int) -> float:
        return _PASS_BYTES + most_for_samples(n_draws, n_columns, n_trees, n_threads)

    least = n_distinct * (row_bytes + _CODING_BYTES_PER_CELL * n_columns)
    check_room(f"A sample of {counted(plan.n_draws, 'row')}", least, at_most)
    sample_bytes = plan.n_draws * row_bytes
    room = min(max(_PASS_BYTES, _PASS_SAMPLES * sample_bytes), _MEMORY_SHARE * free_memory())
    n_passes = -(-n_trees // max(int(room // sample_bytes), 1))
    return -(-n_trees // n_passes)


def _scored(fitted: FittedForest, passes: _Passes, fit: ForestFit) -> FittedForest:
    """With out-of-bag figures from a sample of the rows, and so none for each row."""
    if not passes.has_passed:
        passes.read([])
    weights = np.concatenate(passes.scored_weights)
    dataset = Dataset._of(passes.scored.take(np.arange(len(weights)), weights))
    in_bag = np.array([passes.in_bag(draw, weights) for draw in fitted.draws])
    if fit.bagging.keep_targets:
        choose = functools.partial(
            choose_pool, fitted.outputs[0], dataset, in_bag, fit.settings.n_jobs
        )
        fitted = pooled(fitted, fit.bagging, choose)
    facts = out_of_bag_facts(fitted.outputs, dataset, in_bag, fit.settings, fit.bagging)
    votes = facts.pop("oob_decision_function_", facts.pop("oob_prediction_", None))
    scored = None
    if votes is not None:
        given = weights / passes.plan.coding.factors[0 if votes.ndim == 1 else dataset._labels]
        scored = ScoredRows(dataset._labels, given, votes.reshape(len(weights), -1))
    return dataclasses.replace(fitted, facts={**fitted.facts, **facts}, scored=scored)
