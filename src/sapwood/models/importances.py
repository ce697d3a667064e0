"""Each feature's share of the impurity that a tree's or a forest's tests remove."""

import numpy as np

from .._util import Array
from .base import Model
from .multi_output import each_output


def model_importances(model: Model) -> Array:
    """A tree's outputs count by their impurity, and a forest's trees alike."""
    total = np.zeros(len(model.schema.kinds))
    by_tree = zip(*(output._members() for output in each_output(model)), strict=True)
    for outputs in by_tree:
        trees = (own._scratch_copy() for own in outputs)
        total += _normalised(np.sum([own._stats.importances(own._impurity) for own in trees], 0))
    return _normalised(total)


def _normalised(gains: Array) -> Array:
    return np.asarray(gains / (gains.sum() or 1))
