"""The random forest estimator."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._core.packing import Packed
from .._core.totals import Totals
from .._core.tree import FlatTree
from .._util import Array, check_choice, check_flag, check_integer, check_number, counted, warn
from ..data.dataset import Dataset
from ..models.compact import Compact, compact
from ..models.forest import Forest
from ..prune._links import Links
from .base import TreesClassifier
from .out_of_bag import permutation_importances, score_out_of_bag
from .settings import is_fraction

_MOST_DRAWS = 2**31 - 2


class RandomForestClassifier(TreesClassifier):
    """Breiman's random forest (2001), with scikit-learn's defaults but on all cores.

    Parameters
    ----------
    n_estimators : int, default=100
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features each node draws. It draws more if none of them can split it.
    bootstrap : bool, default=True
        Each tree draws rows with replacement, in proportion to their weight.
    max_samples : int or float, optional
        The number of draws, or their ratio to the total weight. By default the number of rows.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by accuracy, or by a function of the
        true and the predicted classes.
    oob_importance : bool, default=False
        Measure each feature's permutation importance on the rows that a tree did not draw.
    voting : {"soft", "hard"}, default="soft"
        Average the trees' probabilities, or count their votes.
    n_jobs : int or None, default=-1
        Threads for training and prediction. The results do not depend on it.
    verbose : int, default=0
        Show a progress bar on standard error.

    The other parameters are `DecisionTreeClassifier`'s.

    Attributes
    ----------
    model_ : Forest
    oob_score_ : float
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        NaN for a row that every tree drew, or that has weight 0.
    oob_importances_ : ndarray of shape (n_features,)
        The mean accuracy that a tree loses when the feature is shuffled.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    """

    _balances_weight = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[[Array, Array], float] = False,
        oob_importance: bool = False,
        voting: str = "soft",
        class_weight: Any = None,
        missing: str = "best_side",
        nominal_splits: str = "binary",
        feature_costs: Any = None,
        cost_rule: str = "tan",
        cost_weight: float = 1.0,
        chi2_alpha: float | None = None,
        chi2_correction: bool = False,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on a table and its labels, or on a `Dataset`. A failed fit changes nothing."""
        n_trees = check_integer("n_estimators", self.n_estimators, 1)
        check_choice("voting", self.voting, ("soft", "hard"))
        metric = self.oob_score if callable(self.oob_score) else None
        scores = metric is not None or check_flag("oob_score", self.oob_score)
        permutes = check_flag("oob_importance", self.oob_importance)
        dataset, in_bag = self._weigh_classes(self._dataset(X, y, sample_weight)), None
        if scores or permutes:
            in_bag = np.zeros((n_trees, (len(dataset._labels) + 7) // 8), np.uint8)
        trees, packed = self._grow(dataset, n_trees, in_bag)
        schema = dataclasses.replace(dataset.schema, unknown=self.unknown)
        forest = Forest._of(schema, trees, packed, self.voting, self._impurity)
        results: dict[str, Any] = {"model_": forest}
        if in_bag is not None and scores:
            results |= score_out_of_bag(forest, dataset, in_bag, metric, self.n_jobs)
        if in_bag is not None and permutes:
            seeds = check_random_state(self.random_state).randint(2**32, size=n_trees, dtype="u4")
            results["oob_importances_"] = permutation_importances(
                packed, dataset, in_bag, seeds, self.n_jobs
            )
        return self._finish(results)

    def _rules(self, dataset: Dataset) -> dict[str, Any]:
        # Were ties to go to the first feature, early columns would seem more important.
        return super()._rules(dataset) | {"shuffle": True, "counts_values": False}

    def _grow(
        self, dataset: Dataset, n_trees: int, in_bag: Array | None
    ) -> tuple[list[Compact], list[Packed]]:
        alpha = check_number("ccp_alpha", self.ccp_alpha, 0)
        growth = self._growth(dataset, n_trees, self._count_draws(dataset))
        trees: dict[int, Compact] = {}
        packed: dict[int, Packed] = {}
        with _progress(n_trees, check_flag("verbose", self.verbose)) as advance:

            def deliver(index: int, tree: FlatTree) -> None:
                tree = Links(Totals(tree), self._impurity).cut(alpha) if alpha else tree
                trees[index], packed[index] = compact(tree), Packed(tree, 0)
                advance()

            growth.run(n_trees, deliver, in_bag)
        return [trees[i] for i in range(n_trees)], [packed[i] for i in range(n_trees)]

    def _count_draws(self, dataset: Dataset) -> int:
        if not check_flag("bootstrap", self.bootstrap):
            if self.oob_score or self.oob_importance or self.max_samples is not None:
                raise ValueError("oob_score, oob_importance and max_samples need bootstrap=True.")
            return 0
        if self.max_samples is None:
            return len(dataset._labels)
        if is_fraction(self.max_samples) and self.max_samples > 0:
            ratio = check_number("max_samples", self.max_samples, 0)
            n_draws = max(int(min(ratio * float(dataset._weights.sum()), 1e18)), 1)
            if n_draws < 10 <= ratio * len(dataset._labels):
                warn(
                    f"max_samples={ratio} of the total weight is only {counted(n_draws, 'row')} "
                    "a tree. Give it as an integer, or scale the weights to a mean of 1."
                )
        else:
            n_draws = check_integer("max_samples, unless a positive float,", self.max_samples, 1)
        if n_draws > _MOST_DRAWS:
            raise ValueError(f"max_samples asks for {n_draws:,} rows; the most is {_MOST_DRAWS:,}.")
        return n_draws


@contextlib.contextmanager
def _progress(n_trees: int, shown: bool) -> Iterator[Callable[[], object]]:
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
