"""What tuning, pooling and shrinkage gain in accuracy, and what the self-tuning forest costs."""

import numpy as np
import pytest
import real_tables
import text_tables
from real_tables import CLASSES, NUMBERS
from sklearn import ensemble, metrics
from sklearn.base import clone
from sklearn.model_selection import KFold
from test_categories import TABLES, score

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KINDS = ("AutoForest", "RandomForest")


def boosters(name):
    task, found = "Regressor" if name in NUMBERS else "Classifier", {}
    lightgbm, catboost = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")
    found["LightGBM"] = getattr(lightgbm, f"LGBM{task}")(random_state=0, n_jobs=1, verbose=-1)
    if name not in ("fashion", "military"):  # on which CatBoost takes many minutes
        found["CatBoost"] = getattr(catboost, f"CatBoost{task}")(
            random_seed=0, thread_count=1, verbose=False, allow_writing_files=False
        )
    return found


def describe(learner, name, X, y):
    if name in NUMBERS:
        return f"score {metrics.r2_score(y, learner.predict(X)):.4f}"
    found = learner.predict_proba(X)
    right = np.mean(learner.classes_[found.argmax(1)] == y)
    return f"score {right:.4f}, log loss {metrics.log_loss(y, found, labels=learner.classes_):.4f}"


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_auto(compare, record, name):
    X, y, X_test, y_test = real_tables.load(name)
    forests = {kind: real_tables.estimator(sapwood, kind, name, n_jobs=1) for kind in KINDS}
    peer = {"scikit-learn": real_tables.estimator(ensemble, "RandomForest", name)}
    compare("self-tuning", name, forests | peer, lambda forest: forest.fit(X, y))
    for kind, forest in forests.items():
        figures = describe(forest, name, X_test, y_test)
        record(f"{name}, {kind}: {figures}, {len(forest)} trees, {forest.model_.n_nodes:,} nodes")


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_boosters(compare, record, name):
    X, y, X_test, y_test = real_tables.load(name)
    learners = {"AutoForest": real_tables.estimator(sapwood, "AutoForest", name, n_jobs=1)}
    learners |= boosters(name)
    compare(f"beside {len(learners) - 1} boosters", name, learners, lambda own: own.fit(X, y))
    for who, learner in learners.items():
        record(f"{name}, {who}: {describe(learner, name, X_test, y_test)}")


@pytest.mark.parametrize("name", CLASSES)
def test_balanced(record, name):
    X, y, X_test, y_test = real_tables.load(name)
    for kind in KINDS:
        forest = real_tables.estimator(sapwood, kind, name, class_weight="balanced").fit(X, y)
        found = metrics.balanced_accuracy_score(y_test, forest.predict(X_test))
        record(f"{name}, {kind}: balanced accuracy {found:.4f}")


@pytest.mark.parametrize("name", TABLES)
def test_text(record, name):
    X, y = getattr(text_tables, name)()
    n, like = len(y) * 2 // 3, NUMBERS[0] if y.dtype == float else CLASSES[0]
    for kind in KINDS:
        forest = real_tables.estimator(sapwood, kind, like).fit(X[:n], y[:n])
        record(f"{name}, {kind}: score {score(forest, X[n:], y[n:]):.4f}")


def test_arff(record, data):
    """Five folds of each set of classes."""
    means = []
    for path in sorted((data / "arff").glob("*.arff")):
        X, y = sapwood.read_table(path)
        if y.dtype == "category" and y.notna().all():
            folds = list(KFold(5, shuffle=True, random_state=0).split(X))
            forests = (real_tables.estimator(sapwood, kind, CLASSES[0]) for kind in KINDS)
            means.append([np.mean([held_out(own, X, y, *f) for f in folds]) for own in forests])
    gains = np.subtract(*np.transpose(means))
    record(
        f"{len(means)} ARFF sets: accuracy {np.mean(means, 0).round(4)} for {KINDS}; "
        f"gains from {gains.min():.4f} to {gains.max():.4f}"
    )


def held_out(learner, X, y, train, test):
    return clone(learner).fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])


@pytest.mark.parametrize("name", NUMBERS)
def test_intervals(record, name):
    X, y, X_test, y_test = real_tables.load(name)
    for pool in ("auto", 1):
        forest = sapwood.RandomForestRegressor(
            keep_targets=True, quantile_pool=pool, random_state=0
        )
        levels = [0.05, 0.5, 0.95]
        found = forest.fit(X, y).predict_quantiles(X_test, levels).T
        pairs = zip(found, levels, strict=True)
        loss = np.mean([metrics.mean_pinball_loss(y_test, own, alpha=q) for own, q in pairs])
        held = np.mean((found[0] <= y_test) & (y_test <= found[2]))
        record(f"{name}, pool {forest.quantile_pool_}: holds {held:.1%}, pinball loss {loss:.4f}")


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_shrinkage(record, name):
    X, y, X_test, y_test = real_tables.load(name)
    for options in ({"shrinkage": "cv"}, {"pruner": "ccp"}):
        tree = real_tables.estimator(sapwood, "DecisionTree", name, **options)
        tree.fit(X[:6000], y[:6000])
        if name in NUMBERS:
            record(f"{name}, {options}: R squared {tree.score(X_test, y_test):.4f}")
            continue
        found, truth = tree.predict_proba(X_test), y_test[:, None] == tree.classes_
        squared = ((found - truth) ** 2).sum(1).mean()
        logs = -np.log(np.maximum((found * truth).sum(1), 1e-15)).mean()
        record(f"{name}, {options}: squared loss {squared:.4f}, log loss {logs:.4f}")


def test_groups(compare, record):
    """Flights by day. A third of the days are held out."""
    X, y = text_tables.flights()
    days = (X["month"] * 31 + X["day"]).to_numpy()
    seen = np.random.default_rng(0).random(days.max() + 1)[days] < 2 / 3
    fits = {
        who: (sapwood.RandomForestClassifier(oob_score=True, random_state=0, n_jobs=1), groups)
        for who, groups in {"by row": None, "by day": days[seen]}.items()
    }
    compare("groups", "flights", fits, lambda own: own[0].fit(X[seen], y[seen], groups=own[1]))
    for who, (forest, _) in fits.items():
        out_of_bag = metrics.roc_auc_score(y[seen], forest.oob_decision_function_[:, 1])
        unseen = score(forest, X[~seen], y[~seen])
        record(f"flights, drawn {who}: AUC {out_of_bag:.3f} out of bag, {unseen:.3f} on other days")
