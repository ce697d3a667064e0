"""Checks what only some settings go with: constraints, the other criteria and several outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util import Array, name_some, option, warn
from ..data.dataset import Dataset

_MANY_WAYS = ("multiway", "grouped")
_BY_GAIN = "splits are then chosen by their plain gain"
_REASONS = {
    "nominal_splits": "categories are then split in two, by 'binary' or 'shrunk'",
    "missing": "a row must have one class to be filled by",
    "criterion": _BY_GAIN,
    "feature_costs": _BY_GAIN,
    "chi2_alpha": _BY_GAIN,
    "window": "a window's tree is counted anew, by one output and with no bounds",
    "oob_importance": "it measures one output. Use scikit-learn's permutation_importance",
    "keep_targets": "quantiles are of one output",
}


def warn_if_friedman(criterion: Any) -> Any:
    """Return the criterion that it stands for."""
    if not (isinstance(criterion, str) and criterion == "friedman_mse"):
        return criterion
    warn(
        'criterion="friedman_mse" is deprecated, as in scikit-learn. It gives the same tree as '
        '"squared_error"; use that.',
        FutureWarning,
    )
    return "squared_error"


def read_directions(constraints: Any, dataset: Dataset) -> Array | None:
    """`monotonic_cst` as 1, -1 or 0 for each feature; None if nothing is constrained."""
    if constraints is None:
        return None
    schema, names = dataset.schema, dataset.schema.feature_names
    if dataset._later:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if isinstance(constraints, Mapping):
        if strangers := [name for name in constraints if name not in names]:
            raise ValueError(f"monotonic_cst has {name_some(strangers)}, not a column of X.")
        constraints = [constraints.get(name, 0) for name in names]
    given = np.asarray(constraints)
    if given.ndim == 1 and len(given) != len(names):
        raise ValueError(
            f"monotonic_cst has shape {len(given)} but the input data X has {len(names)} features."
        )
    if given.ndim != 1 or given.dtype.kind not in "iuf" or not np.isin(given, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must be None or an array-like of -1, 0 or 1, not {given.tolist()}."
        )
    if len(schema.classes) > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification, and y has "
            f"the classes {name_some(schema.classes.tolist())}."
        )
    nominal = [j for j in np.flatnonzero(given).tolist() if len(schema.categories[j] or ()) > 1]
    if unordered := [names[j] for j in nominal if not schema._is_boolean(j)]:
        raise ValueError(
            f"monotonic_cst needs values with an order, and those of {name_some(unordered)} are "
            "categories. Make them numbers."
        )
    return given.astype(np.int8) if given.any() and len(schema.classes) != 1 else None


def check_modes(estimator: Any, dataset: Dataset, is_monotonic: bool) -> None:
    """Refuse the settings that do not go together, and the targets that a criterion cannot take."""
    if estimator.criterion == "poisson":
        check_counts(dataset._all_labels)
    mode = "several outputs" if dataset._later else None
    if mode is None and estimator.criterion in ("absolute_error", "poisson"):
        mode = option("criterion", estimator.criterion)
    unfit = {}
    if mode is not None:
        has_categories = "nominal" in dataset.schema.kinds
        unfit["nominal_splits"] = has_categories and estimator.nominal_splits in _MANY_WAYS
        unfit["missing"] = estimator.missing == "most_common_in_class"
    elif is_monotonic:
        mode = "monotonic_cst"
    else:
        return
    unfit["criterion"] = estimator.criterion == "gain_ratio"
    for name in ("feature_costs", "chi2_alpha", "window"):
        unfit[name] = getattr(estimator, name, None) is not None
    for name in ("oob_importance", "keep_targets") if dataset._later else ():
        unfit[name] = bool(getattr(estimator, name, None))
    for name in filter(unfit.get, unfit):
        setting = option(name, getattr(estimator, name))
        raise ValueError(f"{setting} does not go with {mode}: {_REASONS[name]}.")


def check_counts(targets: Array) -> None:
    if targets.min() < 0:
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if not targets.any(1).all():
        raise ValueError(
            "Sum of y is not strictly positive which is necessary for Poisson regression: y is not "
            "positive in any row, and a Poisson mean must be."
        )
