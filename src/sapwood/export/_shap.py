"""Input for the package shap: an explanation for its plots, or trees for its own explainer."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array, import_extra
from ..data.schema import Schema
from ..models.branches import Clause
from ..models.conditions import Wording
from ._binary import Binary, leaf_outputs
from ._common import find_trees, wants_heaviest

if TYPE_CHECKING:
    import pandas as pd

# SHAP divides by each node's weight, so an empty branch gets this share of the root's.
_TRACE = 1e-15


def shap_explanation(model: Any, X: Any, *, n_jobs: int | None = -1) -> Any:
    """A tree's or forest's `shap_values` as a `shap.Explanation`, for shap's plots.

    It has the features' names and the rows' own values. A missing or unseen category reads
    "(missing)". Of a classifier's, plot one class: `explanation[:, :, k]`.
    """
    shap, found = (
        import_extra("shap", "shap", "shap_explanation"),
        find_trees(model, "shap_explanation"),
    )
    schema = found.schema
    matrix = schema._coder.encode(X)
    values = found._shap_values(matrix, n_jobs)
    explanation = shap.Explanation(
        values,
        base_values=np.full((len(values), *values.shape[2:]), found.shap_baseline),
        data=_raw_values(schema, np.asarray(matrix)),
        feature_names=list(schema.feature_names),
    )
    if not schema._regression:
        explanation.output_names = [str(label) for label in schema.classes.tolist()]
    return explanation


def _raw_values(schema: Schema, matrix: Array) -> Array:
    """Numbers stay numbers, and all else is text: shap sorts a column, so it needs one type."""
    if set(schema.kinds) == {"numeric"}:
        return matrix.copy()
    raw = matrix.astype(object)
    for j, kind in enumerate(schema.kinds):
        known = ~np.isnan(matrix[:, j])
        if kind == "numeric":
            continue
        codes = matrix[known, j].astype(np.int64)
        if kind == "nominal":
            texts = np.array([str(category) for category in schema.categories[j] or ()], object)
            raw[known, j] = texts[codes]
        elif kind == "datetime":
            raw[known, j] = np.datetime_as_string(codes.astype("M8[us]"), "auto").tolist()
        else:
            raw[known, j] = [str(wait) for wait in codes.astype("m8[us]").tolist()]
        raw[~known, j] = "(missing)"
    return raw


def to_shap(model: Any, X: Any, *, missing: str = "exact") -> tuple[dict[str, Any], "pd.DataFrame"]:
    """A tree or forest for `shap.TreeExplainer`, and the rows `X` coded to go with it.

    `shap_values` and `shap_explanation` are quicker, and take every model.

    The coded table has a column for each feature, and then one for each set of categories that a
    threshold cannot express. The model's "column_features" names the feature of each column, by
    which to add up their SHAP values.

    A model that shares missing values among branches needs `missing="heaviest"`.
    """
    import pandas as pd

    found = find_trees(model, "to_shap")
    schema, heaviest, members = found.schema, wants_heaviest(missing), found._members()
    matrix, trees, extra = schema.encode(X), [], dict[Clause, int]()
    for tree in members:
        binary = Binary(tree, heaviest, "SHAP")
        nodes = binary.nodes
        for index, chosen in binary.sets.items():
            test = Clause(int(nodes["feature"][index]), categories=chosen)
            column = len(schema.kinds) + extra.setdefault(test, len(extra))
            # A row that is in the set has a 1, which is above the cut, so the sides change places.
            _, _, left, right, missing_left, *rest = nodes[index].tolist()
            nodes[index] = column, 0.5, right, left, not missing_left, *rest
        trees.append(
            {
                "children_left": nodes["left"],
                "children_right": nodes["right"],
                "children_default": np.where(nodes["missing_left"], nodes["left"], nodes["right"]),
                "features": nodes["feature"],
                "thresholds": nodes["cut"].copy(),
                "values": leaf_outputs(tree, nodes["source"].copy(), found._hard) / len(members),
                "node_sample_weight": np.maximum(nodes["weight"], _TRACE * nodes["weight"][0]),
            }
        )
    coded = np.empty((len(matrix), len(schema.kinds) + len(extra)), order="F")
    coded[:, : len(schema.kinds)] = matrix
    for j, clause in enumerate(extra, len(schema.kinds)):
        values = matrix[:, clause.feature]
        coded[:, j] = np.where(np.isnan(values), np.nan, np.isin(values, clause.categories or ()))
    names = schema.feature_names
    described = {
        "trees": trees,
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
        "tree_output": "raw_value" if schema._regression else "probability",
        "column_features": [*names, *(names[clause.feature] for clause in extra)],
    }
    return described, pd.DataFrame(coded, columns=[*names, *map(Wording(schema, 0).text, extra)])
