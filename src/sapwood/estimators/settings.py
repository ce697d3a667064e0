"""Checks an estimator's parameters and turns them into the grower's settings."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._core.criteria.registry import CRITERIA
from .._core.grow.scheduler import COST_RULES, MISSING, NOMINAL_SPLITS, STRATEGIES
from .._util import Array, check_choice, check_flag, check_integer, check_number, name_some
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..models.costs import read_costs
from .modes import check_modes, read_directions, warn_if_friedman
from .rare_values import check_orders, shrunk_features, too_many_orders

_UNLIMITED = 2**31 - 1
# Grouping takes time as the cube of the categories at a node.
_MOST_GROUPED = 1024

# Tests replace this to force each way of finding a split. It never changes the tree.
STRATEGY = "auto"


def is_fraction(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)


def is_member_seed(random_state: object) -> bool:
    """Whether it is the 64-bit seed of a forest's tree, which is too large for NumPy's."""
    return isinstance(random_state, numbers.Integral) and 2**32 <= int(random_state) < 2**64


def random_stream(random_state: Any) -> np.random.RandomState:
    if is_member_seed(random_state):
        return np.random.RandomState(divmod(int(random_state), 2**32))
    stream: np.random.RandomState = check_random_state(random_state)
    return stream


def row_count(name: str, value: Any, least: int, n_rows: int) -> int:
    if is_fraction(value) and 0 < value <= 1:
        return max(math.ceil(float(value) * n_rows), least)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(
            f"The {name!r} parameter must be an int in the range [{least}, inf) or a float in the "
            f"range (0.0, 1.0], not {value!r}."
        )
    return min(int(value), _UNLIMITED)


def feature_count(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        check_choice("max_features, if text,", value, ("sqrt", "log2"))
        return max(math.isqrt(n_features) if value == "sqrt" else n_features.bit_length() - 1, 1)
    if not is_fraction(value):
        return min(check_integer("max_features", value, 1), n_features)
    if not 0 < value <= 1:
        raise ValueError(f"max_features must be an integer or a fraction in (0, 1], not {value!r}.")
    return max(int(value * n_features), 1)


def _check_groupable(schema: Schema) -> None:
    if too_many := np.flatnonzero(schema._n_categories > _MOST_GROUPED).tolist():
        raise ValueError(
            f"nominal_splits='grouped' takes up to {_MOST_GROUPED:,} categories, and there are "
            f"more in {name_some([schema.feature_names[j] for j in too_many])}. Use 'shrunk'."
        )


def nominal_splits_of(estimator: Any) -> str:
    """The parameter, checked. For a forest, "auto" is "shrunk"."""
    chosen: str = estimator.nominal_splits
    check_choice("nominal_splits", chosen, ("auto", *NOMINAL_SPLITS))
    return "shrunk" if chosen == "auto" and estimator._usual_splits == "shrunk" else chosen


def _nominal_rules(estimator: Any, dataset: Dataset) -> dict[str, Any]:
    chosen = nominal_splits_of(estimator)
    kind = estimator._usual_splits if chosen == "auto" else chosen
    is_c45 = getattr(estimator, "_c45", False)
    shrinks = chosen if estimator._shrinks_rare_values else kind
    shrunk = shrunk_features(shrinks, dataset, by_weight=is_c45)
    if kind == "grouped":
        _check_groupable(dataset.schema)
    elif chosen == "binary" and estimator.splitter == "best":
        check_orders(dataset)
    elif chosen == "auto" and kind == "binary":
        shrunk |= too_many_orders(dataset)
    # These set a gain against more than other gains, so shrinking alone does not guard them.
    needs_test = (
        is_c45
        or estimator.criterion == "gain_ratio"
        or estimator.feature_costs is not None
        or estimator.chi2_alpha is not None
    )
    return {
        "nominal_kind": NOMINAL_SPLITS[kind],
        "shrunk": shrunk,
        "tests_effects": chosen == "auto" and needs_test,
    }


def _cost_rules(estimator: Any, schema: Schema) -> dict[str, Any]:
    rule, weight = estimator.cost_rule, check_number("cost_weight", estimator.cost_weight, 0)
    check_choice("cost_rule", rule, ("tan", "nunez"))
    if weight > 1:
        raise ValueError(f"cost_weight must be from 0 to 1, not {weight}.")
    if estimator.feature_costs is None:
        return {"cost_rule": COST_RULES[None], "charges": np.zeros(len(schema.kinds))}
    costs = read_costs(estimator.feature_costs, schema)
    if estimator.criterion == "gini":
        raise ValueError("feature_costs are set against bits of gain. Use criterion='entropy'.")
    if rule == "nunez":
        return {"cost_rule": COST_RULES[rule], "charges": weight * np.log1p(costs)}
    if free := [schema.feature_names[j] for j in np.flatnonzero(costs == 0).tolist()]:
        raise ValueError(
            f"cost_rule='tan' divides by the cost, which is 0 for {name_some(free)}. "
            "cost_rule='nunez' allows that."
        )
    if weight != 1:
        raise ValueError("cost_weight is the exponent of cost_rule='nunez'; 'tan' has none.")
    return {"cost_rule": COST_RULES[rule], "charges": np.log(costs)}


def _chi2_rules(estimator: Any) -> dict[str, Any]:
    alpha, corrects = estimator.chi2_alpha, check_flag("chi2_correction", estimator.chi2_correction)
    if alpha is None:
        return {"chi2_alpha": 0.0, "chi2_correction": False}
    if not 0 < check_number("chi2_alpha", alpha, 0) <= 1:
        raise ValueError(f"chi2_alpha must be None, or above 0 and at most 1, not {alpha!r}.")
    return {"chi2_alpha": float(alpha), "chi2_correction": corrects}


def allows_missing_tests(split_missing: Any) -> bool:
    """Read `split_missing`, where missing values are a category of their own."""
    if isinstance(split_missing, str):
        check_choice("split_missing, if text,", split_missing, ("auto",))
        return True
    return check_flag("split_missing", split_missing)


def _splits_missing(estimator: Any) -> bool:
    given = getattr(estimator, "split_missing", False)
    is_allowed = allows_missing_tests(given)
    if estimator.missing in ("separate", "best_side"):
        return is_allowed or estimator.missing == "best_side"
    if is_allowed and given != "auto":
        raise ValueError(
            f"split_missing=True needs missing='separate', not {estimator.missing!r}, which leaves "
            "no missing values to split off."
        )
    return False


def _min_row_share(estimator: Any) -> float:
    share = check_number("min_row_share", estimator.min_row_share, 0)
    if share > 1:
        raise ValueError(f"min_row_share must be from 0 to 1, not {share}.")
    return share


def growth_params(estimator: Any, dataset: Dataset) -> dict[str, Any]:
    """The fields of the core's `GrowthParams`, and the features' `charges` and `directions`."""
    check_choice("criterion", estimator.criterion, estimator._criteria)
    check_choice("missing", estimator.missing, MISSING)
    if dataset.schema._regression and (
        estimator.missing == "most_common_in_class" or estimator.nominal_splits == "grouped"
    ):
        raise ValueError(
            "missing='most_common_in_class' and nominal_splits='grouped' need classes."
        )
    check_choice("splitter", estimator.splitter, ("best", "random"))
    warn_if_friedman(estimator.criterion)
    directions = read_directions(estimator.monotonic_cst, dataset)
    check_modes(estimator, dataset, directions is not None)
    most_leaves = estimator.max_leaf_nodes
    most_leaves = 0 if most_leaves is None else check_integer("max_leaf_nodes", most_leaves, 2)
    n_rows, n_features = len(dataset._labels), len(dataset.schema.kinds)
    depth = _UNLIMITED if estimator.max_depth is None else estimator.max_depth
    max_features = feature_count(estimator.max_features, n_features)
    least_decrease = check_number("min_impurity_decrease", estimator.min_impurity_decrease, 0)
    least_share = check_number("min_weight_fraction_leaf", estimator.min_weight_fraction_leaf, 0)
    if least_share > 0.5:
        raise ValueError(f"min_weight_fraction_leaf must be at most 0.5, not {least_share}.")
    criterion = CRITERIA[estimator.criterion]
    return {
        "task": criterion.task,
        "impurity": criterion.impurity,
        "ratio": criterion.by_ratio,
        "c45": False,
        "missing": MISSING[estimator.missing],
        "min_row_share": _min_row_share(estimator),
        "split_missing": _splits_missing(estimator),
        "explores": is_member_seed(estimator.random_state),
        "counts_values": True,
        "random": estimator.splitter == "random",
        "directions": directions,
        "shuffle": max_features < n_features
        or estimator.splitter == "random"
        or is_member_seed(estimator.random_state),
        "max_features": max_features,
        "max_depth": min(check_integer("max_depth", depth, 1), _UNLIMITED),
        "max_leaves": min(most_leaves, _UNLIMITED),
        "balances": False,
        "min_samples_split": row_count("min_samples_split", estimator.min_samples_split, 2, n_rows),
        "min_samples_leaf": row_count("min_samples_leaf", estimator.min_samples_leaf, 1, n_rows),
        "min_weight_fraction_leaf": least_share,
        "min_branch_weight": 0.0,
        "min_gap": 0.0,
        "min_impurity_decrease": least_decrease,
        "strategy": STRATEGIES[STRATEGY],
        **_nominal_rules(estimator, dataset),
        **_cost_rules(estimator, dataset.schema),
        **_chi2_rules(estimator),
    }


def weights_by_output(class_weight: Any, n_outputs: int) -> list[Any]:
    """Each output's `class_weight`."""
    if isinstance(class_weight, list | tuple) and (n_outputs > 1 or len(class_weight) == 1):
        if len(class_weight) != n_outputs:
            raise ValueError(
                "The number of elements in class_weight should match number of outputs. There are "
                f"{len(class_weight)}, and y has {n_outputs}."
            )
        return list(class_weight)
    if n_outputs > 1 and isinstance(class_weight, Mapping):
        raise ValueError("With several outputs, class_weight takes a list with a dict for each.")
    return [class_weight] * n_outputs


def class_factors(class_weight: Any, schema: Schema, counts: Array) -> Array:
    """Each class's weight. "balanced" evens out their `counts`."""
    classes = schema.classes.tolist()
    if isinstance(class_weight, str) and class_weight == "balanced":
        even = counts.sum() / np.count_nonzero(counts)
        return np.asarray(even / np.where(counts > 0, counts, even))
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced', a forest's 'balanced_subsample', or a dict by "
            f"class, not {class_weight!r}."
        )
    # A fold may lack a rare class, so a stray key is a mistake only if a class has no weight.
    strangers = [label for label in class_weight if label not in classes]
    if strangers and not class_weight.keys() >= set(classes):
        raise ValueError(
            f"class_weight has {name_some(strangers)}, but the classes are {name_some(classes)}."
        )
    return np.array(
        [check_number(f"class_weight[{c!r}]", class_weight.get(c, 1), 0) for c in classes]
    )
