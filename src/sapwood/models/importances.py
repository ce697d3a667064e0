"""Each feature's share of the impurity that a tree's or a forest's tests remove."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._util import Array


def importances(outputs: Sequence[Any]) -> Array:
    """Of a model's outputs, which count by their impurity. A forest's trees count alike."""
    total = np.zeros(len(outputs[0].schema.kinds))
    for own_trees in zip(*(output._members() for output in outputs), strict=True):
        trees = (own._scratch_copy() for own in own_trees)
        total += _normalised(np.sum([own._stats.importances(own._impurity) for own in trees], 0))
    return _normalised(total)


def _normalised(gains: Array) -> Array:
    return np.asarray(gains / (gains.sum() or 1))
