"""The single-tree estimators: settings of one grower."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._util import check_number
from ..data.dataset import Dataset, Rows
from ..models.multi_output import each_output, join_outputs
from ..prune._base import Pruner
from ..prune._links import Links
from ..prune._names import find_pruner
from .base import Classifier, Regressor
from .inspection import OfTrees
from .modes import warn_if_friedman
from .parameters import has_recorded_parameters
from .settings import feature_count
from .split_report import split_report
from .tiny_targets import reduced
from .training import TreeTraining

if TYPE_CHECKING:
    import pandas as pd


class _SingleTree(OfTrees):
    _c45: ClassVar[bool] = False

    model_: Any  # a Tree, or a MultiOutput of them
    n_outputs_: int
    max_features_: int
    pruner_alpha_: float
    window_rounds_: int
    window_size_: int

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

        `X_val` and `y_val` are other rows, for REP to prune by or for CCP to choose its alpha by.
        """
        pruner, given = find_pruner(self.pruner), self._dataset(X, y, sample_weight)
        validation = self._validation(given, X_val, y_val)
        if validation is not None and (pruner is None or not pruner._validates()):
            raise ValueError(
                f"Validation rows are for REP, or CCP without an alpha; pruner={self.pruner!r} "
                "would not use them."
            )
        given = self._scaled(given, pruner, validation)
        factor = 1.0 if getattr(pruner, "alpha", None) else self._magnification(given)
        if validation is not None and factor != 1:
            validation = validation._replace(labels=validation.labels * factor)
        dataset = self._weigh_classes(given)._targets_times(factor)
        tree, facts = self._training(dataset, validation).fit(pruner)
        if factor != 1:
            outputs = [own._with_nodes(reduced(own._flat, factor)) for own in each_output(tree)]
            tree = join_outputs(outputs)
            if "pruner_alpha_" in facts:
                facts["pruner_alpha_"] /= factor * factor
        facts["max_features_"] = feature_count(self.max_features, len(tree.schema.kinds))
        return self._finish(facts | {"model_": tree})

    def split_report(
        self,
        X: Any,
        y: Any = None,
        node: int = 0,
        feature: str | int | None = None,
        *,
        sample_weight: Any = None,
    ) -> "pd.DataFrame":
        """Why a node has its test: what each feature offered there, and why the others lost.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Rows whose counts are not the node's are refused.
        node : int, default=0
            An index into `model_.nodes`. The root is 0.
        feature : str or int, optional
            List every cut of this numeric feature instead.

        Returns
        -------
        DataFrame
            A row for each feature, by name, or for each cut. `gain` is in the criterion's own
            unit, such as bits, and C4.5's `penalty` for a threshold is already taken off it. Then
            come `split_info`, `gain_ratio`, the `threshold`, whether the test was `chosen`,
            whether subtree raising `raised` it here, the `test` in words, and the `reason`.
        """
        check_is_fitted(self)
        growth = getattr(self.model_, "_growth", None)
        if growth and not has_recorded_parameters(self, growth):
            raise ValueError(
                "The parameters have changed since the fit. Set them back, or fit again."
            )
        return split_report(self, self.model_, X, y, sample_weight, node, feature)

    def get_depth(self) -> int:
        """The number of tests on the longest path."""
        check_is_fitted(self)
        return int(each_output(self.model_)[0].depth)

    def get_n_leaves(self) -> int:
        """The number of leaves, empty branches included."""
        check_is_fitted(self)
        return int(each_output(self.model_)[0].n_leaves)

    def decision_path(self, X: Any) -> Any:
        """A CSR matrix with a 1 for each of `model_.nodes` on each row's way to its `apply`."""
        return self._paths(X)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Each distinct pruning that `ccp_alpha` can give: its `ccp_alphas` and `impurities`."""
        unpruned = clone(self).set_params(ccp_alpha=0.0, pruner=None)
        stats = [own._stats for own in each_output(unpruned.fit(X, y, sample_weight).model_)]
        links = Links(stats[0], self._impurity, stats[1:])
        return Bunch(ccp_alphas=links.alphas, impurities=links.sums(links.alphas, links.costs))

    def _scaled(self, given: Dataset, pruner: Pruner | None, validation: Rows | None) -> Dataset:
        """Light weights as counts, if their scale matters. Windows are judged as EBP would."""
        grows_by_counts = self._c45 or self.chi2_alpha is not None or self.window_trials != 1
        if grows_by_counts or (pruner and pruner._fits_by_counts(given.schema, validation)):
            return given._as_counts()
        return given

    def _training(
        self, dataset: Dataset, validation: Rows | None = None, *, shared: bool = False
    ) -> TreeTraining:
        return TreeTraining(self, dataset, validation, shared)


class DecisionTreeClassifier(Classifier, _SingleTree):
    """A binary tree with scikit-learn's defaults, that also takes text and missing values.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "gain_ratio"}, default="gini"
        Gain ratio ranks the features of at least average gain; thresholds go by gain.
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        Counts of rows, whatever their weight, or fractions of the training set.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the training weight in a leaf that is not empty.
    max_features : int, float, "sqrt" or "log2", optional
        How many features each node draws. By default all, and ties go to the first.
    max_leaf_nodes : int, optional
        Make the best splits first, up to this many leaves. Empty branches do not count.
    min_impurity_decrease : float, default=0.0
        The least gain of a split, weighted by the node's share of the training set.
    ccp_alpha : float, default=0.0
        Cost-complexity pruning by impurity, as in scikit-learn. It comes before `pruner`.
    class_weight : dict, "balanced", or a dict for each output, optional
    pruner : None, "pep", "mep", "ebp", "mdl", "ccp", "rep" or a pruner object, default=None
    missing : str, default="best_side"
        Where a missing value goes: down the branch that scores best ("best_side"); down all in
        proportion ("fractional"); with the node's most common value or median ("most_common"),
        in training that of the row's class ("most_common_in_class"); or as a category of its
        own, and above any threshold ("separate").
    min_row_share : float, default=0.0
        Under "fractional", a row is not divided into parts smaller than this, such as 0.1, but
        goes on whole down the heaviest branch. That speeds up training where much is missing.
    nominal_splits : {"auto", "binary", "shrunk", "multiway", "grouped"}, default="auto"
        The best two sets of categories ("binary"); two sets chosen with the noise of rare values
        discounted ("shrunk"); a branch for each; or C4.5's value groups. "auto" is "binary", but
        it shrinks a column of mostly rare values, and never tests an identifier.
    feature_costs : mapping by name, or sequence, optional
        What it costs to know a feature; 1 if the mapping leaves it out. Features are then ranked
        by `cost_rule`, which needs a criterion other than Gini.
    cost_rule : {"tan", "nunez"}, default="tan"
        `gain**2 / cost`, or `(2**gain - 1) / (cost + 1)**cost_weight`.
    cost_weight : float, default=1.0
        From 0 to 1.
    chi2_alpha : float, optional
        A split must pass a chi-square test at this level, such as 0.05.
    chi2_correction : bool, default=False
        Multiply a threshold's p-value by the number of thresholds tried.
    window : "auto" or int, optional
        Grow on this many rows, then add some that the tree gets wrong, until it gets none wrong.
    window_trials : int, default=1
        Start over this many times, and keep the tree with the lowest pessimistic error.
    unknown : {"missing", "error"}, default="missing"
        What a category that training never saw counts as.
    categorical_features : list of names, positions or booleans, optional
        Columns of numbers to treat as nominal.
    random_state : int or RandomState, optional
        Matters with `max_features`, `splitter`, `window`, and pruners that hold rows out.
    splitter : {"best", "random"}, default="best"
        Whether each feature offers its best cut, or one drawn at random.
    monotonic_cst : sequence or mapping by name, optional
        1 for a feature that must never lower the prediction, -1 for one that must never raise it,
        and 0 for any other. With two classes, the prediction is the second one's probability.
    n_jobs : int, optional
        Threads; -1 for all. The tree does not depend on it.

    Attributes
    ----------
    model_ : Tree, or MultiOutput if y has several columns
    pruner_alpha_ : float
        With CCP, the alpha that it used.
    window_rounds_, window_size_ : int
        With `window`, how many trees were grown, and the rows in the last window.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_, tree_
        As in scikit-learn.

    Examples
    --------
    >>> from sapwood import DecisionTreeClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> DecisionTreeClassifier().fit(X, y).predict([["rain"]]).tolist()
    ['no']
    """

    _takes_outputs, _keeps_declared_classes, _usual_splits = True, False, "binary"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = None,
        missing: str = "best_side",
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
        random_state: Any = None,
        monotonic_cst: Any = None,
        n_jobs: int | None = None,
        min_row_share: float = 0.0,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.pruner = pruner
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
        self.monotonic_cst = monotonic_cst
        self.n_jobs = n_jobs
        self.min_row_share = min_row_share


class DecisionTreeRegressor(Regressor, _SingleTree):
    """A regression tree, that also takes text and missing values.

    The parameters and attributes are `DecisionTreeClassifier`'s, less those that need classes. Its
    `pruner` may be "ccp" or "rep".

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        Under "absolute_error" a leaf predicts its median. "poisson" is for counts.

    Examples
    --------
    >>> from sapwood import DecisionTreeRegressor
    >>> X, y = [[1], [2], [10], [11]], [5, 7, 20, 22]
    >>> DecisionTreeRegressor(max_depth=1).fit(X, y).predict([[0], [12]]).tolist()
    [6.0, 21.0]
    """

    _takes_outputs, _keeps_declared_classes, _usual_splits = True, False, "binary"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        pruner: str | Pruner | None = None,
        missing: str = "best_side",
        nominal_splits: str = "auto",
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        monotonic_cst: Any = None,
        n_jobs: int | None = None,
        min_row_share: float = 0.0,
    ) -> None:
        self.criterion = warn_if_friedman(criterion)
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.pruner = pruner
        self.missing = missing
        self.nominal_splits = nominal_splits
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.monotonic_cst = monotonic_cst
        self.n_jobs = n_jobs
        self.min_row_share = min_row_share


class ID3Classifier(Classifier, _SingleTree):
    """ID3 (Quinlan 1986) with numeric thresholds. It splits even at zero gain, so it learns XOR.

    The parameters and attributes are `DecisionTreeClassifier`'s, but by default it uses entropy,
    a branch for each category, and fractional missing values. It has one more:

    Parameters
    ----------
    split_missing : "auto" or bool, default="auto"
        Let a test part a numeric feature's known values from its missing ones, as "best_side"
        always may. "auto" does so under `missing="separate"`.

    Examples
    --------
    >>> from sapwood import ID3Classifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> ID3Classifier().fit(X, y).split_report(X, y).gain.round(3).to_dict()
    {'x0': 1.0}
    """

    _shrinks_rare_values = False

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = None,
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
        random_state: Any = None,
        n_jobs: int | None = None,
        split_missing: bool | str = "auto",
        min_row_share: float = 0.0,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.pruner = pruner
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
        self.split_missing = split_missing
        self.min_row_share = min_row_share


class C45Classifier(Classifier, _SingleTree):
    """C4.5 (Quinlan 1993), with error-based pruning.

    With `min_gap=1e-5` and `nominal_splits="multiway"`, the tree is Weka's J48's node for node.

    Parameters
    ----------
    criterion : {"gain_ratio", "entropy"}, default="gain_ratio"
    min_branch_weight : float, default=2
        C4.5's M: at least two branches of a split must have this much known weight.
    min_gap : float, default=0.0
        Neighbouring values that are no further apart than this are not parted.
    pruner : None, "pep", "mep", "ebp", "mdl", "ccp", "rep" or a pruner object, default="ebp"
        Subtrees that save no training errors are collapsed even with None.

    The other parameters and the attributes are `DecisionTreeClassifier`'s, but by default it uses
    a branch for each category and fractional missing values, and it has no `min_row_share`.

    Examples
    --------
    >>> from sapwood import C45Classifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> print(C45Classifier().fit(X, y).model_)
    x0 = rain: no (2)
    x0 = sunny: yes (2)
    <BLANKLINE>
    2 leaves, 3 nodes, depth 1
    """

    _c45 = True
    _criteria = ("gain_ratio", "entropy", "log_loss")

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
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        pruner: str | Pruner | None = "ebp",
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
        random_state: Any = None,
        n_jobs: int | None = None,
        min_gap: float = 0.0,
    ) -> None:
        self.criterion = criterion
        self.min_branch_weight = min_branch_weight
        self.min_gap = min_gap
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.pruner = pruner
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

    def _growth_params(self, dataset: Dataset) -> dict[str, Any]:
        return super()._growth_params(dataset) | {
            "c45": True,
            "min_branch_weight": check_number("min_branch_weight", self.min_branch_weight, 0),
            "min_gap": check_number("min_gap", self.min_gap, 0),
        }
