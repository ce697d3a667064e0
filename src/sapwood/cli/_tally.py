"""`evaluate`'s figures, added up a batch of rows at a time."""

import collections
import math
from typing import Any, NamedTuple

import numpy as np

from .._util import Array
from ..data.schema import Schema
from ._metrics import Score

# The area under the ROC curve needs a probability for each row and class. It is left out where
# there are both more classes and more probabilities than these.
_MOST_CLASSES, _MOST_PROBABILITIES = 32, 1 << 22
# Past this many distinct probabilities of a class, each keeps only its first bits.
_MOST_SCORES, _KEPT_BITS = 1 << 18, 12


class Outcome(NamedTuple):
    """A model's answers for some of the rows that score it."""

    schema: Schema
    y: Any
    predicted: Array
    probabilities: Array | None  # in the order of the schema's classes, unless there are too many
    weights: Array | None  # unless all rows count alike


def has_areas(schema: Schema, n_rows: int) -> bool:
    n_classes = len(schema.classes)
    return 0 < n_classes <= max(_MOST_CLASSES, _MOST_PROBABILITIES / n_rows)


class _Curve:
    """One class's ROC curve: for each probability, the weight of other rows and of its own."""

    def __init__(self) -> None:
        self.scores, self.weights, self.is_rounded = np.zeros(0), np.zeros((2, 0)), False

    def add(self, scores: Array, is_own: Array, weights: Array) -> None:
        self.is_rounded |= len(self.scores) > _MOST_SCORES
        scores = np.append(self.scores, scores)
        if self.is_rounded:  # to as many bits of its distance from the nearer of 0 and 1
            fraction, exponent = np.frexp(np.minimum(scores, 1 - scores))
            distance = np.ldexp(np.rint(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
            scores = np.where(scores > 0.5, 1 - distance, distance)
        both = np.hstack([self.weights, [weights * ~is_own, weights * is_own]])
        self.scores, places = np.unique(scores, return_inverse=True)
        self.weights = np.array([np.bincount(places, own) for own in both])

    def area(self) -> float:
        from sklearn.metrics import roc_auc_score

        is_own = np.arange(2).repeat(len(self.scores))
        scores, weights = np.tile(self.scores, 2), self.weights.ravel()
        return float(roc_auc_score(is_own, scores, sample_weight=weights))


class Tally:
    score: Score  # from the first batch on

    def __init__(self) -> None:
        self.n_rows, self._weight, self._absolute_error = 0, 0.0, 0.0
        self._folds: dict[int, Score] = {}
        self._places: dict[Any, int] = {}  # of the classes. One that the model lacks comes last.
        # These two: by the places of the true class and of the predicted one.
        self._pair_rows = collections.Counter[tuple[int, int]]()
        self._pair_weights = collections.defaultdict[tuple[int, int], float](float)
        self._curves: list[_Curve] | None = None

    def add(self, outcome: Outcome, fold: int | None = None) -> None:
        schema, y, predicted, probabilities, given = outcome
        if not self.n_rows:
            self.score, self._places = Score(schema), dict(schema._class_numbers)
            self._curves = [_Curve() for _ in schema.classes]
        self.score.add(y, predicted, given)
        if fold is not None:
            self._folds.setdefault(fold, Score(schema)).add(y, predicted, given)
        weights = np.ones(len(y)) if given is None else given
        self.n_rows, self._weight = self.n_rows + len(y), self._weight + weights.sum()
        if schema._regression:
            self._absolute_error += (weights * np.abs(y.to_numpy(float) - predicted)).sum()
            return
        truth, said = self._number(y), self._number(predicted)
        pairs, places = np.unique(truth * len(self._places) + said, return_inverse=True)
        sums = np.bincount(places).tolist(), np.bincount(places, weights).tolist()
        for pair, n_rows, weight in zip(pairs.tolist(), *sums, strict=True):
            self._pair_rows[divmod(pair, len(self._places))] += n_rows
            self._pair_weights[divmod(pair, len(self._places))] += weight
        if probabilities is None or self._curves is None:
            self._curves = None
            return
        for k, curve in enumerate(self._curves):
            curve.add(probabilities[:, k], truth == k, weights)

    def _number(self, labels: Any) -> Array:
        import pandas as pd

        codes, distinct = pd.factorize(labels)
        places = [self._places.setdefault(label, len(self._places)) for label in distinct.tolist()]
        return np.asarray(np.array(places)[codes])

    def figures(self) -> dict[str, Any]:
        """The `baseline` is of the best constant for the scored rows: their mean, or their
        commonest class. `folds` has each one's accuracy, or its root mean squared error."""
        figures = self.score.figures()
        if self.score.regression:
            figures |= {
                "mae": self._absolute_error / self._weight,
                "baseline": self.score.deviation,
            }
        else:
            figures |= self._class_figures()
        name = "rmse" if self.score.regression else "accuracy"
        if folds := [score.figures()[name] for score in self._folds.values()]:
            figures |= {"folds": folds, "fold_deviation": np.std(folds, ddof=1)}
        return figures

    def _class_figures(self) -> dict[str, Any]:
        classes, pairs = list(self._places), sorted(self._pair_rows)
        truth, said = np.array(pairs).T
        n_rows = np.array([self._pair_rows[pair] for pair in pairs])
        weights = np.array([self._pair_weights[pair] for pair in pairs])
        true_shares, said_shares = (
            np.bincount(labels, weights, len(classes)) / weights.sum() for labels in (truth, said)
        )
        accuracy, chance = np.average(truth == said, weights=weights), true_shares @ said_shares
        areas = self._areas(true_shares)
        known = ~np.isnan(areas)
        counted = (truth, n_rows * (truth == said)), (said, n_rows), (truth, n_rows)
        counts = [np.bincount(labels, n, len(classes)).astype(int) for labels, n in counted]
        return {
            "standard_error": math.sqrt(accuracy * (1 - accuracy) / self.n_rows),
            "baseline": true_shares.max(),
            "baseline_class": classes[true_shares.argmax()],
            "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else None,
            "auc": np.average(areas[known], 0, true_shares[known]) if known.any() else None,
            "classes": list(map(_of_class, classes, areas.tolist(), *counts)),
            "confusion": [
                {"true": classes[a], "predicted": classes[b], "rows": self._pair_rows[a, b]}
                for a, b in pairs
            ],
        }

    def _areas(self, shares: Array) -> Array:
        """Under each class's ROC curve against the rest; NaN unless there are rows of both."""
        areas = np.full(len(shares), np.nan)
        if self._curves is not None and np.count_nonzero(shares) > 1:
            for k in np.flatnonzero(shares).tolist():
                # A class that the model lacks has the same probability, 0, in every row.
                areas[k] = self._curves[k].area() if k < len(self._curves) else 0.5
        return areas


def _of_class(label: Any, area: float, hits: int, said: int, due: int) -> dict[str, Any]:
    shares = {"precision": (hits, said), "recall": (hits, due), "f1": (2 * hits, said + due)}
    rates = {name: part / whole if whole else None for name, (part, whole) in shares.items()}
    return {"class": label, **rates, "rows": due, "auc": area if area == area else None}
