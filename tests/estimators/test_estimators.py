"""The estimators as scikit-learn sees them, and their parameters."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier as SklearnTree
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import play_tennis

from sapwood import (
    AutoForestClassifier,
    AutoForestRegressor,
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID5RClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    RuleClassifier,
)
from sapwood.export import to_text
from sapwood.prune import MEP


def expected_failures(estimator):
    if not hasattr(estimator, "n_estimators"):
        return {}
    reason = "a tree draws as many rows as there are, whatever their weight, as in scikit-learn"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:.*reads weights as counts")
@parametrize_with_checks(
    [
        C45Classifier(),
        ID3Classifier(),
        DecisionTreeClassifier(),
        RandomForestClassifier(10),
        ID5RClassifier(),
        RuleClassifier(),
        DecisionTreeRegressor(),
        RandomForestRegressor(10),
        AutoForestClassifier(10),
        AutoForestRegressor(10),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(pruner=MEP()))
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__pruner__m": [2, 1e9]}).fit(X, y)
    scores = search.cv_results_["mean_test_score"]
    assert scores[0] > 0.9
    assert scores[0] != scores[1]
    copy = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(copy.predict_proba(X), search.predict_proba(X))


def test_cross_validation_on_text_with_a_ranking_metric():
    X, y = play_tennis()
    rows = np.tile(np.arange(14), 4)
    scores = cross_val_score(ID3Classifier(), X.iloc[rows], y.iloc[rows], cv=2, scoring="roc_auc")
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 40},
        {"min_samples_leaf": 0.07},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.004},
        {"min_impurity_decrease": 0.01, "criterion": "entropy"},
        {"max_depth": 3, "class_weight": "balanced"},
        {"max_depth": 3, "class_weight": {0: 2.5}},
    ],
    ids=str,
)
def test_parameters_mean_what_they_do_in_scikit_learn(options):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1500, 4)).astype(np.float32), rng.uniform(0.5, 2, 1500)
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=1500), [-1, 0.5])
    X[rng.random(1500) < 0.1, 0] = np.nan
    ours = DecisionTreeClassifier(**options).fit(X, y, weights)
    theirs = SklearnTree(**options, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        (C45Classifier, "criterion", "gini"),
        (C45Classifier, "min_branch_weight", np.nan),
        (C45Classifier, "pruner", "best"),
        (C45Classifier, "pruner", MEP),
        (ID3Classifier, "criterion", ["gini"]),
        (ID3Classifier, "missing", "drop"),
        (ID3Classifier, "unknown", "ignore"),
        (ID3Classifier, "nominal_splits", None),
        (ID3Classifier, "max_depth", 0),
        (ID3Classifier, "max_depth", 2.5),
        (ID3Classifier, "min_samples_split", 1),
        (ID3Classifier, "min_samples_leaf", 1.5),
        (ID3Classifier, "max_features", "half"),
        (ID3Classifier, "max_features", 0),
        (ID3Classifier, "min_weight_fraction_leaf", 0.6),
        (ID3Classifier, "min_impurity_decrease", -1),
        (ID3Classifier, "class_weight", "even"),
        (ID3Classifier, "class_weight", {"maybe": 1}),
        (ID3Classifier, "class_weight", {"no": -1}),
        (ID3Classifier, "categorical_features", ["moon"]),
        (ID3Classifier, "n_jobs", 0),
        (RandomForestClassifier, "n_estimators", 0),
        (RandomForestClassifier, "voting", "loud"),
        (RandomForestClassifier, "max_samples", 0.0),
        (RandomForestClassifier, "bootstrap", "yes"),
    ],
)
def test_a_bad_parameter_is_named_and_the_last_fit_kept(learner, name, value):
    estimator = learner().fit(*play_tennis())
    model = estimator.model_
    with pytest.raises(ValueError, match=name):
        estimator.set_params(**{name: value}).fit(*play_tennis())
    assert estimator.model_ is model


def test_a_new_fit_forgets_the_old_one():
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(*play_tennis())
    forest.set_params(oob_score=False).fit(*load_iris(return_X_y=True))
    assert not hasattr(forest, "oob_score_")
    assert not hasattr(forest, "feature_names_in_")


def test_attributes_before_and_after_a_fit():
    with pytest.raises(NotFittedError):
        _ = ID3Classifier().feature_importances_
    with pytest.raises(AttributeError, match="model_"):
        _ = ID3Classifier().fit(*play_tennis()).tree_


def test_text_down_to_a_depth():
    assert to_text(ID3Classifier().fit(*play_tennis()), max_depth=1).splitlines() == [
        "outlook = sunny: no (5/2) ...",
        "outlook = overcast: yes (4)",
        "outlook = rain: yes (5/2) ...",
        "",
        "5 leaves, 8 nodes, depth 2",
    ]
    with pytest.raises(ValueError, match="fitted"):
        to_text(ID3Classifier())
