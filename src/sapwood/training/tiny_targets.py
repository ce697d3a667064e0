"""Targets so small that their squares underflow are magnified while a tree grows and is pruned."""

import numpy as np

from .._core.tree.flat_tree import FlatTree
from .._core.tree.node_stats import MAGNIFICATION
from .._util import Array
from ..data.dataset import Dataset
from .settings import GrowthSettings

_TINY = 1e-145


def magnification(targets: Array) -> float:
    """What to multiply a regression's targets by, which is nearly always 1."""
    return MAGNIFICATION if 0 < max(targets.max(), -targets.min()) < _TINY else 1.0


def growth_factor(dataset: Dataset, settings: GrowthSettings) -> float:
    """The same for a fit. There is none where a setting is in the targets' own unit."""
    is_in_unit = settings.ccp_alpha or settings.min_impurity_decrease
    if not dataset.schema._regression or is_in_unit or getattr(settings.pruner, "alpha", None):
        return 1.0
    return magnification(dataset._all_labels)


def reduced(tree: FlatTree, factor: float) -> FlatTree:
    """A tree that was grown on targets times `factor`, at the targets' own scale."""
    if factor == 1:
        return tree
    weight_mean_squares = tree.count_weights.reshape(-1, 3)
    moments = weight_mean_squares / np.array([1, factor, factor * factor])
    values, costs = (own if own is None else own / factor for own in (tree.values, tree.costs))
    arrays = tree.nodes, tree.members, tree.count_classes, moments.ravel(), tree.n_categories
    return FlatTree(*arrays, tree.n_classes, values, costs)
