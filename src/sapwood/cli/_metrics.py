"""How far predictions are from the truth: the error, and `evaluate`'s other figures."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._util import Array, counted
from ..data.schema import Schema
from ..models.phrases import show_share

# The area under the ROC curve needs a probability for each row and class. It is left out where
# there are both more classes and more probabilities than these.
_MOST_CLASSES, _MOST_PROBABILITIES = 32, 1 << 22


class Score:
    """The error over the rows that have a label and weight, added up a batch at a time."""

    def __init__(self, schema: Schema) -> None:
        self.regression, self.n_rows, self.loss = schema._regression, 0, 0.0
        self.n_errors, self._weight = 0, 0.0
        self._mean = self._spread = 0.0  # of a regression's targets
        self.is_weighted = False

    def add(self, truth: Any, predicted: Array, weights: Array | None = None) -> "Score":
        labelled = truth.notna().to_numpy()
        if weights is not None:
            labelled = labelled & (weights > 0)
        truth, predicted = truth[labelled], predicted[labelled]
        self.is_weighted |= weights is not None
        weights = np.ones(len(truth)) if weights is None else weights[labelled]
        added, before = float(weights.sum()), self._weight
        self.n_rows += len(truth)
        self._weight += added
        if not self.regression:
            is_wrong = truth.to_numpy(object) != predicted.astype(object)
            self.n_errors += int(is_wrong.sum())
            self.loss += float(weights[is_wrong].sum())
        elif added:
            truth = truth.to_numpy(float)
            self.loss += float(np.sum(weights * (truth - predicted) ** 2))
            mean = np.average(truth, weights=weights)
            step = mean - self._mean
            self._spread += np.sum(weights * (truth - mean) ** 2)
            self._spread += step**2 * added * before / self._weight
            self._mean += step * (added / self._weight)
        return self

    def figures(self) -> dict[str, Any]:
        mean = self.loss / self._weight if self._weight else None
        if not self.regression:
            return {
                "rows": self.n_rows,
                "errors": self.n_errors,
                "accuracy": None if mean is None else 1 - mean,
            }
        fit = 1 - self.loss / self._spread if self._spread else None
        return {"rows": self.n_rows, "rmse": mean and mean**0.5, "r_squared": fit}

    def line(self, kind: str) -> str:
        figures, rows = self.figures(), counted(self.n_rows, "row")
        kind += " error by weight" if self.is_weighted else " error"
        if not self._weight:
            return f"{kind}: unknown, as there are no rows to score"
        if self.regression:
            fit = "" if figures["r_squared"] is None else f"; R squared {figures['r_squared']:.4f}"
            return f"{kind}: {figures['rmse']:.6g} (root mean square over {rows}{fit})"
        return (
            f"{kind}: {show_share(self.loss / self._weight, 2)} "
            f"({counted(figures['errors'], 'error')} in {rows}; "
            f"accuracy {show_share(figures['accuracy'], 2)})"
        )


class Outcome(NamedTuple):
    """A model's answers for the rows that score it."""

    schema: Schema
    y: Any
    predicted: Array
    probabilities: Array | None  # in the order of the schema's classes, unless there are too many
    weights: Array | None  # unless all rows count alike
    folds: list[Array]  # each one's rows, if it cross-validated


def has_areas(schema: Schema, n_rows: int) -> bool:
    n_classes = len(schema.classes)
    return 0 < n_classes <= max(_MOST_CLASSES, _MOST_PROBABILITIES / n_rows)


def regression_figures(outcome: Outcome) -> dict[str, Any]:
    """The `baseline` is the error of the best constant, which is the mean of the scored rows."""
    truth, weights = outcome.y.to_numpy(float), outcome.weights
    variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    misses = np.abs(truth - outcome.predicted.astype(float))
    return {"mae": np.average(misses, weights=weights), "baseline": math.sqrt(variance)}


def class_figures(outcome: Outcome) -> dict[str, Any]:
    """The `baseline` is the accuracy of the best constant: the scored rows' commonest class."""
    # A class that the model does not know comes last.
    classes = list(dict.fromkeys([*outcome.schema.classes.tolist(), *outcome.y.tolist()]))
    place = {label: k for k, label in enumerate(classes)}
    truth, predicted = (
        np.array([place[label] for label in labels.tolist()])
        for labels in (outcome.y, outcome.predicted)
    )
    weights = np.ones(len(truth)) if outcome.weights is None else outcome.weights
    true_shares, said_shares = (
        np.bincount(labels, weights, len(classes)) / weights.sum() for labels in (truth, predicted)
    )
    accuracy, chance = np.average(truth == predicted, weights=weights), true_shares @ said_shares
    areas = _areas(outcome.probabilities, truth, weights, true_shares)
    known = ~np.isnan(areas)
    pairs, sizes = np.unique(np.stack([truth, predicted], 1), axis=0, return_counts=True)
    return {
        "standard_error": math.sqrt(accuracy * (1 - accuracy) / len(truth)),
        "baseline": true_shares.max(),
        "baseline_class": classes[true_shares.argmax()],
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else None,
        "auc": np.average(areas[known], 0, true_shares[known]) if known.any() else None,
        "classes": _by_class(classes, truth, predicted, areas),
        "confusion": [
            {"true": classes[a], "predicted": classes[b], "rows": n}
            for (a, b), n in zip(pairs, sizes, strict=True)
        ],
    }


def _areas(probabilities: Array | None, truth: Array, weights: Array, shares: Array) -> Array:
    """Under each class's ROC curve against the rest; NaN unless there are rows of both."""
    from sklearn.metrics import roc_auc_score

    areas = np.full(len(shares), np.nan)
    if probabilities is not None and np.count_nonzero(shares) > 1:
        for k in np.flatnonzero(shares).tolist():
            scores = probabilities[:, k] if k < probabilities.shape[1] else np.zeros(len(truth))
            areas[k] = roc_auc_score(truth == k, scores, sample_weight=weights)
    return areas


def _by_class(
    classes: list[Any], truth: Array, predicted: Array, areas: Array
) -> list[dict[str, Any]]:
    counted_rows = truth[truth == predicted], predicted, truth
    counts, found = (np.bincount(rows, minlength=len(classes)) for rows in counted_rows), []
    for label, area, hits, said, due in zip(classes, areas.tolist(), *counts, strict=True):
        shares = {"precision": (hits, said), "recall": (hits, due), "f1": (2 * hits, said + due)}
        rates = {name: part / whole if whole else None for name, (part, whole) in shares.items()}
        found.append({"class": label, **rates, "rows": due, "auc": area if area == area else None})
    return found
