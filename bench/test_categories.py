"""Accuracy and time on many-valued text, beside what a user would pick instead.

Each learner trains on two thirds of a table and is scored on the rest, with three seeds. Forests
have 100 trees, and everything else is at its library's defaults.
"""

import time

import numpy as np
import pytest
import text_tables
from sklearn import ensemble, metrics
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

TABLES = ["loans", "flights", "houses", "lectures", "anger"]
LEARNERS = ["sapwood", "binary", "codes", "TargetEncoder", "YDF", "CatBoost"]
SEEDS, THREADS = range(3), 2


class Ydf:
    def __init__(self, is_regression, n_trees, seed):
        ydf = pytest.importorskip("ydf")
        self.learner = ydf.RandomForestLearner(
            label="label",
            task=ydf.Task.REGRESSION if is_regression else ydf.Task.CLASSIFICATION,
            num_trees=n_trees,
            compute_oob_performances=False,
            random_seed=seed,
            num_threads=THREADS,
        )

    def fit(self, X, y):
        self.forest = self.learner.train(X.assign(label=y), verbose=0)

    def predict(self, X):
        return self.forest.predict(X)

    def predict_proba(self, X):
        second = self.forest.predict(X)
        return np.column_stack([1 - second, second])


def make(who, X, is_regression, n_trees, seed):
    task = "Regressor" if is_regression else "Classifier"
    text = [name for name, column in X.items() if column.dtype.kind not in "iuf"]
    if who == "YDF":
        return Ydf(is_regression, n_trees, seed)
    if who == "CatBoost":
        return getattr(pytest.importorskip("catboost"), f"CatBoost{task}")(
            cat_features=text,
            random_seed=seed,
            thread_count=THREADS,
            verbose=False,
            allow_writing_files=False,
        )
    library = sapwood if who in ("sapwood", "binary") else ensemble
    forest = getattr(library, f"RandomForest{task}")(n_trees, random_state=seed, n_jobs=THREADS)
    if who == "binary":
        return forest.set_params(nominal_splits="binary")
    if who == "TargetEncoder":
        encoder = TargetEncoder(
            target_type="continuous" if is_regression else "auto",
            cv=KFold(shuffle=True, random_state=seed),
        )
        coder = make_column_transformer((encoder, text), remainder="passthrough")
        return make_pipeline(coder, forest)
    return forest


def score(learner, X, y):
    """AUC for a boolean target, R squared for a float, and otherwise accuracy."""
    if y.dtype == bool:
        return metrics.roc_auc_score(y, learner.predict_proba(X)[:, 1])
    metric = metrics.r2_score if y.dtype == float else metrics.accuracy_score
    return metric(y, learner.predict(X))


def compare(name, who, n_trees=100):
    """A line with the mean score and the median time to fit."""
    X, y = getattr(text_tables, name)()
    X, n_train = text_tables.as_codes(X) if who == "codes" else X, len(y) * 2 // 3
    scores, times = [], []
    for seed in SEEDS:
        learner, start = make(who, X, y.dtype == float, n_trees, seed), time.perf_counter()
        learner.fit(X[:n_train], y[:n_train])
        times.append(time.perf_counter() - start)
        scores.append(score(learner, X[n_train:], y[n_train:]))
    return f"{name:14}{who:14} score {np.mean(scores):.3f}, fit in {np.median(times):.3g} s"


@pytest.mark.parametrize("who", LEARNERS)
@pytest.mark.parametrize("name", TABLES)
def test_text(record, name, who):
    record(compare(name, who))


@pytest.mark.parametrize("who", ["sapwood", "binary", "codes"])
def test_many_classes(record, who):
    record(compare("many_classes", who, n_trees=10))
