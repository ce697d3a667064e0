"""C4.5's windowing: grow on a sample, add rows that the tree gets wrong, and grow again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._util import Array
from ..data.dataset import Dataset
from ..models.tree import Tree
from ..prune._base import Grown
from ..prune._rows import send_down


def first_window(labels: Array, size: int) -> Array:
    """Marks the first rows of each class, as evenly among the classes as their sizes allow."""
    inside, counts = np.zeros(len(labels), bool), np.bincount(labels)
    by_class, starts = np.argsort(labels, kind="stable"), np.cumsum(counts) - counts
    for n_done, label in enumerate(np.argsort(counts, kind="stable").tolist()):
        share = min(size // (len(counts) - n_done), int(counts[label]))
        inside[by_class[starts[label] : starts[label] + share]] = True
        size -= share
    return inside


def grow_by_windows(
    grow: Callable[[Dataset], Tree],
    dataset: Dataset,
    window: int | str,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> Grown:
    """The round's tree with the fewest errors on all the rows, with its counts from all of them."""
    n_rows = len(dataset._labels)
    size = max(math.isqrt(4 * n_rows), n_rows // 5) if window == "auto" else int(window)
    size, order = min(size, n_rows), random.permutation(n_rows)
    rows = dataset._take(order)
    inside, step = first_window(rows.labels, size), max(size // 5, 1)
    fewest_errors, n_rounds = math.inf, 0
    while True:
        n_rounds += 1
        tree = grow(dataset._subset(np.sort(order[inside]), n_jobs))
        wrong = tree._classify(rows.matrix, n_jobs) != rows.labels
        if (errors := rows.weights[wrong].sum()) < fewest_errors:
            best, fewest_errors = tree, errors
        outside = np.flatnonzero(wrong & ~inside)
        if not len(outside):
            break
        inside[outside[: max(step, len(outside) // 2)]] = True
    flat = send_down(best, dataset)[0]
    facts: dict[str, Any] = {"c45": best._c45, "n_rows": n_rows, "growth": best._growth}
    tree = Tree._of(best.schema, flat, best._impurity, **facts)
    return Grown(tree, {"window_rounds_": n_rounds, "window_size_": int(inside.sum())})
