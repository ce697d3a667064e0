"""Partial dependence as scikit-learn's "recursion" method has it, which needs no rows."""

from typing import Any

import numpy as np

from .._core.tree.flat_tree import MISSING_SHARED
from .._util import Array
from .compact import Compact, compact, expand
from .dependence import filled
from .forest import Forest, pack_trees
from .grids import code_values
from .tree import Tree


def by_training_weights(model: Tree | Forest, grid: Any, given_features: Any) -> Array:
    """At a test of any other feature, every branch counts by its share of the training weight.

    That is what a missing value does where it is shared, so this predicts with such tests.
    """
    schema, features = model.schema, np.ravel(given_features).tolist()
    columns = [code_values(schema, j, np.asarray(grid)[:, k]) for k, j in enumerate(features)]
    rows = filled(np.stack(columns, 1), features, len(schema.kinds))

    def sharing(tree: Compact) -> Compact:
        is_on_grid = np.isin(tree.feature, features)
        return tree._replace(missing=np.where(is_on_grid, tree.missing, MISSING_SHARED))

    if isinstance(model, Tree):
        model = model._with_nodes(expand(sharing(compact(model._flat)), schema))
    else:
        trees = list(map(sharing, model._trees))
        model = model._with_trees(trees, pack_trees(trees, schema))
    return model._probabilities(rows, -1)[:, 0]
