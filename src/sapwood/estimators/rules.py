"""The estimator that prunes a tree's paths into a list of rules."""

from typing import Any, ClassVar, Self

from .._core.rules.drop_conditions import ESTIMATES
from .._util import check_choice
from ..models.rule_list import RuleList
from ..prune._ebp import EBP
from ..prune._rule_pruning import Judge
from ..training.class_weights import validation_rows
from ..training.rows import check_dense, training_rows
from ..training.rules import fit_rules
from .base import Classifier, Estimator, set_fitted, settings_of


class RuleClassifier(Classifier, Estimator):
    """Rule post-pruning: the paths of an unpruned C4.5 tree, each shortened, as an ordered list.

    Parameters
    ----------
    method : {"c45", "simple"}, default="c45"
        Quinlan's c4.5rules (1993) keeps a few rules for each class. The simple method (Mitchell
        1997) keeps them all, ordered by estimated error.
    estimate : {"pessimistic", "textbook", "observed"}, default="pessimistic"
        A rule's error rate: C4.5's upper limit, the observed rate plus 1.96 standard errors, or the
        observed rate alone, which suits validation rows. "c45" takes only the first.
    confidence : float, default=0.25
        Of the pessimistic limit. Above 0 and at most 0.5; less prunes more.
    random_state : int or RandomState, default=0
        For the search among subsets of rules, and as in `C45Classifier`.

    The other parameters are `C45Classifier`'s, and shape the tree.

    Attributes
    ----------
    model_ : RuleList
    classes_, n_classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sapwood import RuleClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> RuleClassifier().fit(X * 5, y * 5).predict([["rain"]]).tolist()
    ['no']
    """

    _fixed_settings: ClassVar = {"algorithm": "c45"}
    _takes_sparse = False

    model_: RuleList
    n_outputs_: int
    window_rounds_: int
    window_size_: int

    def __init__(
        self,
        *,
        method: str = "c45",
        estimate: str = "pessimistic",
        confidence: float = 0.25,
        criterion: str = "gain_ratio",
        min_branch_weight: float = 2,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        class_weight: Any = None,
        missing: str = "fractional",
        nominal_splits: str = "auto",
        feature_costs: Any = None,
        cost_rule: str = "tan",
        cost_weight: float = 1.0,
        chi2_alpha: float | None = None,
        chi2_correction: bool = False,
        window: int | str | None = None,
        window_trials: int = 1,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        min_gap: float = 0.0,
    ) -> None:
        self.method = method
        self.estimate = estimate
        self.confidence = confidence
        self.criterion = criterion
        self.min_branch_weight = min_branch_weight
        self.min_gap = min_gap
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.class_weight = class_weight
        self.missing = missing
        self.nominal_splits = nominal_splits
        self.feature_costs = feature_costs
        self.cost_rule = cost_rule
        self.cost_weight = cost_weight
        self.chi2_alpha = chi2_alpha
        self.chi2_correction = chi2_correction
        self.window = window
        self.window_trials = window_trials
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a table and its labels, or on a `Dataset`. A failed fit changes nothing.

        The simple method estimates error rates on `X_val` and `y_val`, if they are given.
        """
        settings, judge = settings_of(self), self._judge()
        dataset = training_rows(settings, X, y, sample_weight)
        check_dense(dataset, type(self).__name__)
        validation = validation_rows(dataset, settings, X_val, y_val)
        rules, facts = fit_rules(dataset, settings, self.method, judge, validation)
        return set_fitted(self, rules, facts | {"model_": rules})

    def _judge(self) -> Judge:
        check_choice("method", self.method, ("c45", "simple"))
        check_choice("estimate", self.estimate, ESTIMATES)
        if self.method == "c45" and self.estimate != "pessimistic":
            raise ValueError(f"estimate={self.estimate!r} needs method='simple'.")
        (limit := EBP(self.confidence))._check_parameters()
        return Judge(self.estimate, limit._confidence())
