"""One fit of a single tree: growth on all the rows or some, and then pruning."""

import dataclasses
import functools
import time
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from .._core.prune import count_based
from .._core.tree.flat_tree import FlatTree
from .._util import Array
from ..data.dataset import Dataset, Rows
from ..models.multi_output import each_output, join_outputs
from ..models.tree import Tree
from ..prune._base import Grown, Pruner, warn_if_light
from ..prune._ebp import EBP
from ..prune._links import cut_outputs
from ..prune._names import find_pruner
from .class_weights import weigh_classes
from .grower import make_scheduler
from .memory import check_fit
from .saved_parameters import growth_record
from .settings import GrowthSettings, random_stream
from .shrinkage import choose_shrinkage
from .tiny_targets import growth_factor, reduced
from .windowing import grow_by_windows


def fit_tree(dataset: Dataset, settings: GrowthSettings, validation: Rows | None = None) -> Grown:
    """Grow a tree and prune it. With several outputs, the "tree" is a `MultiOutput` of them."""
    pruner = find_pruner(settings.pruner)
    if validation is not None and (pruner is None or not pruner._validates()):
        raise ValueError(
            f"Validation rows are for REP, or CCP without an alpha; pruner={settings.pruner!r} "
            "would not use them."
        )
    check_fit(dataset, settings)
    factor = growth_factor(dataset, settings)
    dataset = weigh_for_tree(dataset, settings, validation)
    if factor == 1:
        return TreeTraining(dataset, settings, validation).fit(pruner)
    if validation is not None:
        validation = validation._replace(labels=validation.labels * factor)
    tree, facts = TreeTraining(dataset._targets_times(factor), settings, validation).fit(pruner)
    if "pruner_alpha_" in facts:
        facts["pruner_alpha_"] /= factor * factor
    outputs = [own._with_nodes(reduced(own._flat, factor)) for own in each_output(tree)]
    return Grown(cast(Tree, join_outputs(outputs)), facts)


def weigh_for_tree(
    dataset: Dataset, settings: GrowthSettings, validation: Rows | None = None
) -> Dataset:
    """Light weights as counts, if their scale matters, and then the classes' weights."""
    pruner = find_pruner(settings.pruner)
    is_judged = settings.window_trials != 1  # trials are judged as EBP would
    grows_by_counts = settings.is_c45 or settings.chi2_alpha is not None or is_judged
    grows_by_counts |= bool(settings.shrinkage)
    if grows_by_counts or (pruner and pruner._fits_by_counts(dataset.schema, validation)):
        dataset = dataset._as_counts()
    return weigh_classes(dataset, settings)


