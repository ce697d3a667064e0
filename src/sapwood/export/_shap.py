"""Input for the package shap: an explanation for its plots, or trees for its own explainer."""

import datetime as dt
from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array, import_extra
from ..data.schema import Schema
from ..models.branches import Clause
from ..models.conditions import Wording
from ._binary import Binary, leaf_outputs
from ._common import Exportable, find_trees, wants_heaviest

if TYPE_CHECKING:
    import pandas as pd

# SHAP divides by each node's weight, so an empty branch gets this share of the root's.
_TRACE = 1e-15


class _Time(float):
    """A time that prints as itself. It is no `str`, or a scatter plot would label every one."""

    text = "(missing)"

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__


def shap_explanation(model: Exportable, X: Any, *, n_jobs: int | None = -1) -> Any:
    """A tree's or forest's `shap_values` as a `shap.Explanation`, for shap's plots.

    Its `data` is numbers: a category's index, a date in years, a duration in seconds. Its
    `display_data` has the rows' own values, where a missing or unseen category reads "(missing)".
    Of a classifier's, plot one class: `explanation[:, :, k]`.
    """
    shap = import_extra("shap", "shap", "shap_explanation")
    found = find_trees(model, "shap_explanation")
    schema = found.schema
    matrix = schema._coder.encode(X)
    values = found._shap_values(matrix, n_jobs)
    numbers, shown = _for_plots(schema, np.asarray(matrix))
    explanation = shap.Explanation(
        values,
        base_values=np.full((len(values), *values.shape[2:]), found.shap_baseline),
        data=numbers,
        display_data=shown,
        feature_names=list(schema.feature_names),
    )
    if not schema._regression:
        explanation.output_names = [str(label) for label in schema.classes.tolist()]
    return explanation


def _for_plots(schema: Schema, matrix: Array) -> tuple[Array, Array | None]:
    """The numbers that shap sorts and colours by; and what it prints, unless that is the same."""
    if set(schema.kinds) == {"numeric"}:
        return matrix.copy(), None
    numbers, shown = matrix.astype(float), matrix.astype(object)
    for j, kind in enumerate(schema.kinds):
        if kind == "nominal":
            texts = np.array([*map(str, schema.categories[j] or ()), "(missing)"], object)
            numbers[:, j] = np.nan_to_num(matrix[:, j], nan=len(texts) - 1)
            shown[:, j] = texts[numbers[:, j].astype(np.intp)]
        elif kind != "numeric":
            known = np.flatnonzero(~np.isnan(matrix[:, j]))
            numbers[known, j], times = _times(matrix[known, j].astype(np.int64), kind)
            for row, number in enumerate(numbers[:, j].tolist()):
                shown[row, j] = _Time(number)
            for time, text in zip(shown[known, j], times, strict=True):
                time.text = text
    return numbers, shown


def _times(microseconds: Array, kind: str) -> tuple[Array, list[str]]:
    """As numbers that read well on an axis, and as text."""
    if kind == "duration":
        return microseconds / 1e6, [str(dt.timedelta(0, 0, n)) for n in microseconds.tolist()]
    moments = microseconds.astype("M8[us]")
    years = moments.astype("M8[Y]")
    start, end = years.astype("M8[us]"), (years + np.timedelta64(1, "Y")).astype("M8[us]")
    numbers = 1970 + years.astype(np.int64) + (moments - start) / (end - start)
    return numbers, np.datetime_as_string(moments, "auto").tolist()


def to_shap(
    model: Exportable, X: Any, *, missing: str = "exact"
) -> tuple[dict[str, Any], "pd.DataFrame"]:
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
