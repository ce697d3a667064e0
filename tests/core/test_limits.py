"""What lies past a limit is refused, and counts do not wrap below one."""

import numpy as np
import pandas as pd
import pytest
from processes import capped
from scipy.sparse import csr_array

from sapwood import Dataset, DecisionTreeClassifier, ID3Classifier, RandomForestClassifier, load
from sapwood.data import inference


def test_too_many_rows_or_features():
    with pytest.raises(ValueError, match="2,147,483,647 rows; training needs 1 to 2,147,483,646"):
        Dataset(np.broadcast_to(np.float32(0), (2**31 - 1, 1)), [0])
    with pytest.raises(ValueError, match="268,435,457 features, and the most is 268,435,456"):
        Dataset(csr_array((1, 2**28 + 1)), [0])
    with pytest.raises(ValueError, match="the most is 2,147,483,646"):
        RandomForestClassifier(max_samples=2**31 - 1).fit([[0], [1]], [0, 1])


def test_too_many_categories_or_classes(monkeypatch):
    monkeypatch.setattr(inference, "MOST_CATEGORIES", 2)
    with pytest.raises(ValueError, match="'x0' has 3 categories, and the most is 2"):
        Dataset([["a"], ["b"], ["c"]], [0, 1, 1])
    with pytest.raises(ValueError, match="y has 3 classes"):
        Dataset([[0], [1], [2]], [0, 1, 2])


def test_too_many_trees():
    with capped(), pytest.raises(ValueError, match="up to 1,000,000 trees, not 1,000,000,000"):
        RandomForestClassifier(10**9).fit([[0], [1]], [0, 1])


def test_more_trees_than_have_jobs_at_once_are_those_of_the_seed():
    X, y = np.arange(8.0)[:, None], [0, 1] * 4
    whole = RandomForestClassifier(4100, random_state=0).fit(X, y)
    parts = RandomForestClassifier(4000, random_state=0, warm_start=True).fit(X, y)
    assert parts.set_params(n_estimators=4100).fit(X, y).model_ == whole.model_


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_too_many_categories_times_classes_for_the_best_subset(n_outputs):
    rows = np.arange(40_000)
    X, y = (rows % 20_000).astype(str)[:, None], np.column_stack([rows % 10_000] * n_outputs)
    with capped():
        with pytest.raises(ValueError, match=r"10,000,000 categories times classes.*'shrunk'"):
            DecisionTreeClassifier(nominal_splits="binary").fit(X, y.squeeze())
        assert DecisionTreeClassifier(max_depth=2).fit(X, y.squeeze()).get_depth() == 2


@pytest.mark.parametrize("n", [2**7, 2**7 + 1, 2**8, 2**8 + 1, 2**15 + 1, 2**16, 2**16 + 1])
def test_categories_classes_and_features_past_each_integer_width(n, tmp_path):
    def saved(estimator, X, y):
        estimator.fit(X, y).model_.save(tmp_path / "model")
        return load(tmp_path / "model")

    codes = np.tile(np.arange(-1, n), 2)
    X, y = pd.DataFrame({"c": pd.Categorical.from_codes(codes, range(n))}), codes + 1
    assert (saved(ID3Classifier(missing="separate"), X, y).apply(X) == codes % (n + 1) + 1).all()
    assert (load(tmp_path / "model").predict(X[-3:]) == y[-3:]).all()
    X, y = np.where(codes < 0, np.nan, codes)[:, None], (codes == n - 1) + 2 * (codes < 0)
    assert (saved(DecisionTreeClassifier(), X, y).predict(X) == y).all()
    X = np.zeros((2, n))
    X[1, -1] = 1
    assert saved(DecisionTreeClassifier(), X, [0, 1]).nodes.feature[0] == n - 1


@pytest.mark.parametrize("weight", [2**15, 2**30, 2**31, 2**32, 2**53])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_whole_weights_past_each_integer_width(weight, criterion, tmp_path):
    tree = DecisionTreeClassifier(criterion=criterion).fit([[0], [1], [2]], [0, 0, 1], [weight] * 3)
    tree.model_.save(tmp_path / "model")
    counts = load(tmp_path / "model").nodes.counts / weight
    assert counts.tolist() == [[2, 1], [2, 0], [0, 1]]


def test_products_of_counts_past_32_bits():
    X, y = np.arange(300_000)[:, None] // 100_000, np.arange(300_000) >= 200_000
    for criterion in ("gini", "entropy"):
        assert DecisionTreeClassifier(criterion=criterion).fit(X, y).model_.nodes.cut[0] == 1.5
