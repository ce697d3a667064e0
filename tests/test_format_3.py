"""Files of format 3. Every later version must pass this with format_3/ unchanged."""

from pathlib import Path

import numpy as np

import sapwood

FOLDER = Path(__file__).with_name("format_3")
ROWS = [[0], [1]]


def test_medians():
    """The targets are 1, 2 and 9 at 0, and 10 and 20 at 1."""
    tree = sapwood.load(FOLDER / "medians.sapwood")
    assert tree.predict(ROWS).tolist() == [2, 15]
    assert tree.nodes.value.tolist() == [9, 2, 15]
    assert sapwood.export.to_sklearn(tree).tree_.impurity.tolist() == [27 / 5, 8 / 3, 5]


def test_poisson_deviance():
    """The targets are 0 and 2 at 0, and 3 and 3 at 1."""
    tree = sapwood.load(FOLDER / "poisson.sapwood")
    assert tree.predict(ROWS).tolist() == [1, 3]
    impurities = sapwood.export.to_sklearn(tree).tree_.impurity
    np.testing.assert_allclose(impurities, [6 * np.log(1.5) / 4, np.log(2), 0])


def test_a_clipped_leaf():
    """The first feature parts shares of 1/4 and 3/4. Below, the second finds a share of 1."""
    tree = sapwood.load(FOLDER / "monotonic.sapwood")
    assert tree.predict_proba([[0, 1], [0, 0]]).tolist() == [[0.5, 0.5], [1, 0]]


def test_several_outputs():
    forest = sapwood.load(FOLDER / "outputs.sapwood")
    assert forest.predict(ROWS).tolist() == [["a", 7], ["b", 9]]
    assert [output.schema.target for output in forest.outputs] == ["letter", "number"]
    assert len(forest.outputs[1].trees) == 2
