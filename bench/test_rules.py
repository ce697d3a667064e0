"""Rules for the adult set, beside one scikit-learn tree on its one-hot coding."""

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from sapwood import RuleClassifier, read_table


@pytest.mark.parametrize("who", ["scikit-learn", "c45", "simple"])
def test_rules_for_adult(measure, data, who):
    X, y = read_table(data / "c45/adult.data.gz")
    X_test, y_test = read_table(data / "c45/adult.test.gz")
    learner = RuleClassifier(method=who)
    if who == "scikit-learn":
        X, X_test = (pd.get_dummies(rows).to_numpy("float32") for rows in (X, X_test))
        learner, y = DecisionTreeClassifier(criterion="entropy"), y.to_numpy(str)
    facts = measure("adult, rules beside one tree", who, lambda: learner.fit(X, y))
    facts["accuracy"] = learner.score(X_test, y_test)
