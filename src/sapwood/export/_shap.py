from typing import TYPE_CHECKING, Any

import numpy as np

from ..models.branches import Clause
from ..models.conditions import Wording
from ._binary import Binary, leaf_outputs
from ._common import find_trees, wants_heaviest

if TYPE_CHECKING:
    import pandas as pd

# SHAP divides by each node's weight, so an empty branch gets this share of the root's.
_TRACE = 1e-15


def to_shap(model: Any, X: Any, *, missing: str = "exact") -> tuple[dict[str, Any], "pd.DataFrame"]:
    """A tree or forest for `shap.TreeExplainer`, and the rows `X` coded to go with it.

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
