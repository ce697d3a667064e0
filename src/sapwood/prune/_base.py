"""What all pruners share: their two methods, their part in a fit, and the checks of their input."""

from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._core.prune import count_based
from .._core.tree.flat_tree import KIND_LEAF, FlatTree
from .._old_pickles import stamped, upgraded
from .._util import Array, DataWarning, warn
from ..data.dataset import Dataset, Rows
from ..data.labels import are_light
from ..data.schema import Schema
from ..models.multi_output import MultiOutput
from ..models.tree import Tree
from ..models.wording.paths import all_paths, stored_paths
from ._rows import read_training, read_validation

_LIGHT_MEAN_WEIGHT = 0.25
_RAISE = list(count_based.DECISIONS.values()).index("raise")


class Assessment(NamedTuple):
    """A pruner's view of each stored node."""

    estimates: dict[str, Array]
    decisions: Array
    pruned: FlatTree | None = None  # if the decisions alone do not give it
    unvisited: Array | None = None


class Evidence(NamedTuple):
    """The rows that a pruner is given."""

    training: Dataset | None = None
    validation: Rows | None = None


class Grown(NamedTuple):
    tree: Tree  # or a `MultiOutput` of them, which no pruner takes
    facts: dict[str, Any]  # attributes for the fitted estimator


class Training(Protocol):
    """An estimator's fit, for a pruner that has a say in which rows the tree grows on."""

    validation: Rows | None

    @property
    def dataset(self) -> Dataset: ...
    def grow(self, rows: Array | None = None) -> Grown: ...
    def random(self) -> np.random.RandomState: ...


def check_tree(tree: object) -> None:
    if isinstance(tree, MultiOutput):
        raise ValueError(tree._refusal("A pruner"))
    if not isinstance(tree, Tree):
        raise ValueError(
            f"A pruner takes a Tree, such as an estimator's model_, not {type(tree).__name__}."
        )


def warn_if_light(total_weight: float, n_rows: int, reader: str) -> None:
    """Light sample weights are scaled, so only class weights can bring this about."""
    if total_weight < _LIGHT_MEAN_WEIGHT * n_rows:
        warn(
            f"{reader} reads weights as counts of rows, and with class_weight their mean is only "
            f"{total_weight / n_rows:.2g}, so the tree may be far too small. "
            "Scale the class weights up.",
            DataWarning,
        )


def _as_counts(tree: Tree) -> Tree:
    """A tree grown on light sample weights, with its counts scaled to its number of rows."""
    flat = tree._flat
    total = float(flat.count_weights.sum())
    if tree._c45 or not are_light(total, tree._n_rows):  # C4.5's are counts already
        return tree
    counts = flat.count_weights * (tree._n_rows / total)
    if np.allclose(counts, np.rint(counts), rtol=1e-9, atol=0):
        counts = np.rint(counts)
    return tree._with_nodes(
        FlatTree(
            flat.nodes, flat.members, flat.count_classes, counts, flat.n_categories, flat.n_classes
        ).with_values(flat.values, None)
    )


class Pruner(BaseEstimator):
    """Its parameters are a scikit-learn estimator's, so `pruner__m` works in a grid search."""

    _counts_weight: ClassVar[bool] = True  # whether the scale of the weights matters
    _regresses: ClassVar[bool] = False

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
        tree = self._read_tree(tree)
        return self._prune(tree, self._prepare(tree, X, y, sample_weight, X_val, y_val))

    def report(
        self,
        tree: Tree,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> pd.DataFrame:
        """Why `prune` does what it does: a row for each of `tree.nodes`.

        The columns are the node's `parent` and `weight`, its estimates `as_leaf` and
        `as_subtree`, any others that the pruner uses, and the `decision`: "leaf", "keep",
        "prune", "raise" or "not visited". The last, `path`, has the conditions that lead there.
        """
        tree = self._read_tree(tree)
        return self._report(tree, self._prepare(tree, X, y, sample_weight, X_val, y_val))

    def __getstate__(self) -> dict[str, Any]:
        return stamped(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded(type(self), state))

    def _report(self, tree: Tree, evidence: Evidence, empty_branches: bool = True) -> pd.DataFrame:
        assessment = self._assess(tree, evidence)
        decisions = np.array(list(count_based.DECISIONS.values()), object)[assessment.decisions]
        if assessment.unvisited is not None:
            decisions[assessment.unvisited] = "not visited"
        decisions[tree._flat.nodes["kind"] == KIND_LEAF] = "leaf"
        if not empty_branches:
            numbers = tree._numbering[0]
            columns = {"parent": np.r_[-1, numbers[tree._parents[1:]]], "weight": tree._weights}
            columns |= assessment.estimates | {"decision": decisions, "path": stored_paths(tree)}
            return pd.DataFrame(columns, pd.Index(numbers, name="node"))
        nodes = tree.nodes
        columns = {"parent": nodes.parent, "weight": nodes.weight}
        columns |= {name: nodes._spread(values, 0) for name, values in assessment.estimates.items()}
        columns["decision"] = nodes._spread(decisions, "leaf")
        return pd.DataFrame(columns | {"path": all_paths(tree)}).rename_axis("node")

    def _fit(self, training: Training) -> Grown:
        grown = training.grow()
        rows = training.dataset if self._needs_rows(grown.tree) else None
        evidence = Evidence(rows, training.validation)
        return grown._replace(tree=self._prune(grown.tree, evidence))

    def _prune(self, tree: Tree, evidence: Evidence) -> Tree:
        assessment = self._assess(tree, evidence)
        pruned = assessment.pruned or count_based.cut_back(tree._stats, assessment.decisions)
        if tree._growth is not None and (assessment.decisions == _RAISE).any():
            tree = tree._with_growth(tree._growth | {"raised": True})
        return tree._with_nodes(pruned)

    def _read_tree(self, tree: Tree) -> Tree:
        check_tree(tree)
        self._check_parameters()
        self._check_task(tree.schema)
        return _as_counts(tree) if self._counts_weight else tree

    def _prepare(
        self, tree: Tree, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any
    ) -> Evidence:
        if self._validates():
            return Evidence(validation=read_validation(tree.schema, X_val, y_val))
        if X is None or not self._needs_rows(tree):
            return Evidence()
        rows = read_training(tree.schema, X, y, sample_weight)
        is_scaled = not are_light(float(tree._flat.count_weights.sum()), len(rows._labels))
        return Evidence(rows._as_counts() if is_scaled else rows)

    def _check_task(self, schema: Schema) -> None:
        if schema._regression and not self._regresses:
            raise ValueError(
                f"{type(self).__name__} needs classes. Prune a regression tree by CCP or REP."
            )

    def _fits_by_counts(self, schema: Schema, validation: Rows | None) -> bool:
        """Whether, as an estimator's pruner, it reads the training weights as counts of rows."""
        return self._counts_weight

    def _needs_rows(self, tree: Tree) -> bool:
        return False

    def _validates(self) -> bool:
        """Whether it prunes by validation rows."""
        return False

    def _check_parameters(self) -> None:
        """Refuse bad values, if it has any parameters."""

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        raise NotImplementedError
