"""What features cost, and what a model pays for them to classify a row."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from .._core.predict.paths import add_tested, spread_rows
from .._core.predict.predictor import Ensemble
from .._core.tree.flat_tree import FlatTree
from .._util import Array, check_number, counted, name_some
from ..data.schema import Schema


def read_costs(given: Any, schema: Schema) -> Array:
    """A cost for each feature, from a sequence, or from a mapping that may leave some at 1."""
    names = schema.feature_names
    if hasattr(given, "keys"):  # a pandas Series too
        by_name = {str(name): cost for name, cost in given.items()}
        if strangers := sorted(by_name.keys() - set(names)):
            raise ValueError(
                f"feature_costs has {name_some(strangers)}, but the features are "
                f"{name_some(names)}."
            )
        given = [by_name.get(name, 1) for name in names]
    if isinstance(given, str | Set) or not np.iterable(given):
        raise ValueError(f"feature_costs must be a mapping by name or a sequence, not {given!r}.")
    if len(given := list(given)) != len(names):
        raise ValueError(
            f"feature_costs has {counted(len(given), 'cost')} for {counted(len(names), 'feature')}."
        )
    costs = zip(names, given, strict=True)
    return np.array([check_number(f"The cost of {name!r}", cost, 0) for name, cost in costs])


def row_costs(trees: Iterable[tuple[FlatTree, Ensemble]], matrix: Array, costs: Array) -> Array:
    """Trees share out a missing value independently, so their chances of not asking multiply."""
    unasked, asked = np.ones(matrix.shape), np.empty(matrix.shape)
    for flat, ensemble in trees:
        asked.fill(0)
        for rows, nodes, weights in spread_rows(ensemble, matrix):
            add_tested(flat, rows, nodes, weights, asked)
        unasked *= np.subtract(1, asked, out=asked)
    return np.asarray(((1 - unasked) * costs).sum(1))
