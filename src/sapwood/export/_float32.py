"""What rounding its input to float32, as scikit-learn does, costs a model.

A model does not hold its training values. It does know how far apart they lie around each cut, and
from that follows about how many of them round to the cut's other side.
"""

from collections.abc import Sequence

import numpy as np

from .._core.tree.flat_tree import KIND_CUT
from .._util import Array, name_some
from ..models.tree import Tree
from ._sklearn_tree import float32_cuts

_MOST_CHANGED = 0.01
_WHOLE_END = 2**24  # up to here float32 holds every whole number
_NOISE_STEPS = 16  # values within so many steps of float64 differ by arithmetic, as 0.1 + 0.2 does


def check_float32(trees: Sequence[Tree]) -> None:
    """Refuse if rounding would send over a hundredth of the training rows another way."""
    cuts, counts = np.unique(np.concatenate(list(map(_distinct_cuts, trees))), return_counts=True)
    agreed, n_cuts = cuts[2 * counts > len(trees)], np.bincount(cuts["feature"])
    shares, features = [], set[int]()
    for tree in trees:
        moved = _moved_weights(tree, agreed, n_cuts)
        shares.append(_in_all(tree, moved) / tree._weights[0])
        features.update(tree._flat.nodes["feature"][moved > 0].tolist())
    if np.mean(shares) > _MOST_CHANGED:
        names = [trees[0].schema.feature_names[j] for j in sorted(features)]
        raise ValueError(
            "scikit-learn rounds its input to float32, which merges values of "
            f"{name_some(names)} that this model tells apart, and would change many answers. "
            "Subtract an offset, or convert to float32, and train again; or use to_onnx."
        )


def _cuts(nodes: Array) -> Array:
    return np.asarray(nodes[["feature", "cut"]].astype([("feature", "i8"), ("cut", "f8")]))


def _distinct_cuts(tree: Tree) -> Array:
    nodes = tree._flat.nodes
    return np.unique(_cuts(nodes[nodes["kind"] == KIND_CUT]))


def _moved_weights(tree: Tree, agreed: Array, n_cuts: Array) -> Array:
    """At each node, the training weight that takes the other branch.

    `agreed` are the cuts that most trees make, and `n_cuts` counts each feature's distinct ones.
    """
    nodes, weights = tree._flat.nodes, tree._weights
    tests = np.flatnonzero((nodes["kind"] == KIND_CUT) & (np.abs(nodes["cut"]) < 2.0**127))
    n_moved, branches = _moved_values(tree, tests)
    tests, branches, n_moved = tests[n_moved > 0], branches[n_moved > 0], n_moved[n_moved > 0]
    own, moved = nodes[tests], np.zeros(len(nodes))
    # A forest does not count a node's values. One is taken for one row, unless the trees' samples
    # agree on a cut among large numbers, which shows that the values around it are repeated.
    is_repeated = np.isin(_cuts(own), agreed) & (np.abs(own["cut"]) > _WHOLE_END)
    guessed = np.where(is_repeated, weights[0] / (n_cuts[own["feature"]] + 1), 1.0)
    counted = weights[tests] / np.maximum(own["n_values"], 1)
    value_weights = np.where(own["n_values"] > 0, counted, guessed)
    moved[tests] = np.minimum(n_moved * value_weights, weights[own["child"] + branches])
    return moved


def _moved_values(tree: Tree, tests: Array) -> tuple[Array, Array]:
    """How many distinct values round to the other side of each cut, and the branch they leave."""
    own = tree._flat.nodes[tests]
    cuts, thresholds = own["cut"], float32_cuts(tree)[tests]
    above = np.nextafter(thresholds.astype(np.float32), np.float32(np.inf))
    border = (thresholds + above) / 2  # what is below it rounds to the threshold or less
    gaps = np.ldexp(1.0, np.minimum(own["gap"], 1000))
    # C4.5 cuts at a training value, and others halfway between two.
    n_moved = np.floor(np.abs(border - cuts) / gaps + (0.0 if tree._c45 else 0.5))
    is_noise = (gaps <= _NOISE_STEPS * np.spacing(np.abs(cuts))) & (np.abs(cuts) <= _WHOLE_END)
    return np.where(is_noise, np.minimum(n_moved, 1), n_moved), (border > cuts).astype(np.intp)


def _in_all(tree: Tree, moved: Array) -> float:
    """The sum, in which no subtree counts for more than it weighs."""
    if not moved.any():
        return 0.0
    totals, weights, parents = moved.tolist(), tree._weights.tolist(), tree._parents.tolist()
    for node in range(len(totals) - 1, 0, -1):
        totals[parents[node]] += min(totals[node], weights[node])
    return float(min(totals[0], weights[0]))
