"""Prediction walks 32-bit keys, and must still decide as a comparison of the doubles would."""

import numpy as np
import pytest

from sapwood import DecisionTreeClassifier, DecisionTreeRegressor


def walk(nodes, row):
    index = 0
    while nodes.kind[index] != "leaf":
        value = float(row[nodes.feature[index]])
        branch = nodes.missing_branch[index] if np.isnan(value) else value > nodes.cut[index]
        index = nodes.first_child[index] + branch
    return index


def around(numbers, dtype):
    with np.errstate(over="ignore"):
        near = numbers.astype(dtype)
    up, down = np.nextafter(near, dtype(np.inf)), np.nextafter(near, dtype(-np.inf))
    return np.concatenate([near, up, down, np.array([np.nan, np.inf, -np.inf, 0, -0.0], dtype)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, 1e-9, 1e-42, 1e-300, 1e38, 1e300])
@pytest.mark.parametrize("offset", [0, 1])
def test_numbers_at_and_beside_each_cut(dtype, scale, offset):
    rng = np.random.default_rng(0)
    X = offset + scale * 2.0 * rng.integers(-20, 20, (300, 2))
    X[rng.random(X.shape) < 0.1] = np.nan
    tree = DecisionTreeRegressor().fit(X, rng.normal(size=300)).model_
    cuts = tree.nodes.cut[tree.nodes.kind != "leaf"]
    with np.errstate(over="ignore"):
        values = np.concatenate([around(cuts, np.float32), around(cuts, dtype)]).astype(dtype)
    rows = rng.choice(values, (1500, 2))
    expected = np.array([walk(tree.nodes, row) for row in rows])
    assert (tree.apply(rows) == expected).all()
    complete = ~np.isnan(rows).any(axis=1)
    assert (tree.apply(rows[complete]) == expected[complete]).all()


def test_sparse_doubles_that_share_a_float32():
    from scipy.sparse import csr_array

    X = np.array([[0, 1 + k * 1e-12] for k in range(40)] + [[1, 0]])
    y = np.arange(41) % 2
    assert (DecisionTreeClassifier().fit(X, y).predict(csr_array(X)) == y).all()
