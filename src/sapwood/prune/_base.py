"""What all pruners share: their two methods, and the checks of what they are given."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .._core import pruning
from .._core.tree import KIND_LEAF, FlatTree
from .._util import Array, warn
from ..data.dataset import Dataset
from ..models.tree import Tree

if TYPE_CHECKING:
    import pandas as pd

_LIGHT_MEAN_WEIGHT = 0.25


class Assessment(NamedTuple):
    """A pruner's view of each stored node."""

    estimates: dict[str, Array]
    decisions: Array
    pruned: FlatTree | None = None  # if the decisions alone do not give it
    unvisited: Array | None = None


def warn_if_light(total_weight: float, n_rows: int, reader: str) -> None:
    if total_weight < _LIGHT_MEAN_WEIGHT * n_rows:
        warn(
            f"{reader} reads weights as counts of rows, and their mean is only "
            f"{total_weight / n_rows:.3g}, so the tree may be far too small. "
            "Scale the weights to a mean of 1."
        )


class Pruner(BaseEstimator):
    """Its parameters are a scikit-learn estimator's, so `pruner__m` works in a grid search."""

    def prune(
        self,
        tree: Tree,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Tree:
        """A pruned copy of `tree`.

        `X`, `y` and `sample_weight` are the rows that it was grown on, and `X` may be their
        `Dataset`. `X_val` and `y_val` are other rows. A pruner ignores rows it does not need.
        """
        return self._prune(tree, self._prepare(tree, X, y, sample_weight))

    def report(
        self,
        tree: Tree,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> "pd.DataFrame":
        """Why `prune` does what it does: a row for each of `tree.nodes`.

        The columns are the node's `parent` and `weight`, its estimates `as_leaf` and
        `as_subtree`, any others that the pruner uses, and the `decision`: "leaf", "keep",
        "prune", "raise" or "not visited".
        """
        import pandas as pd

        rows = self._prepare(tree, X, y, sample_weight)
        assessment, nodes = self._assess(tree, rows), tree.nodes
        decisions = np.array(list(pruning.DECISIONS.values()), object)[assessment.decisions]
        if assessment.unvisited is not None:
            decisions[assessment.unvisited] = "not visited"
        decisions[tree._flat.nodes["kind"] == KIND_LEAF] = "leaf"
        columns = {"parent": nodes.parent, "weight": nodes.weight}
        columns |= {name: nodes._spread(values, 0) for name, values in assessment.estimates.items()}
        columns["decision"] = nodes._spread(decisions, "leaf")
        return pd.DataFrame(columns).rename_axis("node")

    def _prune(self, tree: Tree, rows: Dataset | None) -> Tree:
        assessment = self._assess(tree, rows)
        pruned = assessment.pruned or pruning.cut_back(tree._totals, assessment.decisions)
        return tree._with_nodes(pruned)

    def _prepare(self, tree: Tree, X: Any, y: Any, sample_weight: Any) -> Dataset | None:
        if not isinstance(tree, Tree):
            raise ValueError(
                f"A pruner takes a Tree, such as an estimator's model_, not {type(tree).__name__}."
            )
        self._check_parameters()
        warn_if_light(float(tree._flat.count_weights.sum()), tree._n_rows, type(self).__name__)
        if X is None or not self._needs_rows():
            return None
        if not isinstance(X, Dataset):
            return Dataset._by_schema(tree.schema, X, y, sample_weight)
        rows = X._with_sample_weight(sample_weight, None)
        if dataclasses.replace(rows.schema, unknown=tree.schema.unknown) != tree.schema:
            raise ValueError("The Dataset's features or classes are not those of the tree.")
        return rows

    def _needs_rows(self) -> bool:
        return False

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _assess(self, tree: Tree, rows: Dataset | None) -> Assessment:
        raise NotImplementedError
