"""What lies past a limit is refused, and counts do not wrap below one."""

import numpy as np
import pandas as pd
import pytest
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


@pytest.mark.parametrize("n", [2**7, 2**7 + 1, 2**8, 2**8 + 1, 2**15 + 1, 2**16, 2**16 + 1])
@pytest.mark.filterwarnings("ignore:The model rests on")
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
