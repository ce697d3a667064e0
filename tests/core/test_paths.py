"""Where rows end and what they pass in a forest, and the memory that predicting takes."""

import numpy as np
import pytest
from processes import measures_memory, run
from tables import random_table

from sapwood import RandomForestClassifier
from sapwood.models import tree as trees

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


@pytest.mark.parametrize("nominal_splits", ["binary", "multiway", "grouped"])
@pytest.mark.parametrize("missing", ["best_side", "fractional", "separate"])
@pytest.mark.parametrize("seed", range(4))
def test_a_forests_paths_are_its_trees(seed, missing, nominal_splits):
    X, y = random_table(seed, 200)
    options = {"missing": missing, "nominal_splits": nominal_splits, "random_state": 0}
    forest = RandomForestClassifier(4, **options).fit(X[:120], y[:120])
    ends, (paths, firsts) = forest.apply(X), forest.decision_path(X)
    expected = np.zeros(paths.shape, int)
    for t, tree in enumerate(forest.model_.trees):
        assert ends[:, t].tolist() == tree.apply(X).tolist()
        assert firsts[t + 1] - firsts[t] == tree.n_nodes
        for row, node in enumerate(ends[:, t]):
            while node >= 0:
                expected[row, firsts[t] + node], node = 1, tree.nodes.parent[node]
    np.testing.assert_array_equal(paths.toarray(), expected)
    assert paths.has_sorted_indices


def test_only_decision_path_unpacks_trees_and_it_does_so_once(monkeypatch):
    X, y = random_table(0, 200)
    forest, unpacked, expand = RandomForestClassifier(5).fit(X, y), [], trees.expand
    monkeypatch.setattr(trees, "expand", lambda *given: unpacked.append(1) or expand(*given))
    forest.apply(X[:1])
    forest.explain(X[:1])
    assert not unpacked
    for _ in range(5):
        forest.decision_path(X[:1])
    assert len(unpacked) == len(forest)


@measures_memory
@pytest.mark.parametrize(
    "learner", ["RandomForestClassifier(2, n_jobs=1)", "C45Classifier()", "ID5RClassifier()"]
)
def test_predicting_classes_never_holds_every_probability(learner):
    """Those of 200,000 rows and 1,000 classes would take 1.6 GB."""
    run(f"""
        from processes import memory_cap
        y = np.arange(3000) // 3
        model, rows = sapwood.{learner}.fit(y[:, None], y), rng.integers(1000, size=(200_000, 1))
        expected = model.predict_proba(np.arange(1000)[:, None]).argmax(1)[rows[:, 0]]
        with memory_cap(400 << 20):
            assert (model.predict(rows) == expected).all()
    """)
