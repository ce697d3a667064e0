"""One fit of a single tree: growth on all the rows or some, and then pruning."""

import dataclasses
import functools
import time
from typing import Any

import numpy as np

from .._core.prune import count_based
from .._core.tree.flat_tree import FlatTree
from .._util import Array, check_choice, check_integer, check_number
from ..data.dataset import Dataset, Rows
from ..models.multi_output import each_output, join_outputs
from ..models.tree import Tree
from ..prune._base import Grown, Pruner, warn_if_light
from ..prune._ebp import EBP
from ..prune._links import cut_outputs
from .parameters import growth_record
from .settings import random_stream
from .windowing import grow_by_windows


class TreeTraining:
    """What a pruner's `_fit` grows its trees by.

    If `shared` among several pruners, it keeps each tree for the next that asks for the same.
    """

    def __init__(
        self, estimator: Any, dataset: Dataset, validation: Rows | None, shared: bool
    ) -> None:
        self.estimator, self.dataset, self.validation = estimator, dataset, validation
        self.seconds_saved = 0.0
        self._kept: dict[object, tuple[Grown, float]] | None = {} if shared else None
        self._trial = 0
        self._n_trials = check_integer("window_trials", estimator.window_trials, 1)
        self._alpha = check_number("ccp_alpha", estimator.ccp_alpha, 0)
        if isinstance(estimator.window, str):
            check_choice("window, if text,", estimator.window, ("auto",))
        elif estimator.window is not None:
            check_integer("window, unless None or 'auto',", estimator.window, 1)
        elif self._n_trials > 1:
            raise ValueError("window_trials needs a window, such as window='auto'.")

    def fit(self, pruner: Pruner | None) -> Grown:
        """Of several trials, keep the tree with the lowest pessimistic estimate of errors."""
        if pruner is not None:
            pruner._check_task(self.dataset.schema)
            if self.dataset._later:
                raise ValueError(
                    "A pruner judges one output. Use ccp_alpha, which judges them together."
                )
        if self.estimator._c45 or (pruner is not None and pruner._counts_weight):
            reader = "C4.5" if self.estimator._c45 else type(pruner).__name__
            warn_if_light(float(self.dataset._weights.sum()), len(self.dataset._labels), reader)
        trials = (self._try(trial, pruner) for trial in range(self._n_trials))
        if self._n_trials == 1:
            return next(trials)
        judge = pruner if isinstance(pruner, EBP) else EBP()
        return min(trials, key=lambda grown: judge._estimate(grown.tree))

    def random(self) -> np.random.RandomState:
        """The same stream at each call, so that pruners which hold out alike share their trees."""
        return np.random.RandomState(self._seed)

    def grow(self, rows: Array | None = None) -> Grown:
        """The estimator's tree before its pruner, on these rows or on all."""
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
        return int(random_stream(self.estimator.random_state).randint(2**32, dtype=np.uint32))

    def _try(self, trial: int, pruner: Pruner | None) -> Grown:
        self._trial = trial
        return self.grow() if pruner is None else pruner._fit(self)

    def _grow(self, rows: Array | None) -> Grown:
        window, n_jobs = self.estimator.window, self.estimator.n_jobs
        dataset = self.dataset if rows is None else self.dataset._subset(rows, n_jobs)
        if window is None:
            tree, facts = Grown(self._grow_once(dataset), {})
        else:
            random = np.random.RandomState([self._seed, self._trial])
            tree, facts = grow_by_windows(self._grow_once, dataset, window, random, n_jobs)
            tree = _collapsed(tree)
        if self._alpha:
            outputs = each_output(tree)
            cut = cut_outputs([own._flat for own in outputs], outputs[0]._impurity, self._alpha)
            tree = join_outputs(list(map(Tree._with_nodes, outputs, cut)))
        return Grown(tree, facts)

    def _grow_once(self, dataset: Dataset) -> Any:
        """A `Tree` or, for several outputs, a `MultiOutput` of them."""
        estimator, grown = self.estimator, dict[int, list[FlatTree]]()
        estimator._scheduler(dataset, 1, 0).run(1, grown.__setitem__)
        facts = {"c45": estimator._c45, "n_rows": len(dataset._labels)}
        facts["growth"] = growth_record(estimator)
        outputs = [
            Tree._of(
                dataclasses.replace(schema, unknown=estimator.unknown),
                flat,
                estimator._impurity,
                **facts,
            )
            for schema, flat in zip(dataset._schemas, grown[0], strict=True)
        ]
        return join_outputs(list(map(_collapsed, outputs)))


def _collapsed(tree: Tree) -> Tree:
    if not tree._c45:
        return tree
    return tree._with_nodes(count_based.cut_back(tree._stats, count_based.collapse(tree._stats)))
