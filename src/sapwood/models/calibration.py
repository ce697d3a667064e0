"""A forest's probabilities, sharpened or flattened by a power. Their order does not change."""

import numpy as np

from .._util import Array

LEAST_POWER, MOST_POWER = 0.25, 5.0
_TOTAL_OFFSET = 0.05


def offset(n_classes: int) -> float:
    """What is added to each mean vote first, so that no class is ruled out."""
    return _TOTAL_OFFSET / n_classes


def calibrate(votes: Array, power: float | None) -> Array:
    """In place. The last axis has the classes."""
    if power is not None:
        votes += offset(votes.shape[-1])
        votes **= power
        votes /= np.sum(votes, -1, keepdims=True)
    return votes
