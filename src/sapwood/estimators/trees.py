"""The single-tree estimators: settings of one grower."""

from typing import Any, ClassVar

from ..prune._base import Pruner
from ..training.constraints import warn_if_friedman
from .base import Classifier, Regressor
from .base_tree import BatchTree


class DecisionTreeClassifier(Classifier, BatchTree):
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
    shrinkage : float or "cv", optional
        After any pruning, pull each node's prediction towards its ancestors', the more so the
        fewer rows they have. 10 is a safe value, and "cv" chooses one in five folds.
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
    shrinkage_ : float
        With `shrinkage`, the one that it used.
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

    _fixed_settings: ClassVar = {"algorithm": "cart"}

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
        shrinkage: float | str | None = None,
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
        self.shrinkage = shrinkage


class DecisionTreeRegressor(Regressor, BatchTree):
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

    _fixed_settings: ClassVar = {"algorithm": "cart"}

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
        shrinkage: float | str | None = None,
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
        self.shrinkage = shrinkage


class ID3Classifier(Classifier, BatchTree):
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

    _fixed_settings: ClassVar = {"algorithm": "id3"}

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
        shrinkage: float | str | None = None,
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
        self.shrinkage = shrinkage


class C45Classifier(Classifier, BatchTree):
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

    _fixed_settings: ClassVar = {"algorithm": "c45"}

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
        shrinkage: float | str | None = None,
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
        self.shrinkage = shrinkage
