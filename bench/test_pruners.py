"""How the pruners' time grows with the tree, and what each does to public data sets."""

import copy
import functools
import statistics
import time

import numpy as np
import pandas as pd
import pytest

from sapwood import C45Classifier, ID3Classifier, Tree, compare_pruners, read_table
from sapwood.prune import CCP, EBP, MDL, MEP, PEP, REP

DEPTHS = (13, 16, 19)
SETS = "breast-cancer breast-w credit-a credit-g diabetes glass hypothyroid ionosphere iris"
SETS += " kr-vs-kp labor letter segment sick soybean vote"


@functools.cache
def balanced(depth):
    """A full binary tree, and a validation row for each leaf. Feature `j` is a leaf's bit `j`."""
    rng = np.random.default_rng(0)
    X = (np.arange(2**depth)[:, None] >> np.arange(depth) & 1).astype(np.float32)
    shares = rng.beta(0.5, 0.5, len(X))
    counts = np.column_stack([ones := rng.binomial(20, shares), 20 - ones])
    level = counts.tolist()
    while len(level) > 1:
        counts = counts[::2] + counts[1::2]
        level = list(zip(counts.tolist(), level[::2], level[1::2], strict=True))
    # from_counts tests a category of feature 0 at the root, which is the highest bit.
    return Tree.from_counts(level[0]), X[:, ::-1], (rng.random(len(X)) > shares).astype(int)


WORKS = {
    "PEP": PEP().prune,
    "MEP": MEP().prune,
    "EBP without raising": EBP(subtree_raising=False).prune,
    "MDL": MDL().prune,
    "REP": REP().prune,
    "greedy REP": REP(greedy=True).prune,
    "CCP at one alpha": CCP(1e-7).prune,
    "CCP path": lambda tree, **_: CCP().path(tree),
}


@pytest.mark.parametrize("work", WORKS)
def test_scaling(record, work):
    costs = []
    for depth in DEPTHS:
        tree, X, y = balanced(depth)
        seconds = []
        for _ in range(7):
            fresh = copy.deepcopy(tree)  # with nothing cached
            start = time.perf_counter()
            WORKS[work](fresh, X_val=X, y_val=y)
            seconds.append(time.perf_counter() - start)
        costs.append(f"{statistics.median(seconds) / tree.n_nodes * 1e9:.0f} at {tree.n_nodes:,}")
    record(f"{work}, ns a node: {'; '.join(costs)}")


@pytest.mark.parametrize("learner", [C45Classifier, ID3Classifier])
def test_which_pruner(record, data, learner):
    """Ten folds on each set. Sizes and times are relative to no pruning, as geometric means."""
    files = [next(data.glob(f"arff/{name}.arff*")) for name in SETS.split()]
    tables = [compare_pruners(learner(), *read_table(file)) for file in files]
    gains = pd.concat([100 * (t.accuracy - t.accuracy["none"]) for t in tables], axis=1)
    summary = pd.DataFrame({"accuracy": 100 * sum(t.accuracy for t in tables) / len(tables)})
    summary["worst"], summary["best"] = gains.min(axis=1), gains.max(axis=1)
    for column in ("leaves", "seconds"):
        summary[column] = np.exp(
            sum(np.log(t[column] / t[column]["none"]) for t in tables) / len(tables)
        )
    record(f"{learner.__name__} on {len(tables)} sets\n{summary.round(2)}")
