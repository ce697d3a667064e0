"""The single-tree estimators: three settings of one grower."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import pruning
from .._core.tree import C45_LEAST_GAP, FlatTree
from .._util import check_choice, check_number, name_some, warn
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.tree import Tree
from ..prune import EBP, MEP, PEP
from ..prune._base import Pruner, warn_if_light
from .base import Classifier

PRUNERS: dict[str, type[Pruner]] = {"ebp": EBP, "pep": PEP, "mep": MEP}


class _TreeClassifier(Classifier):
    def _train(self, dataset: Dataset, schema: Schema, rules: dict[str, Any]) -> dict[str, Any]:
        pruner, n_rows = self._pruner(), len(dataset._labels)
        if rules["c45"] or pruner is not None:
            reader = "C4.5" if rules["c45"] else type(pruner).__name__
            warn_if_light(float(dataset._weights.sum()), n_rows, reader)
        grown: dict[int, FlatTree] = {}
        self._growth(dataset, rules, 1, 0).run(1, grown.__setitem__)
        tree = Tree._of(schema, grown[0], c45=rules["c45"], n_rows=n_rows)
        if rules["c45"]:
            tree = tree._with_nodes(pruning.cut_back(tree._totals, pruning.collapse(tree._totals)))
        return {"model_": tree if pruner is None else pruner._prune(tree, dataset)}

    def _pruner(self) -> Pruner | None:
        if isinstance(self.pruner, Pruner):
            self.pruner._check_parameters()
            return self.pruner
        check_choice("pruner, unless it is a pruner object,", self.pruner, (None, *PRUNERS))
        return None if self.pruner is None else PRUNERS[self.pruner]()

    def _trees(self) -> Iterable[Tree]:
        return [self.model_]


class DecisionTreeClassifier(_TreeClassifier):
    """A binary tree with scikit-learn's defaults, that also takes text and missing values.

    Parameters
    ----------
    criterion : {"gini", "entropy", "gain_ratio"}, default="gini"
        Gain ratio ranks the features of at least average gain; thresholds go by gain.
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        Counts of rows, whatever their weight, or fractions of the training set.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the training weight in a leaf that is not empty.
    max_features : int, float, "sqrt" or "log2", optional
        How many features each node draws. By default all, and ties go to the first.
    min_impurity_decrease : float, default=0.0
        The least gain of a split, weighted by the node's share of the training set.
    class_weight : dict or "balanced", optional
    pruner : None, "ebp", "pep", "mep" or a pruner object, default=None
    missing : {"best_side", "fractional"}, default="best_side"
        Send missing values down the branch that scores best, or down all in proportion.
    nominal_splits : {"binary", "multiway"}, default="binary"
        Two sets of categories, or a branch for each.
    unknown : {"missing", "error"}, default="missing"
        What a category that training never saw counts as.
    categorical_features : list of names, positions or booleans, optional
        Columns of numbers to treat as nominal.
    random_state : int or RandomState, optional
        Matters only with `max_features`.
    n_jobs : int, optional
        Threads; -1 for all. The tree does not depend on it.

    Attributes
    ----------
    model_ : Tree
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = None,
        missing: str = "best_side",
        nominal_splits: str = "binary",
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ID3Classifier(_TreeClassifier):
    """ID3 (Quinlan 1986) with numeric thresholds. It splits even at zero gain, so it learns XOR.

    The parameters and attributes are `DecisionTreeClassifier`'s, but by default it uses entropy,
    a branch for each category, and fractional missing values.
    """

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = None,
        missing: str = "fractional",
        nominal_splits: str = "multiway",
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class C45Classifier(_TreeClassifier):
    """C4.5 (Quinlan 1993). With the defaults, it grows and prunes Weka's J48 tree node for node.

    Parameters
    ----------
    criterion : {"gain_ratio", "entropy"}, default="gain_ratio"
    min_branch_weight : float, default=2
        C4.5's M: at least two branches of a split must have this much known weight.
    pruner : None, "ebp", "pep", "mep" or a pruner object, default="ebp"
        Subtrees that save no training errors are collapsed even with None.

    The other parameters and the attributes are `DecisionTreeClassifier`'s, but by default it uses
    a branch for each category and fractional missing values.
    """

    _criteria = ("gain_ratio", "entropy")

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        min_branch_weight: float = 2,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = "ebp",
        missing: str = "fractional",
        nominal_splits: str = "multiway",
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _rules(self, dataset: Dataset) -> dict[str, Any]:
        least_weight = check_number("min_branch_weight", self.min_branch_weight, 0)
        too_fine = np.flatnonzero(dataset._columns.widest_gaps() <= C45_LEAST_GAP)
        if names := [dataset.schema.feature_names[j] for j in too_fine.tolist()]:
            warn(
                f"C4.5 does not cut between values within {C45_LEAST_GAP} of each other, and all "
                f"neighbouring values of {name_some(names)} are that close. Scale them up."
            )
        return super()._rules(dataset) | {"c45": True, "min_branch_weight": least_weight}
