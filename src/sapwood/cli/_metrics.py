"""How far predictions are from the truth."""

from typing import Any

import numpy as np

from .._util import Array, counted
from ..data.schema import Schema
from ..models.phrases import show_share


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

    @property
    def deviation(self) -> float:
        """The standard deviation of a regression's targets."""
        return float((self._spread / self._weight) ** 0.5)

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
