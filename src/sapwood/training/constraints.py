"""Checks the settings against the rows, and those that only some criteria or outputs go with."""

from collections.abc import Mapping

import numpy as np

from .._util import Array, name_some, option, warn
from ..data.dataset import Dataset
from .rows import check_dense
from .settings import Bagging, GrowthSettings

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


def warn_if_friedman(criterion: str) -> str:
    """Return the criterion that it stands for."""
    if not (isinstance(criterion, str) and criterion == "friedman_mse"):
        return criterion
    warn(
        'criterion="friedman_mse" is deprecated, as in scikit-learn. It gives the same tree as '
        '"squared_error"; use that.',
        FutureWarning,
    )
    return "squared_error"


def read_directions(settings: GrowthSettings, dataset: Dataset) -> Array | None:
    """`monotonic_cst` as 1, -1 or 0 for each feature; None if nothing is constrained."""
    if (constraints := settings.monotonic_cst) is None:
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


def check_combination(settings: GrowthSettings, dataset: Dataset, is_monotonic: bool) -> None:
    """Refuse the settings that do not go together."""
    is_by_rows = bool(dataset._later) or settings.criterion in ("absolute_error", "poisson")
    if dataset._later:
        mode = "several outputs"
    elif is_by_rows:
        mode = option("criterion", settings.criterion)
    elif is_monotonic:
        mode = "monotonic_cst"
    else:
        return
    has_categories = "nominal" in dataset.schema.kinds
    if is_by_rows and has_categories and settings.nominal_splits in _MANY_WAYS:
        raise _refusal("nominal_splits", settings.nominal_splits, mode)
    if is_by_rows and settings.missing == "most_common_in_class":
        raise _refusal("missing", settings.missing, mode)
    if settings.criterion == "gain_ratio":
        raise _refusal("criterion", settings.criterion, mode)
    for name in ("feature_costs", "chi2_alpha", "window"):
        if getattr(settings, name) is not None:
            raise _refusal(name, getattr(settings, name), mode)


def check_bagging(bagging: Bagging, dataset: Dataset) -> None:
    if bagging.oob_importance:
        check_dense(dataset, "oob_importance")
    if dataset._later and bagging.oob_importance:
        raise _refusal("oob_importance", True, "several outputs")
    if dataset._later and bagging.keep_targets:
        raise _refusal("keep_targets", True, "several outputs")
    if bagging.oob_score and len({len(schema.classes) for schema in dataset._schemas}) > 1:
        raise ValueError(
            "The type of target cannot be used to compute OOB estimates: its outputs differ "
            "in their number of classes."
        )


def _refusal(name: str, value: object, mode: str) -> ValueError:
    return ValueError(f"{option(name, value)} does not go with {mode}: {_REASONS[name]}.")


def check_counts(targets: Array) -> None:
    if targets.min() < 0:
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if not targets.any(1).all():
        raise ValueError("y is not positive in any row, and a Poisson mean must be.")
