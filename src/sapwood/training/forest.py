"""One fit of a forest: which trees it still needs, growing them, and scoring them."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._core.predict.packed_tree import Packed
from .._core.tree.flat_tree import FlatTree
from .._util import Array, warn
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.compact import Compact, compact, compact_later
from ..models.forest import Forest
from ..models.multi_output import MultiOutput, each_output, join_outputs
from ..models.quantiles import TargetKeeper
from ..prune._links import cut_outputs
from .bootstrap import OTHER_ROWS, Draw, Sampling, sample_size
from .class_weights import weigh_classes
from .constraints import check_bagging
from .grower import make_scheduler
from .out_of_bag import TrainingRows, out_of_bag_facts
from .settings import Bagging, GrowthSettings, draw_seed, is_fraction
from .tiny_targets import growth_factor, reduced

Trees = list[tuple[list[Compact], list[Packed]]]  # by output


class Batch(NamedTuple):
    """Some trees to grow. Each one's random numbers follow from the seed and its number."""

    numbers: range
    seed: int
    n_draws: int
    in_bag: dict[int, Array] | None = None  # growth may put each tree's drawn rows here


Grow = Callable[[Dataset, GrowthSettings, Bagging, Batch], Trees]


@dataclasses.dataclass(frozen=True, eq=False)
class FittedForest:
    model: Forest | MultiOutput
    draws: list[Draw]  # for each tree
    sampling: Sampling | None = None
    training_rows: TrainingRows | None = None
    facts: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # for the estimator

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
        return self.sampling is not None and not is_unknown


def fit_forest(
    dataset: Dataset,
    settings: GrowthSettings,
    bagging: Bagging,
    earlier: FittedForest | None = None,
    grow: Grow | None = None,
) -> FittedForest:
    """`earlier` is what a warm start adds to. `grow` may replace `grow_trees`, as on a cluster."""
    numbers = trees_to_grow(bagging, earlier, dataset._schemas)
    check_bagging(bagging, dataset)
    if settings.chi2_alpha is not None or is_fraction(bagging.max_samples):
        dataset = dataset._as_counts()
    dataset = weigh_for_forest(dataset, settings, bagging)
    n_draws = sample_size(bagging, len(dataset._labels), float(dataset._weights.sum()))
    needs_bags = bagging.keep_targets or bagging.oob_score or bagging.oob_importance
    batch = Batch(numbers, draw_seed(settings.random_state), n_draws, {} if needs_bags else None)
    trees = (grow or grow_trees)(dataset, settings, bagging, batch)
    model = assemble(dataset._schemas, trees, settings, bagging, earlier)

    sampling = Sampling.of(dataset)
    draws = [] if earlier is None else _earlier_draws(earlier, sampling)
    draws += [Draw(batch.seed, n_draws, number) for number in numbers]
    keeps_rows = bagging.keep_targets and all(draw.n_draws for draw in draws)
    if not (keeps_rows or bagging.oob_score or bagging.oob_importance):
        return FittedForest(model, draws, sampling)
    known = {Draw(batch.seed, n_draws, tree): own for tree, own in (batch.in_bag or {}).items()}
    in_bag = sampling.in_bag(draws, known)
    rows = TrainingRows.of(dataset, draws, in_bag) if keeps_rows else None
    facts = out_of_bag_facts(each_output(model), dataset, in_bag, settings, bagging)
    return FittedForest(model, draws, sampling, rows, facts)


def trees_to_grow(
    bagging: Bagging, earlier: FittedForest | None, schemas: Sequence[Schema]
) -> range:
    """Their numbers. It refuses a warm start whose new trees would not go with the earlier ones."""
    if earlier is None:
        return range(bagging.n_estimators)
    if (n_grown := len(earlier.draws)) > bagging.n_estimators:
        raise ValueError(f"With warm_start, n_estimators cannot fall below the {n_grown} grown.")
    if bool(bagging.keep_targets) != earlier.outputs[0]._keeps_targets:
        raise ValueError("With warm_start, keep_targets must not change.")
    if len(earlier.schemas) != len(schemas):
        raise ValueError("With warm_start, the number of outputs must not change.")
    for before, now in zip(earlier.schemas, schemas, strict=True):
        known = before._with_classes_of(now)  # the earlier rows may have lacked a class
        if changed := known._differences(dataclasses.replace(now, unknown=before.unknown)):
            raise ValueError(f"With warm_start, the {' and '.join(changed)} must not change.")
    if n_grown == bagging.n_estimators:
        warn("With warm_start and no more n_estimators, no trees are added.")
    return range(n_grown, bagging.n_estimators)


