"""Chooses a single tree's shrinkage by cross-validation."""

from collections.abc import Callable

import numpy as np

from ..data.dataset import Dataset, Rows
from ..models.tree import Tree
from ..prune._folds import deal_folds

_CANDIDATES = (0.0, *(2.0**k for k in range(11)))
_N_FOLDS = 5
_BATCH_CELLS = 1 << 22  # of rows times classes


def choose_shrinkage(
    dataset: Dataset,
    fit: Callable[[Dataset], Tree],
    random: np.random.RandomState,
    n_jobs: int | None,
) -> float:
    """The one with the least squared loss. `fit` grows and prunes a tree on some of the rows."""
    if len(dataset._labels) < _N_FOLDS:
        return 0.0
    losses = np.zeros(len(_CANDIDATES))
    for kept, held in deal_folds(dataset._strata, _N_FOLDS, random):
        tree, rows = fit(dataset._subset(kept, n_jobs)), dataset._take(held)
        losses += [_squared_loss(tree._shrunk(own), rows, n_jobs) for own in _CANDIDATES]
    return _CANDIDATES[int(losses.argmin())]


def _squared_loss(tree: Tree, rows: Rows, n_jobs: int | None) -> float:
    loss, step = 0.0, _BATCH_CELLS // (len(tree.schema.classes) or 1) + 1
    for start in range(0, len(rows.labels), step):
        some = slice(start, start + step)
        errors, labels = tree._probabilities(rows.matrix[some], n_jobs), rows.labels[some]
        if tree.schema._regression:
            errors[:, 0] -= labels
        else:
            errors[np.arange(len(labels)), labels] -= 1
        loss += float((rows.weights[some] * (errors * errors).sum(1)).sum())
    return loss
