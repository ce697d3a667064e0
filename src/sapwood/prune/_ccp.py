import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg

from .._core.prune import reduced_error
from .._util import Array, check_choice, check_flag, check_integer, check_number
from ..data.dataset import Rows
from ..data.schema import Schema
from ..models.tree import Tree
from ._base import Assessment, Evidence, Grown, Pruner, Training, check_tree, warn_if_light
from ._folds import deal_folds
from ._links import Links, typical_alphas
from ._rows import read_validation, validation_errors


class CCP(Pruner):
    """Cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984).

    It finds the smallest pruning with the least training cost plus `alpha` for each leaf.

    Parameters
    ----------
    alpha : float, optional
        More prunes more. By default it is chosen on `X_val` and `y_val` or, as an estimator's
        `pruner`, by cross-validation; the estimator keeps the choice in `pruner_alpha_`.
    cv : int, default=10
        The number of stratified folds. Each grows a tree.
    cost : {"errors", "impurity", "gini", "entropy"}, default="errors"
        "impurity" is the one that the tree was grown by, and gives scikit-learn's `ccp_alpha`.
        In regression, both it and "errors" are the squared error.
    one_se : bool, default=True
        Choose the smallest tree within one standard error of the fewest errors, rather than the
        smallest with the fewest.

    Examples
    --------
    >>> from sapwood import Tree
    >>> from sapwood.prune import CCP
    >>> tree = Tree.from_counts("([8,4] [7,1] [1,3])")  # class counts
    >>> CCP(alpha=0.1).prune(tree).n_leaves, CCP(alpha=0.2).prune(tree).n_leaves
    (2, 1)
    """

    _counts_weight, _regresses = False, True

    def __init__(
        self, alpha: float | None = None, cv: int = 10, cost: str = "errors", one_se: bool = True
    ) -> None:
        self.alpha = alpha
        self.cv = cv
        self.cost = cost
        self.one_se = one_se

    def path(self, tree: Tree, *, X_val: Any = None, y_val: Any = None) -> pd.DataFrame:
        """Every pruning of `tree`, largest first.

        The columns are the `alpha` from which it is the best, its `n_leaves`, its training `cost`
        for each unit of weight and, given such rows, its `validation_errors`.
        """
        check_tree(tree)
        self._check_parameters()
        links = self._links(tree)
        columns = {
            "alpha": links.alphas,
            "n_leaves": links.count_leaves(),
            "cost": links.sums(links.alphas, links.costs),
        }
        if rows := read_validation(tree.schema, X_val, y_val):
            columns["validation_errors"] = links.sums(links.alphas, *validation_errors(tree, rows))
        return pd.DataFrame(columns)

    def _check_parameters(self) -> None:
        if self.alpha is not None and self.alpha != math.inf:
            check_number("alpha", self.alpha, 0)
        check_integer("cv", self.cv, 2)
        check_choice("cost", self.cost, ("errors", "impurity", "gini", "entropy"))
        check_flag("one_se", self.one_se)

    def _validates(self) -> bool:
        return self.alpha is None

    def _fits_by_counts(self, schema: Schema, validation: Rows | None) -> bool:
        cross_validates = self.alpha is None and validation is None
        return cross_validates and self.one_se and not schema._regression

    def _links(self, tree: Tree) -> Links:
        if tree.schema._regression and self.cost in ("gini", "entropy"):
            raise ValueError(f"cost={self.cost!r} needs classes.")
        return Links(tree._stats, tree._impurity if self.cost == "impurity" else self.cost)

    def _fit(self, training: Training) -> Grown:
        grown = training.grow()
        links = self._links(grown.tree)
        if self.alpha is None and training.validation is None:
            alpha = self._cross_validate(links.alphas, training)
        else:
            alpha = self._alpha(grown.tree, links, training.validation)
        tree = grown.tree._with_nodes(links.cut(alpha))
        return Grown(tree, grown.facts | {"pruner_alpha_": alpha})

    def _cross_validate(self, alphas: Array, training: Training) -> float:
        if len(alphas) == 1:
            return 0.0
        dataset = training.dataset
        if self.one_se and not dataset.schema._regression:
            warn_if_light(float(dataset._weights.sum()), len(dataset._labels), "CCP's 1-SE rule")
        folds = deal_folds(dataset._strata, self.cv, training.random())
        trials = ((training.grow(kept).tree, dataset._take(held)) for kept, held in folds)
        return float(alphas[self._choose(typical_alphas(alphas), trials)])

    def _alpha(self, tree: Tree, links: Links, rows: Rows | None) -> float:
        if self.alpha is not None:
            return float(self.alpha)
        if rows is None:
            raise ValueError(
                "CCP needs an alpha, or X_val and y_val to choose one by. To cross-validate it has "
                "to grow trees, so fit an estimator with pruner='ccp'."
            )
        return float(links.alphas[self._choose(links.alphas, [(tree, rows)])])

    def _choose(self, alphas: Array, trials: Iterable[tuple[Tree, Rows]]) -> int:
        """The place of the best alpha, by each tree's errors on its rows."""
        errors, weight, regressions = np.zeros(len(alphas)), 0.0, []
        for tree, rows in trials:
            errors += self._links(tree).sums(alphas, *validation_errors(tree, rows))
            weight += float(rows.weights.sum())
            regressions += [(tree, rows)] * tree.schema._regression
        spread = self._spread(float(alphas[errors.argmin()]), regressions) if regressions else None
        return self._last_within(errors, weight, spread)

    def _last_within(self, errors: Array, weight: float, spread: float | None = None) -> int:
        """Of a standard error of the least. Without a `spread`, that is a rate's."""
        least = errors.min() / weight
        if spread is not None:
            slack = 1e-12 * least
        else:
            spread, slack = math.sqrt(max(least * (1 - least), 0) / weight), 1e-12
        return int(np.flatnonzero(errors / weight <= least + self.one_se * spread + slack)[-1])

    def _spread(self, alpha: float, trials: list[tuple[Tree, Rows]]) -> float:
        """The standard error of the mean squared error."""
        losses, weights = [], np.concatenate([rows.weights for _, rows in trials])
        for tree, rows in trials:
            pruned = tree._with_nodes(self._links(tree).cut(alpha))
            predicted = pruned._probabilities(rows.coded_by(tree.schema).matrix, None)[:, 0]
            losses.append((predicted - rows.labels) ** 2)
        loss, shares = np.concatenate(losses), weights / weights.sum()
        return float(scipy.linalg.norm(shares * (loss - shares @ loss)))

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        links = self._links(tree)
        alpha = self._alpha(tree, links, evidence.validation)
        # From an alpha above the root's cost, every tree is one leaf.
        charge = min(alpha, links.unit + links.costs[0]) * (tree._stats.weight() > 0)
        costs = np.stack([links.costs + charge, (links.costs + charge) * ~links.is_test])
        estimates = {
            "as_leaf": costs[0],
            "as_subtree": reduced_error.reduced_error(tree._flat, costs, False)[0],
            "alpha": np.where(links.is_test, links.node_alphas, 0),
        }
        return Assessment(estimates, links.decisions(alpha))
