"""Hands a dataset and its settings to the core's grower."""

import math
from typing import Any

import numpy as np

from .._core.criteria.registry import CRITERIA
from .._core.grow.scheduler import COST_RULES, MISSING, NOMINAL_SPLITS, STRATEGIES, Scheduler
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import InnerTeam, Team
from .._util import Array, name_some
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.costs import read_costs
from .constraints import check_combination, check_counts, read_directions, warn_if_friedman
from .rare_values import shrunk_features
from .settings import GrowthSettings, allows_missing_tests, draw_seed, is_fraction, member_seed

_UNLIMITED = 2**31 - 1
# In cells times trees times classes squared: even the deepest tree is done before Ctrl-C matters.
_BRIEF_WORK = 20_000
# Work is counted in a tree's rows, of a usual number of features tried at each node.
_USUAL_FEATURES, _DRAWS_PER_ROW = 6, 25
_LEAST_SHARED_TREE, _TREE_ROWS_PER_THREAD, _ROWS_PER_THREAD = 2_500, 500, 12_000

# Tests replace this to force each way of finding a split. It never changes the tree.
STRATEGY = "auto"


def make_scheduler(
    dataset: Dataset,
    settings: GrowthSettings,
    *,
    n_trees: int = 1,
    n_draws: int = 0,
    seed: int | None = None,
    sample_team: InnerTeam | None = None,
    **changes: object,
) -> Scheduler:
    """`changes` replace some of the `core_params`.

    With a `sample_team`, the dataset is the sample that one tree has drawn, and that team grows it.
    """
    params = core_params(dataset, settings, is_sample=sample_team is not None) | changes
    are_draws = sample_team is not None and not (dataset._weights % 1).any()
    params["bootstraps"] = n_draws > 0 or are_draws
    n_classes = tuple(len(schema.classes) for schema in dataset._schemas)
    n_cells = max(len(dataset._labels), n_draws) * len(dataset.schema.kinds) * n_trees
    n_sums = sum(count or 2 for count in n_classes)
    team = Team(1, brief=n_cells * n_sums**2 <= _BRIEF_WORK)
    if seed is None:
        seed = draw_seed(settings.random_state) if params["shuffle"] else 0
    rows = dataset._columns, dataset._all_labels, n_classes, dataset._weights
    scheduler = Scheduler(*rows, params, sample_team or team, seed, n_draws)
    # Once identical rows are merged, what is left of the work may be mostly the draws.
    n_rows = min(scheduler.n_rows, n_draws or scheduler.n_rows) + n_draws // _DRAWS_PER_ROW
    n_tried = feature_count(settings.max_features, len(dataset.schema.kinds))
    repaid = _threads_repaid(n_rows * max(n_tried // _USUAL_FEATURES, 1), n_trees)
    team.n_threads = count_threads(settings.n_jobs, repaid)
    return scheduler


def _threads_repaid(tree_rows: int, n_trees: int) -> int:
    """Handing a tree over takes the GIL, which costs small trees more than a thread gains."""
    if tree_rows < _LEAST_SHARED_TREE:
        return 1
    return min(tree_rows // _TREE_ROWS_PER_THREAD, tree_rows * n_trees // _ROWS_PER_THREAD)


def core_params(
    dataset: Dataset, settings: GrowthSettings, *, is_sample: bool = False
) -> dict[str, Any]:
    """The fields of the core's `GrowthParams`, and the arrays that have an entry for each feature.

    It refuses the settings that do not suit these rows. A sample's table has been judged already.
    """
    if not is_sample:
        warn_if_friedman(settings.criterion)
        if settings.criterion == "poisson":
            check_counts(dataset._all_labels)
    directions = read_directions(settings, dataset)
    check_combination(settings, dataset, directions is not None)
    n_rows, n_features = len(dataset._labels), len(dataset.schema.kinds)
    criterion, is_random = CRITERIA[settings.criterion], settings.splitter == "random"
    max_features = feature_count(settings.max_features, n_features)
    is_member = settings.algorithm == "forest" or member_seed(settings.random_state) is not None
    splits_missing = settings.missing == "separate" and allows_missing_tests(settings.split_missing)
    # These set a gain against more than other gains, so shrinking alone does not guard them.
    needs_test = settings.is_c45 or criterion.by_ratio
    needs_test |= settings.feature_costs is not None or settings.chi2_alpha is not None
    return {
        "task": criterion.task,
        "impurity": criterion.impurity,
        "ratio": criterion.by_ratio,
        "c45": settings.is_c45,
        "missing": MISSING[settings.missing],
        "min_row_share": settings.min_row_share,
        "split_missing": splits_missing or settings.missing == "best_side",
        "nominal_kind": NOMINAL_SPLITS[settings.nominal_kind],
        "shrunk": shrunk_features(dataset, settings),
        "tests_effects": settings.nominal_rule == "auto" and needs_test,
        "explores": is_member,
        "cost_rule": COST_RULES[None if settings.feature_costs is None else settings.cost_rule],
        "charges": _charges(settings, dataset.schema),
        "chi2_alpha": settings.chi2_alpha or 0.0,
        "chi2_correction": settings.chi2_alpha is not None and settings.chi2_correction,
        "counts_values": settings.algorithm != "forest",
        "random": is_random,
        "directions": directions,
        # In a forest, were ties to go to the first feature, early ones would seem more important.
        "shuffle": max_features < n_features or is_random or is_member,
        "max_features": max_features,
        "max_depth": min(settings.max_depth or _UNLIMITED, _UNLIMITED),
        "max_leaves": min(settings.max_leaf_nodes or 0, _UNLIMITED),
        "balances": False,
        "min_samples_split": row_count(settings.min_samples_split, 2, n_rows),
        "min_samples_leaf": row_count(settings.min_samples_leaf, 1, n_rows),
        "min_weight_fraction_leaf": settings.min_weight_fraction_leaf,
        "min_branch_weight": settings.min_branch_weight,
        "min_gap": settings.min_gap,
        "min_impurity_decrease": settings.min_impurity_decrease,
        "strategy": STRATEGIES[STRATEGY],
    }


def row_count(value: float, least: int, n_rows: int) -> int:
    """A count of rows, from one or from a fraction of them all."""
    if is_fraction(value):
        return max(math.ceil(float(value) * n_rows), least)
    return min(int(value), _UNLIMITED)


def feature_count(max_features: float | str | None, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        count = math.isqrt(n_features) if max_features == "sqrt" else n_features.bit_length() - 1
    elif is_fraction(max_features):
        count = int(max_features * n_features)
    else:
        count = min(int(max_features), n_features)
    return max(count, 1)


def _charges(settings: GrowthSettings, schema: Schema) -> Array:
    """The logarithm of what each feature's gain is divided by."""
    if settings.feature_costs is None:
        return np.zeros(len(schema.kinds))
    costs = read_costs(settings.feature_costs, schema)
    if settings.criterion == "gini":
        raise ValueError("feature_costs are set against bits of gain. Use criterion='entropy'.")
    if settings.cost_rule == "nunez":
        return np.asarray(float(settings.cost_weight) * np.log1p(costs))
    if free := [schema.feature_names[j] for j in np.flatnonzero(costs == 0).tolist()]:
        raise ValueError(
            f"cost_rule='tan' divides by the cost, which is 0 for {name_some(free)}. "
            "cost_rule='nunez' allows that."
        )
    if settings.cost_weight != 1:
        raise ValueError("cost_weight is the exponent of cost_rule='nunez'; 'tan' has none.")
    return np.asarray(np.log(costs))
