"""The forest's error beside Breiman's (2001, table 2, by way of public transcriptions).

As there: 100 trees, a random tenth held out, 100 repeats. "Selected" takes one feature a node or
log2 of their number plus one, whichever has the lower out-of-bag error.
"""

import numpy as np
import pytest
from sklearn.model_selection import ShuffleSplit

from sapwood import RandomForestClassifier, read_table

SELECTED_AND_ONE_FEATURE = {
    "glass": (20.6, 21.2),
    "diabetes": (24.2, 24.3),
    "ionosphere": (7.1, 7.5),
    "credit-g": (24.4, 26.2),
    "vote": (4.1, 4.6),
    "breast-w": (2.9, 2.7),
}


@pytest.mark.parametrize("name", SELECTED_AND_ONE_FEATURE)
def test_breiman(record, data, name):
    X, y = read_table(data / "arff" / f"{name}.arff")
    errors = []
    for seed, (train, test) in enumerate(ShuffleSplit(100, test_size=0.1, random_state=0).split(X)):
        forests = [
            RandomForestClassifier(max_features=n, oob_score=True, voting="hard", random_state=seed)
            for n in (1, X.shape[1].bit_length())
        ]
        selected = max(forests, key=lambda f: f.fit(X.iloc[train], y.iloc[train]).oob_score_)
        errors.append([1 - f.score(X.iloc[test], y.iloc[test]) for f in (selected, forests[0])])
    found, published = 100 * np.mean(errors, 0), SELECTED_AND_ONE_FEATURE[name]
    record(f"{name}, error selected and with one feature: {found.round(1)}; Breiman {published}")
    assert found == pytest.approx(published, abs=2.5)