def balances_samples(settings: GrowthSettings) -> bool:
    return isinstance(settings.class_weight, str) and settings.class_weight == "balanced_subsample"


def weigh_for_forest(dataset: Dataset, settings: GrowthSettings, bagging: Bagging) -> Dataset:
    """The core balances each bootstrap sample. With no bootstrap, the sample is the whole table."""
    if balances_samples(settings):
        whole = None if bagging.bootstrap else "balanced"
        settings = dataclasses.replace(settings, class_weight=whole)
    return weigh_classes(dataset, settings)


def grow_trees(dataset: Dataset, settings: GrowthSettings, bagging: Bagging, batch: Batch) -> Trees:
    numbers, factor = batch.numbers, growth_factor(dataset, settings)
    scheduler = make_scheduler(
        dataset._targets_times(factor),
        settings,
        n_trees=len(numbers),
        n_draws=batch.n_draws,
        seed=batch.seed,
        balances=balances_samples(settings) and bagging.bootstrap,
    )
    scheduler.in_bag = batch.in_bag
    stored: dict[int, list[Compact]] = {}
    packed: dict[int, list[Packed]] = {}
    keeper = TargetKeeper(dataset) if bagging.keep_targets else None
    with progress(len(numbers), bool(bagging.verbose)) as advance:

        def deliver(number: int, outputs: list[FlatTree]) -> None:
            outputs = [reduced(tree, factor) for tree in outputs]
            outputs = cut_outputs(outputs, settings.impurity, float(settings.ccp_alpha))
            first, first_packed = compact(outputs[0]), Packed(outputs[0], 0)
            later = [compact_later(tree, first) for tree in outputs[1:]]
            if keeper is not None:
                drawn = scheduler.sampler.count_draws(number) if batch.n_draws else dataset._weights
                first = keeper.add_to(first, first_packed, drawn)
            stored[number] = [first, *later]
            packed[number] = [first_packed, *(Packed(own, 0, first_packed) for own in outputs[1:])]
            advance()

        scheduler.run(len(numbers), deliver, numbers.start, lends=True)
    return [
        ([stored[number][k] for number in numbers], [packed[number][k] for number in numbers])
        for k in range(len(dataset._schemas))
    ]


def assemble(
    schemas: Sequence[Schema],
    new: Trees,
    settings: GrowthSettings,
    bagging: Bagging,
    earlier: FittedForest | None,
) -> Forest | MultiOutput:
    outputs = []
    for k, (schema, (trees, packed)) in enumerate(zip(schemas, new, strict=True)):
        if earlier is not None:
            old = earlier.outputs[k]._with_classes_of(schema)
            trees, packed = old._trees + trees, [*old._ensemble.packed, *packed]
        schema = dataclasses.replace(schema, unknown=settings.unknown)
        outputs.append(Forest._of(schema, trees, packed, bagging.voting, settings.impurity))
    return join_outputs(outputs)


def _earlier_draws(earlier: FittedForest, sampling: Sampling) -> list[Draw]:
    """If the rows have changed, it is not known which of them the earlier trees saw. So they count
    as having seen all, and out-of-bag figures come from the new trees alone."""
    if earlier.sampling is None or earlier.sampling.is_like(sampling):
        return list(earlier.draws)
    return [own._replace(n_draws=OTHER_ROWS) if own.n_draws else own for own in earlier.draws]


@contextlib.contextmanager
def progress(n_trees: int, shown: bool) -> Iterator[Callable[[], object]]:
    """A function that any thread may call when it has finished a tree."""
    if not shown:
        yield lambda: None
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(total=n_trees, desc="Growing", unit="tree") as bar:

        def advance() -> None:
            with lock:
                bar.update()

        yield advance
