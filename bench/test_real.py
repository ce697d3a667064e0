"""Default trees and 40-tree forests on the real tables, on one thread. Coding is included."""

import pytest
import real_tables
from real_tables import CLASSES, NUMBERS
from sklearn import ensemble, tree

import sapwood

pytestmark = pytest.mark.parametrize("name", CLASSES + NUMBERS)


def test_forest(compare, name):
    X, y, X_test, y_test = real_tables.load(name)
    libraries = {"sapwood": sapwood, "scikit-learn": ensemble}
    try:
        from sklearnex import ensemble as one_dal

        libraries["oneDAL"] = one_dal
    except ImportError:
        pass
    forests = {
        who: real_tables.estimator(library, "RandomForest", name, n_estimators=40, n_jobs=1)
        for who, library in libraries.items()
    }
    entries = compare("forest", name, forests, lambda forest: forest.fit(X, y))
    for who, forest in forests.items():
        entries[who]["score"] = forest.score(X_test, y_test)
    compare("forest predicts", name, forests, lambda forest: forest.predict(X_test), 9)


def test_tree(compare, name):
    X, y, X_test, y_test = real_tables.load(name)
    trees = {
        who: real_tables.estimator(library, "DecisionTree", name)
        for who, library in {"sapwood": sapwood, "scikit-learn": tree}.items()
    }
    entries = compare("tree", name, trees, lambda learner: learner.fit(X, y), 7)
    for who, learner in trees.items():
        entries[who]["score"] = learner.score(X_test, y_test)
