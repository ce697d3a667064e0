"""One fit of the self-tuning forest: pilot trees of each kind, and then the forest they choose."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.predict.node_sizes import Pilots
from .._core.predict.packed_tree import Packed
from .._core.predict.predictor import Ensemble
from .._core.prune.count_based import cut_back
from .._core.tree.flat_tree import KIND_LEAF, FlatTree
from .._core.tree.node_rows import count_rows
from .._core.tree.node_stats import NodeStats
from .._progress import progress
from .._util import Array
from ..data.dataset import Dataset
from ..models.compact import Compact, compact, expand
from ..models.forest import Forest
from ..models.multi_output import votes_by_output
from ..models.quantiles import TargetKeeper
from ..models.tree_model import walk
from .bootstrap import Draw, Sampling, tree_weights
from .forest import FittedForest, ForestFit, fit_forest, judge_forest, weigh_for_forest
from .forest_growth import grow_trees
from .grower import feature_count
from .grown_trees import Batch, GrownTrees, Outputs
from .judged_rows import JudgedRows
from .memory import check_fit, check_forest
from .settings import Bagging, GrowthSettings, draw_seed
from .tiny_targets import growth_factor, reduced
from .tuning import USUAL_TREES, Mixtures, Trial, divide_trees, fit_power, node_sizes, try_sizes

_N_PILOTS, _FEWEST_PILOTS = 25, 10
_JUDGED_ROWS = {"regression": 20_000, "classification": 10_000}  # a row of classes costs more
# With fewer rows or groups than these, it is the default forest.
_FEWEST_ROWS, _FEWEST_GROUPS = 100, 10
_SMALL_TABLE = 1_500  # with fewer rows, at least half of the trees are the default forest's
# Rows are drawn by weight, unless one is so many times the mean that it is seldom out of bag.
_MOST_DRAWN_WEIGHT = 2
_WIDE_FACTOR = 6  # a classifier tries at most this many times the square root of the features


class Kind(NamedTuple):
    name: str
    splitter: str
    max_features: int
    min_samples_split: int = 2


class _Tree(NamedTuple):
    stored: Compact
    packed: Packed
    draw: Draw
    in_bag: Array


def default_kind(settings: GrowthSettings, n_features: int) -> Kind:
    return Kind("default", "best", feature_count(settings.max_features, n_features))


def tuned_kinds(n_features: int, regression: bool) -> list[Kind]:
    most = n_features if regression else min(n_features, _WIDE_FACTOR * math.sqrt(n_features))
    return [
        Kind("best cuts, few features", "best", math.isqrt(n_features)),
        Kind("best cuts, many features", "best", math.ceil(2 * most / 3)),
        Kind("random cuts, few features", "random", math.ceil(most / 3)),
        Kind("random cuts, many features", "random", math.ceil(most)),
    ]


def fit_auto(
    dataset: Dataset, settings: GrowthSettings, bagging: Bagging, *, counts_trees: bool
) -> FittedForest:
    """`settings` are the default forest's. If it `counts_trees`, it chooses `n_estimators` too."""
    if dataset._later:
        raise ValueError(
            f"y should be a 1d array of labels, but it has {len(dataset._later) + 1} columns. "
            "The random forests and extra trees take several outputs."
        )
    n_groups = math.inf if dataset._groups is None else len(np.unique(dataset._groups))
    if len(dataset._labels) >= _FEWEST_ROWS and n_groups >= _FEWEST_GROUPS:
        return _AutoFit(dataset, settings, bagging).fit(counts_trees=counts_trees)
    fitted = fit_forest(dataset, ForestFit(settings, bagging))
    kind = default_kind(settings, len(dataset.schema.kinds))
    tuning = _tuning_table([kind], [math.nan], [len(fitted.draws)])
    return dataclasses.replace(fitted, facts={**fitted.facts, "tuning_": tuning}, unfinished=None)


