"""Hierarchical shrinkage (Agarwal and others 2022): each step down a tree counts for less."""

import itertools

from .._util import Array
from .nodes import level_ends


def shrink(outputs: Array, weights: Array, parents: Array, shrinkage: float) -> Array:
    """From what each node would predict by itself. The root is its own parent."""
    shrunk, factors = outputs.copy(), weights / (weights + shrinkage)
    for start, end in itertools.pairwise(level_ends(parents)):
        above = parents[start:end]
        steps = (outputs[start:end] - outputs[above]) * factors[above, None]
        shrunk[start:end] = shrunk[above] + steps
    return shrunk
