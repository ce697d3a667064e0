"""How far predictions are from the truth, added up a batch at a time."""

from typing import Any

import numpy as np

from .._util import Array, counted
from ..data.schema import Schema


class Score:
    """Over the rows that have a label."""

    def __init__(self, schema: Schema) -> None:
        self.regression, self.n_rows, self.loss = schema._regression, 0, 0.0
        self._mean = self._spread = 0.0  # of a regression's targets

    def add(self, truth: Any, predicted: Array) -> "Score":
        labelled = truth.notna().to_numpy()
        truth, predicted, n = truth[labelled], predicted[labelled], int(labelled.sum())
        self.n_rows += n
        if not self.regression:
            self.loss += int((truth.to_numpy(object) != predicted.astype(object)).sum())
        elif n:
            truth = truth.to_numpy(float)
            self.loss += float(np.sum((truth - predicted) ** 2))
            step = truth.mean() - self._mean
            self._spread += n * truth.var() + step**2 * n * (self.n_rows - n) / self.n_rows
            self._mean += step * (n / self.n_rows)
        return self

    def figures(self) -> dict[str, Any]:
        mean = self.loss / self.n_rows if self.n_rows else None
        if not self.regression:
            return {
                "rows": self.n_rows,
                "errors": int(self.loss),
                "accuracy": None if mean is None else 1 - mean,
            }
        fit = 1 - self.loss / self._spread if self._spread else None
        return {"rows": self.n_rows, "rmse": mean and mean**0.5, "r_squared": fit}

    def line(self, kind: str) -> str:
        figures, rows = self.figures(), counted(self.n_rows, "row")
        if not self.n_rows:
            return f"{kind} error: unknown, as there are no rows to score"
        if self.regression:
            fit = "" if figures["r_squared"] is None else f"; R squared {figures['r_squared']:.4f}"
            return f"{kind} error: {figures['rmse']:.6g} (root mean square over {rows}{fit})"
        return (
            f"{kind} error: {self.loss / self.n_rows:.2%} ({counted(figures['errors'], 'error')} "
            f"in {rows}; accuracy {figures['accuracy']:.2%})"
        )