class TreeTraining:
    """What a pruner's `_fit` grows its trees by. The dataset has its class weights already.

    If `shared` among several pruners, it keeps each tree for the next that asks for the same.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: GrowthSettings,
        validation: Rows | None = None,
        *,
        shared: bool = False,
    ) -> None:
        self.dataset, self.settings, self.validation = dataset, settings, validation
        self.seconds_saved = 0.0
        self._kept: dict[object, tuple[Grown, float]] | None = {} if shared else None
        self._trial = 0

    def fit(self, pruner: Pruner | None) -> Grown:
        """Grow, prune and shrink."""
        if self.settings.shrinkage and self.dataset._later:
            raise ValueError("shrinkage is for one output.")
        if pruner is not None:
            pruner._check_task(self.dataset.schema)
            if self.dataset._later:
                raise ValueError(
                    "A pruner judges one output. Use ccp_alpha, which judges them together."
                )
        if self.settings.is_c45 or (pruner is not None and pruner._counts_weight):
            reader = "C4.5" if self.settings.is_c45 else type(pruner).__name__
            warn_if_light(float(self.dataset._weights.sum()), len(self.dataset._labels), reader)
        tree, facts = self._best_trial(pruner)
        if (shrinkage := self.settings.shrinkage) is None:
            return Grown(tree, facts)
        if isinstance(shrinkage, str):
            shrinkage = self._choose_shrinkage(pruner, facts.get("pruner_alpha_"))
        if shrinkage:
            tree = tree._shrunk(float(shrinkage))
        return Grown(tree, facts | {"shrinkage_": float(shrinkage)})

    def _choose_shrinkage(self, pruner: Pruner | None, alpha: float | None) -> float:
        """Each fold is pruned too: by cost-complexity, at the `alpha` that all the rows chose."""
        if alpha is not None:
            pruner = clone(pruner).set_params(alpha=alpha)

        def fit(rows: Dataset) -> Tree:
            return TreeTraining(rows, self.settings, self.validation)._best_trial(pruner).tree

        return choose_shrinkage(self.dataset, fit, self.random(), self.settings.n_jobs)

    def _best_trial(self, pruner: Pruner | None) -> Grown:
        """Of several, the tree with the lowest pessimistic estimate of errors."""
        trials = (self._try(trial, pruner) for trial in range(self.settings.window_trials))
        if self.settings.window_trials == 1:
            return next(trials)
        judge = pruner if isinstance(pruner, EBP) else EBP()
        return min(trials, key=lambda grown: judge._estimate(grown.tree))

    def random(self) -> np.random.RandomState:
        """The same stream at each call, so that pruners which hold out alike share their trees."""
        return np.random.RandomState(self._seed)

    def grow(self, rows: Array | None = None) -> Grown:
        """The tree before its pruner, on these rows or on all."""
        if self._kept is None:
            return self._grow(rows)
        key, start = (self._trial, rows if rows is None else rows.tobytes()), time.perf_counter()
        if key in self._kept:
            self.seconds_saved += self._kept[key][1]
        else:
            self._kept[key] = self._grow(rows), time.perf_counter() - start
        return self._kept[key][0]

    @functools.cached_property
    def _seed(self) -> int:
        return int(random_stream(self.settings.random_state).randint(2**32, dtype=np.uint32))

    def _try(self, trial: int, pruner: Pruner | None) -> Grown:
        self._trial = trial
        return self.grow() if pruner is None else pruner._fit(self)

    def _grow(self, rows: Array | None) -> Grown:
        window, n_jobs = self.settings.window, self.settings.n_jobs
        dataset = self.dataset if rows is None else self.dataset._subset(rows, n_jobs)
        if window is None:
            tree, facts = Grown(self._grow_once(dataset), {})
        else:
            random = np.random.RandomState([self._seed, self._trial])
            tree, facts = grow_by_windows(self._grow_once, dataset, window, random, n_jobs)
            tree = _collapsed(tree)
        if alpha := float(self.settings.ccp_alpha):
            outputs = each_output(tree)
            cut = cut_outputs([own._flat for own in outputs], outputs[0]._impurity, alpha)
            tree = cast(Tree, join_outputs(list(map(Tree._with_nodes, outputs, cut))))
        return Grown(tree, facts)

    def _grow_once(self, dataset: Dataset) -> Any:
        """A `Tree` or, for several outputs, a `MultiOutput` of them."""
        settings, grown = self.settings, dict[int, list[FlatTree]]()
        make_scheduler(dataset, settings).run(1, grown.__setitem__)
        outputs = [
            Tree._of(
                dataclasses.replace(schema, unknown=settings.unknown),
                flat,
                settings.impurity,
                c45=settings.is_c45,
                n_rows=len(dataset._labels),
                growth=growth_record(settings),
            )
            for schema, flat in zip(dataset._schemas, grown[0], strict=True)
        ]
        return join_outputs(list(map(_collapsed, outputs)))


def _collapsed(tree: Tree) -> Tree:
    if not tree._c45:
        return tree
    return tree._with_nodes(count_based.cut_back(tree._stats, count_based.collapse(tree._stats)))
