"""What tools ask of a forest. Its trees, one at a time, are the reference."""

import numpy as np
import pytest
import scipy.sparse
from everywhere import outputs
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from tables import random_table, regression_table, with_strangers

from sapwood import Forest, RandomForestClassifier, RandomForestRegressor, load
from sapwood.models import each_tree

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"missing": "fractional", "nominal_splits": "multiway"}])
def test_predict_trees_and_their_deviation(monkeypatch, options, seed):
    monkeypatch.setattr(each_tree, "_TASK_CELLS", 1000)
    X, y = random_table(seed, 150, most_classes=8)
    forest, rows = RandomForestClassifier(20, **options).fit(X, y), with_strangers(X)
    expected = np.stack([outputs(tree, rows) for tree in forest.model_.trees], 1)
    np.testing.assert_array_equal(forest.predict_trees(rows), expected)
    forest = RandomForestRegressor(20, **options).fit(*regression_table(seed, 150))
    for some in (rows, rows[:1]):
        expected = np.stack([tree.predict(some) for tree in forest], 1)
        np.testing.assert_array_equal(forest.predict_trees(some), expected)
        mean, deviation = forest.predict(some, return_std=True)
        np.testing.assert_allclose(
            mean, forest.predict(some), 1e-14 * bool(options), 1e-15 * bool(options)
        )
        np.testing.assert_allclose(deviation, expected.std(1), atol=1e-14)


def test_sparse_rows_no_rows_and_refusals():
    X = np.random.default_rng(0).integers(3, size=(50, 4)).astype(float)
    forest = RandomForestRegressor(5).fit(X, X[:, 0])
    np.testing.assert_array_equal(
        forest.predict_trees(scipy.sparse.csr_array(X)), forest.predict_trees(X)
    )
    assert forest.predict_trees(X[:0]).shape == (0, 5)
    with pytest.raises(ValueError, match="return_std is for one output"):
        forest.fit(X, X[:, :2]).predict(X, return_std=True)
    with pytest.raises(ValueError, match="for regression"):
        RandomForestClassifier(2).fit(X, X[:, 0]).model_.predict(X, return_std=True)


def test_an_imputer_can_sample_the_posterior():
    X = np.random.default_rng(0).normal(size=(100, 1)) * [1, 2]
    gaps = np.where(np.arange(200).reshape(100, 2) % 21 == 0, np.nan, X)
    imputer = IterativeImputer(
        RandomForestRegressor(20), sample_posterior=True, max_iter=2, random_state=0
    )
    assert np.abs(imputer.fit_transform(gaps) - X).mean() < 0.05


def test_a_loaded_forest_has_importances_and_first_trees(tmp_path):
    X, y = regression_table(0, 150)
    options = {"keep_targets": True, "quantile_pool": 8, "random_state": 0}
    forest = RandomForestRegressor(9, **options).fit(X, y)
    forest.model_.save(tmp_path / "m")
    model, first = load(tmp_path / "m"), RandomForestRegressor(4, **options).fit(X, y)
    assert model[:4] == first.model_
    np.testing.assert_array_equal(model[:4].feature_importances, first.feature_importances_)
    assert model.feature_importances.sum() == pytest.approx(1)
    assert Forest.merge([model[:4], model[4:]]) == model
    with pytest.raises(ValueError, match="has none"):
        model[:0]
    with pytest.raises(TypeError, match="takes a slice"):
        model[0]
