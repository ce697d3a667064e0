"""The self-tuning forest checks its size once for each batch of trees."""

from sklearn.datasets import load_iris

from sapwood import AutoForestClassifier
from sapwood.training import auto_forest


def test_the_size_is_checked_when_two_trees_arrive_at_once(monkeypatch):
    batches, checks = [], []

    class Crowded(auto_forest.GrownTrees):
        """As if another thread had always stored a tree just before the report."""

        def __init__(self, *args):
            super().__init__(*args)
            batches.append(self)

        def __len__(self):
            return super().__len__() + 1

    monkeypatch.setattr(auto_forest, "GrownTrees", Crowded)
    monkeypatch.setattr(auto_forest, "check_forest", lambda *args: checks.append(args))
    AutoForestClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    assert len(checks) == len(batches) >= 4
