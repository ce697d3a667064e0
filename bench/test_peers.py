"""Whole `fit` and `predict` calls, coding included, beside the peers on the same threads."""

import functools
import itertools

import numpy as np
import pytest
import workloads
from peers import describe, make, prepare

TABLES = ["dense", "coarse", "flights"]
EXACT = ["sapwood", "scikit-learn"]
FITS = [
    *itertools.product(TABLES, ["entropy tree", "gini tree"], EXACT),
    *itertools.product(TABLES, ["forest"], [*EXACT, "oneDAL"]),
    ("dense", "forest", "YDF"),
]
MISSING = ["best_side", "separate", "most_common", "most_common_in_class", "fractional"]
FORESTS = {}


@functools.cache
def table(name, who):
    X, y, X_test, y_test = getattr(workloads, name)()
    X, X_test = prepare(who, X, X_test)
    return X, y, X_test, y_test


@pytest.mark.parametrize(("name", "model", "who"), FITS)
def test_fit(measure, name, model, who):
    X, y, X_test, y_test = table(name, who)
    estimator = make(who, model)
    info = measure(f"{name}, {model}", who, lambda: estimator.fit(X, y))
    info.update(describe(estimator, X_test, y_test))
    if model == "forest":
        FORESTS[name, who] = estimator


@pytest.mark.parametrize("who", [*EXACT, "oneDAL"])
@pytest.mark.parametrize("name", TABLES)
def test_predict(measure, name, who):
    X, y, X_test, _ = table(name, who)
    forest = FORESTS.get((name, who)) or make(who, "forest").fit(X, y)
    measure(f"{name}, forest predicts", who, lambda: forest.predict(X_test), 15)


@pytest.mark.parametrize("n_jobs", [2, 1])
@pytest.mark.parametrize("model", ["entropy tree", "forest"])
def test_threads(measure, model, n_jobs):
    X, y, _, _ = table("dense", "sapwood")
    estimator = make("sapwood", model, n_jobs=n_jobs)
    measure(f"threads, dense, {model}", f"n_jobs={n_jobs}", lambda: estimator.fit(X, y), 9)


@pytest.mark.parametrize("step", ["grow", "PEP", "MEP"])
def test_pruning(measure, step):
    from sapwood import prune

    X, y, _, _ = table("dense", "sapwood")
    estimator = make("sapwood", "entropy tree")
    if step == "grow":
        measure("pruning, dense", step, lambda: estimator.fit(X, y))
        return
    tree = estimator.fit(X, y).model_
    # A new Tree each time, or the later rounds would find its node totals ready.
    pruner = getattr(prune, step)()
    measure("pruning, dense", step, lambda: pruner.prune(tree._with_nodes(tree._flat)), 9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("who", EXACT)
@pytest.mark.parametrize("model", ["entropy tree", "forest"])
@pytest.mark.parametrize(
    "shape",
    ["wide", "1,000 classes", "50,000 categories", *(f"30% missing: {way}" for way in MISSING),
     "real weights", "float64", "sorted", "150 rows"],
)  # fmt: skip
def test_awkward(measure, shape, model, who):
    name, _, missing = shape.partition(": ")
    X, y, X_test, y_test, weights = workloads.awkward(name)
    options = {"missing": missing} if missing else {}
    if name == "50,000 categories":
        options = {"categorical_features": [0]}
    estimator = make(who, model, 10, **(options if who == "sapwood" else {}))
    rounds = 25 if len(y) < 1000 else 1
    info = measure(f"{shape}, {model}", who, lambda: estimator.fit(X, y, weights), rounds)
    info.update(describe(estimator, X_test, np.asarray(y_test)))


@pytest.mark.parametrize("model", ["entropy tree", "gini tree", "forest"])
def test_min_row_share(compare, model):
    X, y, X_test, y_test, _ = workloads.awkward("30% missing")
    learners = {
        f"share {share}": make("sapwood", model, 10, missing="fractional", min_row_share=share)
        for share in (0.1, 0.25, 0.0)
    } | {"scikit-learn": make("scikit-learn", model, 10)}
    entries = compare(f"fractional {model}", "30% missing", learners, lambda own: own.fit(X, y))
    for who, learner in learners.items():
        entries[who]["score"] = learner.score(X_test, y_test)
