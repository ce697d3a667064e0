"""One fit of a forest: which trees it still needs, growing them, and scoring them."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._progress import progress
from .._util import Array, warn
from ..data.borrowed import BorrowedDataset
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.forest import Forest
from ..models.multi_output import MultiOutput, each_output, join_outputs
from .bootstrap import OTHER_ROWS, Draw, Sampling, sample_size
from .class_weights import weigh_classes
from .constraints import check_bagging
from .forest_growth import balances_samples, grow_trees, has_small_samples
from .grown_trees import Batch, GrownTrees, Outputs
from .memory import check_fit, check_forest
from .out_of_bag import TrainingRows, out_of_bag_facts
from .pooling import choose_pool, pool_by_extra_trees
from .settings import Bagging, GrowthSettings, draw_seed, is_fraction
from .unfinished import Unfinished

Grow = Callable[[Dataset, GrowthSettings, Bagging, Batch, GrownTrees], None]


class ScoredRows(NamedTuple):
    """The sample on which a fit in passes measured its out-of-bag figures."""

    labels: Array
    weights: Array
    votes: Array


@dataclasses.dataclass(frozen=True, eq=False)
class FittedForest:
    model: Forest | MultiOutput
    draws: list[Draw]  # for each tree
    sampling: Sampling | None = None
    training_rows: TrainingRows | None = None
    facts: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # for the estimator
    unfinished: Unfinished | None = None  # if its fit was cut short
    scored: ScoredRows | None = None

    @classmethod
    def without_samples(cls, model: Forest | MultiOutput) -> "FittedForest":
        return cls(model, [Draw()] * len(each_output(model)[0].trees))

    @property
    def outputs(self) -> tuple[Forest, ...]:
        return each_output(self.model)

    @property
    def schemas(self) -> list[Schema]:
        return [output.schema for output in self.outputs]

    @property
    def knows_samples(self) -> bool:
        is_unknown = any(draw == Draw() or draw.n_draws == OTHER_ROWS for draw in self.draws)
        return self.sampling is not None and self.sampling.can_redraw and not is_unknown


class ForestFit:
    """What a fit does wherever its rows are. `max_time` counts from when this is made.

    `earlier` is what a warm start adds to. If that was cut short and it `must_resume`, other rows
    or settings are an error. `on_tree` is called, on any thread, for each tree that is finished.
    """

    def __init__(
        self,
        settings: GrowthSettings,
        bagging: Bagging,
        earlier: FittedForest | None = None,
        *,
        must_resume: bool = False,
        on_tree: Callable[[], object] = lambda: None,
        started: float | None = None,
    ) -> None:
        self.settings, self.bagging, self.earlier = settings, bagging, earlier
        self._must_resume, self._on_tree = must_resume, on_tree
        limit = math.inf if bagging.max_time is None else float(bagging.max_time)
        self._deadline = (time.monotonic() if started is None else started) + limit
        self._grown: GrownTrees | None = None

    @property
    def earlier_schemas(self) -> list[Schema]:
        return self.earlier.schemas if self.earlier else []

    def join_schemas(
        self, schemas: Sequence[Schema], is_empty: Callable[[int], bool]
    ) -> list[Schema]:
        """Those for all the trees. It refuses rows whose trees would not go with the earlier ones.

        `is_empty` says whether a feature has no value in the new rows.
        """
        if self.earlier is None:
            return list(schemas)
        if len(self.earlier.schemas) != len(schemas):
            raise ValueError("With warm_start, the number of outputs must not change.")
        joined = []
        for forest, now in zip(self.earlier.outputs, schemas, strict=True):
            now = now._with_kinds_of(forest.schema, is_empty)
            before = forest._schema_with_kinds_of(now)
            before = dataclasses.replace(before, unknown=now.unknown)._joined(now)
            if changed := before._differences(now._joined(before), in_any_order=True):
                if self._must_resume:
                    raise _cannot_resume(["other rows"])
                raise ValueError(f"With warm_start, the {' and '.join(changed)} must not change.")
            joined.append(before)
        return joined

    def begin(self, schemas: Sequence[Schema], n_draws: int, sampling: Sampling) -> Batch:
        """The trees that are still to be grown. `schemas` are from `join_schemas`."""
        numbers, earlier = trees_to_grow(self.bagging, self.earlier), self.earlier
        unknown = self.settings.unknown
        self._schemas = [dataclasses.replace(schema, unknown=unknown) for schema in schemas]
        self._sampling, self._first = sampling, numbers.start
        self.batch = Batch(numbers, draw_seed(self.settings.random_state), n_draws)
        self._draws: list[Draw] = []
        self._older: Sequence[Forest] = ()
        if earlier is not None:
            if earlier.unfinished is not None:
                self._resume(earlier.unfinished)
            self._draws = _earlier_draws(earlier, sampling)[: self._first]
            self._older = list(map(Forest._under, earlier.outputs, self._schemas))
        return self.batch

    def _resume(self, unfinished: Unfinished) -> None:
        if not (changes := unfinished.changes(self._unfinished())):
            self.batch = self.batch._replace(seed=unfinished.seed)
            self._first = min(unfinished.first, self._first)
        elif self._must_resume:
            raise _cannot_resume(changes)
        else:
            warn(
                f"The last fit was cut short, and this one has {' and '.join(changes)}. Its trees "
                "are added to those, so the forest is not that of an unbroken fit."
            )

    def grow(self, grow: Callable[[GrownTrees], None]) -> FittedForest:
        """Let `grow` deliver the trees of the batch, until it is done or they are late."""
        numbers, n_done = self.batch.numbers, 0
        n_drawn = self.batch.n_draws or self._sampling.n_rows

        def on_tree(outputs: Outputs) -> None:
            nonlocal n_done
            if (n_done := n_done + 1) == 1:
                check_forest(outputs, len(numbers), n_drawn, self.bagging)
            advance(1)
            self._on_tree()

        self._grown = GrownTrees(numbers, self._deadline, on_tree)
        with progress("Growing", len(numbers), "tree") as advance:
            grow(self._grown)
        return self._assemble(self._grown.first(), is_whole=n_done == len(numbers))

    def so_far(self) -> FittedForest | None:
        """The forest to go on from, if this fit has finished any tree."""
        trees = [] if self._grown is None else self._grown.first()
        return self._assemble(trees, is_whole=False) if trees else None

    def _unfinished(self) -> Unfinished:
        rows = self._sampling, self._schemas
        return Unfinished.of(self.batch.seed, self._first, rows, self.settings, self.bagging)

    def _assemble(self, new: list[Outputs], *, is_whole: bool) -> FittedForest:
        outputs, voting, impurity = [], self.bagging.voting, self.settings.impurity
        for k, schema in enumerate(self._schemas):
            trees, packed = [own[k][0] for own in new], [own[k][1] for own in new]
            if self._older:
                old = self._older[k]
                trees, packed = old._trees + trees, [*old._ensemble.packed, *packed]
            outputs.append(Forest._of(schema, trees, packed, voting, impurity))
        numbers = range(self._first, self.batch.numbers.start + len(new))
        draws = self._draws + [Draw(self.batch.seed, self.batch.n_draws, k) for k in numbers]
        unfinished = None if is_whole else self._unfinished()
        return FittedForest(join_outputs(outputs), draws, self._sampling, unfinished=unfinished)


def fit_forest(dataset: Dataset, fit: ForestFit, grow: Grow = grow_trees) -> FittedForest:
    """On a table in memory. `grow` may be another than `grow_trees`, as on a cluster."""
    settings, bagging = fit.settings, fit.bagging
    schemas = fit.join_schemas(dataset._schemas, lambda j: not dataset._count_known(j))
    dataset = dataset._under(schemas, settings.n_jobs)
    check_bagging(bagging, dataset)
    if dataset._groups is not None and not bagging.bootstrap:
        raise ValueError("groups are what a bootstrap draws, so they need bootstrap=True.")
    if settings.chi2_alpha is not None or is_fraction(bagging.max_samples):
        dataset = dataset._as_counts()
    dataset = weigh_for_forest(dataset, settings, bagging)
    n_draws = sample_size(bagging, len(dataset._labels), float(dataset._weights.sum()))
    check_fit(dataset, settings, bagging, n_draws)
    if isinstance(dataset, BorrowedDataset) and has_small_samples(dataset, n_draws):
        sampling = Sampling.of(dataset, dataset.checksum())
    else:
        sampling = Sampling.of(dataset, dataset._columns.checksum())
    is_scored = bagging.oob_score or bagging.oob_importance
    bags: dict[int, Array] = {}
    batch = fit.begin(schemas, n_draws, sampling)
    batch = batch._replace(in_bag=bags if is_scored or bagging.keep_targets else None)
    fitted = fit.grow(lambda grown: grow(dataset, settings, bagging, batch, grown))

    if bagging.keep_targets and not all(draw.n_draws for draw in fitted.draws) and not is_scored:
        return pooled(fitted, bagging, lambda: pool_by_extra_trees(dataset, settings, batch.seed))
    if not (bagging.keep_targets or is_scored):
        return fitted
    known = {Draw(batch.seed, n_draws, tree): own for tree, own in bags.items()}
    return judge_forest(fitted, dataset, sampling.in_bag(fitted.draws, known), settings, bagging)


def judge_forest(
    fitted: FittedForest,
    dataset: Dataset,
    in_bag: Array,
    settings: GrowthSettings,
    bagging: Bagging,
) -> FittedForest:
    """With what comes from its out-of-bag rows: the scores, and the pool and rows for quantiles."""
    rows = None
    if bagging.keep_targets:
        forest, rows = fitted.outputs[0], TrainingRows.of(dataset, fitted.draws, in_bag)
        fitted = pooled(
            fitted, bagging, lambda: choose_pool(forest, dataset, in_bag, settings.n_jobs)
        )
    facts = out_of_bag_facts(fitted.outputs, dataset, in_bag, settings, bagging)
    return dataclasses.replace(fitted, training_rows=rows, facts={**fitted.facts, **facts})


def pooled(fitted: FittedForest, bagging: Bagging, choose: Callable[[], int]) -> FittedForest:
    """With the `quantile_pool` that is given, or else chosen."""
    size = choose() if bagging.chooses_pool else int(bagging.quantile_pool)
    facts = {**fitted.facts, "quantile_pool_": size}
    return dataclasses.replace(fitted, model=fitted.outputs[0]._with_pool(size), facts=facts)


def trees_to_grow(bagging: Bagging, earlier: FittedForest | None) -> range:
    """Their numbers."""
    if earlier is None:
        return range(bagging.n_estimators)
    if (n_grown := len(earlier.draws)) > bagging.n_estimators:
        raise ValueError(f"With warm_start, n_estimators cannot fall below the {n_grown} grown.")
    if bool(bagging.keep_targets) != earlier.outputs[0]._keeps_targets:
        raise ValueError("With warm_start, keep_targets must not change.")
    if n_grown == bagging.n_estimators and earlier.unfinished is None:
        warn("With warm_start and no more n_estimators, no trees are added.")
    return range(n_grown, bagging.n_estimators)


def weigh_for_forest(dataset: Dataset, settings: GrowthSettings, bagging: Bagging) -> Dataset:
    """The core balances each bootstrap sample. With no bootstrap, the sample is the whole table."""
    if balances_samples(settings):
        whole = None if bagging.bootstrap else "balanced"
        settings = dataclasses.replace(settings, class_weight=whole)
    return weigh_classes(dataset, settings)


def _cannot_resume(changes: list[str]) -> ValueError:
    return ValueError(
        f"This run has {' and '.join(changes)} than the one that was cut short, so it cannot "
        "finish that one's forest."
    )


def _earlier_draws(earlier: FittedForest, sampling: Sampling) -> list[Draw]:
    """If the rows have changed, it is not known which of them the earlier trees saw. So they count
    as having seen all, and out-of-bag figures come from the new trees alone."""
    if earlier.sampling is None or earlier.sampling.is_like(sampling):
        return list(earlier.draws)
    return [own._replace(n_draws=OTHER_ROWS) if own.n_draws else own for own in earlier.draws]
