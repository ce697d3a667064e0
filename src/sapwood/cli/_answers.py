"""The columns that `predict` writes: the prediction, and whatever else is asked for."""

import argparse
import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util import Array
from ..models.base import Model
from ..models.forest import Forest
from ..models.rule_list import RuleList
from ..models.tree_model import TreeModel
from ._common import listed

_FEWEST_EXPLAINED_ROWS = 256  # in a slice, or the threads would have too little to share


def levels(text: str) -> list[float]:
    try:
        found = [float(item) for item in listed(text)]
    except ValueError:
        found = []
    if not found or not all(0 <= level <= 1 for level in found):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of numbers from 0 to 1, such as 0.05,0.5,0.95"
        )
    return list(dict.fromkeys(found))


class Answers:
    """`names` are those of the columns after the prediction."""

    def __init__(
        self, model: Model, probabilities: bool, quantiles: list[float], shap: bool
    ) -> None:
        schema, classes = model.schema, model.schema.classes.tolist()
        if probabilities and schema._regression:
            raise ValueError("A regression model has no probabilities.")
        if shap and isinstance(model, RuleList):
            raise ValueError("--shap is for a tree or a forest, and this model is a list of rules.")
        if quantiles and not (isinstance(model, Forest) and model._keeps_targets):
            raise ValueError(
                "--quantiles needs a model from train --task regression --model forest "
                "--keep-targets."
            )
        self._model, self._probabilities = model, probabilities
        self._quantiles, self._shap = quantiles, shap
        self.names = [f"p({label})" for label in classes] if probabilities else []
        self.names += [f"q({level:.15g})" for level in quantiles]
        if shap and schema._regression:
            self.names += ["shap_baseline", *(f"shap({name})" for name in schema.feature_names)]
        elif shap:
            self.names += [f"shap_baseline({label})" for label in classes]
            self.names += [f"shap({name}|{c})" for name in schema.feature_names for c in classes]
        if twice := [name for name, n in collections.Counter(self.names).items() if n > 1]:
            raise ValueError(f"Two columns of the output would be named {twice[0]!r}.")
        self.has_decimals = bool(
            schema._regression or self.names or any(isinstance(c, float) for c in classes)
        )

    def slices(self, X: Any, most_cells: int) -> Iterator[tuple[slice, dict[str, Array]]]:
        """Slices of the rows, each with its columns."""
        model = self._model
        if not self.names:
            yield slice(None), {"prediction": model.predict(X)}
            return
        matrix = model.schema.encode(X)
        step = max(most_cells // len(self.names), _FEWEST_EXPLAINED_ROWS if self._shap else 1)
        for start in range(0, len(X), step):
            rows = matrix[start : start + step]
            outputs = model._probabilities(rows, -1)
            blocks = [outputs] if self._probabilities else []
            if self._quantiles and isinstance(model, Forest):
                blocks.append(model._quantiles(rows, self._quantiles, -1))
            if self._shap and isinstance(model, TreeModel):
                blocks.append(np.tile(model.shap_baseline, (len(rows), 1)))
                blocks.append(model._shap_values(rows, -1).reshape(len(rows), -1))
            columns = (column for block in blocks for column in block.T)
            named = dict(zip(self.names, columns, strict=True))
            yield slice(start, start + step), {"prediction": model._answers(outputs), **named}
