"""Trees of many outputs, whose sums are taken several abreast and whose nodes are shared."""

import numpy as np
import pandas as pd
import pytest
from kernels import watched
from test_modes import POLICIES, check_tree, problem

from sapwood import DecisionTreeRegressor, RandomForestRegressor
from sapwood._core.predict.packed_tree import Packed
from sapwood.models.compact import compact, expand
from sapwood.models.forest import Forest
from sapwood.models.multi_output import each_output


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("n_outputs", [3, 4, 11])
def test_squared_error_agrees_with_the_oracle(n_outputs, missing):
    for seed, strategy in enumerate(["auto", "count", "sort"]):
        X, Y, weights = problem(seed + len(missing), "squared_error", n_outputs)
        Y /= 10.0 ** np.arange(n_outputs)  # so that every output has a say
        tree = DecisionTreeRegressor(missing=missing, max_depth=4, min_samples_leaf=[1, 3, 1][seed])
        with watched(strategy):
            tree.fit(X, Y, weights)
        check_tree(tree, X, Y, weights)


@pytest.mark.parametrize("scale", [1e-95, 1e90])
def test_the_scale_of_the_weights_changes_no_test(scale):
    X, Y, weights = problem(2, "squared_error", 6)
    usual, scaled = (
        DecisionTreeRegressor(max_depth=4).fit(X, Y, own) for own in (weights, weights * scale)
    )
    assert usual.apply(X).tolist() == scaled.apply(X).tolist()


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "fractional"}, {"ccp_alpha": 0.05}, {"criterion": "absolute_error"}],
    ids=str,
)
def test_shared_nodes_predict_as_trees_that_are_packed_alone(options):
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 5, 200)
    X = pd.DataFrame({"x": rng.normal(size=200)})
    X["kind"] = pd.Categorical.from_codes(codes, list("abcde"))
    Y = rng.normal(size=(6, 4))[codes] + X[["x"]].to_numpy() * rng.normal(size=4)
    Y[:, 1] = Y[:, 1].round()
    forest = RandomForestRegressor(3, random_state=0, **options).fit(X, Y)
    predicted = forest.predict(X)
    for k, output in enumerate(each_output(forest.model_)):
        flat = [expand(tree, output.schema) for tree in output._trees]
        parts = [compact(tree) for tree in flat], [Packed(tree, 0) for tree in flat]
        alone = Forest._of(output.schema, *parts, "soft", "squared_error")
        assert alone.predict(X).tolist() == predicted[:, k].tolist()