class _AutoFit:
    def __init__(self, dataset: Dataset, settings: GrowthSettings, bagging: Bagging) -> None:
        limit = math.inf if bagging.max_time is None else float(bagging.max_time)
        self.deadline = time.monotonic() + limit
        # Classes are balanced once, and not in each sample, so that every step sees their weights.
        dataset = weigh_for_forest(dataset, settings, Bagging(bootstrap=False))
        settings = dataclasses.replace(settings, class_weight=None)
        self.n_rows, weights = len(dataset._labels), dataset._weights
        if dataset._groups is None and weights.max() > _MOST_DRAWN_WEIGHT * weights.mean():
            dataset = dataset._in_groups(np.arange(self.n_rows))  # which are drawn evenly
        check_fit(dataset, settings, bagging, self.n_rows)
        self.dataset, self.settings, self.bagging = dataset, settings, bagging
        self.sampling = Sampling.of(dataset, dataset._columns.checksum())
        self.rows = JudgedRows.of(dataset, _JUDGED_ROWS[settings.task])
        self.factor = growth_factor(dataset, settings)  # so that tiny errors can be squared
        self.rows = self.rows._replace(labels=self.rows.labels * self.factor)
        self.seed = draw_seed(settings.random_state)

    def fit(self, *, counts_trees: bool) -> FittedForest:
        schema, n_trees = self.dataset.schema, self.bagging.n_estimators
        kinds, trials, pilots = self._try_kinds()
        shares, losses = np.ones(1), [own.loss / self.factor**2 for own in trials] or [math.nan]
        if trials:
            mixtures = Mixtures(trials, self.rows, schema._regression)
            n_trees = mixtures.enough_trees() if counts_trees else n_trees
            shares = mixtures.best_shares(n_trees)
        if self.n_rows < _SMALL_TABLE and not self._is_late():
            n_trees = max(n_trees, USUAL_TREES) if counts_trees else n_trees
            tuned_share = self.n_rows / (2 * _SMALL_TABLE)
            kinds.append(default_kind(self.settings, len(schema.kinds)))
            shares, losses = np.append(shares * tuned_share, 1 - tuned_share), [*losses, math.nan]
            pilots.append([])
        counts = divide_trees(shares, n_trees).tolist()
        trees = [own[:count] for own, count in zip(pilots, counts, strict=True)]
        del pilots
        with progress("Growing", n_trees - sum(map(len, trees)), "tree") as advance:
            for k, (kind, own) in enumerate(zip(kinds, trees, strict=True)):
                own[:] = self._with_targets([self._cut_back(pilot, kind) for pilot in own])
                if len(own) < counts[k] and not (self._is_late() and any(trees)):
                    numbers = range(len(own), counts[k])
                    own += self._grow(k, kind, numbers, self.bagging, advance)
        return self._assemble(trees, _tuning_table(kinds, losses, list(map(len, trees))))

    def _is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def _try_kinds(self) -> tuple[list[Kind], list[Trial], list[list[_Tree]]]:
        """Each kind with its best size, its trial and its pilots. Time may run out first."""
        schema, unkept = self.dataset.schema, dataclasses.replace(self.bagging, keep_targets=False)
        untried = tuned_kinds(len(schema.kinds), schema._regression)
        kinds, trials, pilots = list[Kind](), list[Trial](), list[list[_Tree]]()
        with progress("Tuning", len(untried) * _N_PILOTS, "tree") as advance:
            for k, kind in enumerate(untried):
                if k and self._is_late():
                    break
                trees = self._grow(k, kind, range(_N_PILOTS), unkept, advance)
                if len(trees) < _FEWEST_PILOTS:
                    return (kinds, trials, pilots) if k else ([kind], [], [trees])
                trial = self._try(trees)
                kinds.append(kind._replace(min_samples_split=trial.size))
                trials.append(trial)
                pilots.append(trees)
        return kinds, trials, pilots

    def _grow(
        self, k: int, kind: Kind, numbers: range, bagging: Bagging, advance: Callable[[int], object]
    ) -> list[_Tree]:
        """Each kind has its own seed, so that the kinds' errors are independent."""
        settings = dataclasses.replace(
            self.settings,
            splitter=kind.splitter,
            max_features=kind.max_features,
            min_samples_split=kind.min_samples_split,
        )

        reports = itertools.count()  # two trees may be stored before either is reported

        def on_tree(outputs: Outputs) -> None:
            if next(reports) == 0:
                check_forest(outputs, len(numbers), self.n_rows, bagging)
            advance(1)

        bags: dict[int, Array] = {}
        seed = int(np.random.SeedSequence([self.seed, k]).generate_state(1, np.uint64)[0])
        grown = GrownTrees(numbers, self.deadline, on_tree)
        grow_trees(self.dataset, settings, bagging, Batch(numbers, seed, self.n_rows, bags), grown)
        trees = grown.first()
        draws = [Draw(seed, self.n_rows, number) for number in numbers[: len(trees)]]
        known = {draw: bags[draw.number] for draw in draws if draw.number in bags}
        both = zip(trees, draws, self.sampling.in_bag(draws, known), strict=True)
        return [_Tree(*outputs[0], draw, in_bag) for outputs, draw, in_bag in both]

    def _try(self, trees: list[_Tree]) -> Trial:
        flats = (expand(tree.stored, self.dataset.schema) for tree in trees)
        stats = [NodeStats(reduced(flat, 1 / self.factor)) for flat in flats]
        n_rows, n_jobs = [rows_by_node(own.tree) for own in stats], self.settings.n_jobs
        ends = np.empty((len(self.rows.labels), len(trees)), np.int32)
        walk(Ensemble([tree.packed for tree in trees]), self.rows.matrix, ends, n_jobs)
        drawn = np.ascontiguousarray(self.rows.drawn(np.array([own.in_bag for own in trees])).T)
        sizes = node_sizes(self.n_rows)
        return try_sizes(Pilots(stats, n_rows), ends, drawn, self.rows, sizes, n_jobs)

    def _cut_back(self, pilot: _Tree, kind: Kind) -> _Tree:
        if kind.min_samples_split <= 2:
            return pilot
        flat = cut_back_to(expand(pilot.stored, self.dataset.schema), kind.min_samples_split)
        return pilot._replace(stored=compact(flat), packed=Packed(flat, 0))

    def _with_targets(self, pilots: list[_Tree]) -> list[_Tree]:
        if not self.bagging.keep_targets or not pilots:
            return pilots
        keeper, counts = TargetKeeper(self.dataset), self.sampling.count_draws
        return [
            tree._replace(
                stored=keeper.add_to(tree.stored, tree.packed, tree_weights(self.dataset, drawn))
            )
            for tree, drawn in zip(pilots, counts([own.draw for own in pilots]), strict=True)
        ]

    def _assemble(self, by_kind: list[list[_Tree]], tuning: pd.DataFrame) -> FittedForest:
        """The kinds take turns, so that the first few trees have them all in proportion."""
        places = np.concatenate([(np.arange(len(own)) + 0.5) / (len(own) or 1) for own in by_kind])
        listed = [tree for own in by_kind for tree in own]
        trees = [listed[place] for place in np.argsort(places, kind="stable").tolist()]
        stored, packed, draws, bags = map(list, zip(*trees, strict=True))
        schema = dataclasses.replace(self.dataset.schema, unknown=self.settings.unknown)
        forest = Forest._of(schema, stored, packed, "soft", self.settings.impurity)
        in_bag = np.array(bags)
        if not schema._regression:
            forest = forest._calibrated(self._power(forest, in_bag))
        fitted = FittedForest(forest, draws, self.sampling, facts={"tuning_": tuning})
        return judge_forest(fitted, self.dataset, in_bag, self.settings, self.bagging)

    def _power(self, forest: Forest, in_bag: Array) -> float | None:
        rows, n_jobs = self.rows, self.settings.n_jobs
        bags = rows.in_bag(in_bag)
        (votes,) = votes_by_output([forest], forest._ensemble, rows.matrix, n_jobs, bags)
        if len(forest.classes) < 2 or not (scored := ~np.isnan(votes[:, 0])).any():
            return None
        weights = rows.weights[scored]
        return fit_power(votes[scored], rows.labels[scored], weights / weights.sum())


def rows_by_node(tree: FlatTree) -> Array:
    nodes = tree.nodes
    return count_rows(nodes["n_children"].copy(), nodes["n_values"][nodes["kind"] == KIND_LEAF])


def cut_back_to(tree: FlatTree, size: int) -> FlatTree:
    """The tree that `min_samples_split=size` would have grown."""
    is_small = (rows_by_node(tree) < size) & (tree.nodes["kind"] != KIND_LEAF)
    return cut_back(NodeStats(tree), is_small.view(np.uint8))


def _tuning_table(kinds: list[Kind], losses: list[float], n_trees: list[int]) -> pd.DataFrame:
    table = pd.DataFrame(kinds).set_index("name").rename_axis("kind")
    return table.assign(loss=losses, share=np.divide(n_trees, sum(n_trees)), n_trees=n_trees)
