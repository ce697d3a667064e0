"""Why a model predicts what it does for one row."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._util import Array, counted
from ..data.records import is_record
from ..data.schema import Schema
from .branches import Clause
from .conditions import Condition, Wording
from .phrases import label_separator, show, show_answer, show_fraction, show_share, show_value
from .rules import Rule

_MOST_SHOWN = 10


class Step(NamedTuple):
    """A condition, the row's value (None if missing or unseen), and the share that took it."""

    condition: Condition
    value: Any
    share: float = 1.0

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.condition} (it is {show_value(self.value)})"
        taken = "" if self.share == 1 else f"; {show_share(self.share, 1)} goes this way"
        return f"{self.condition} (it is missing or unseen{taken})"


class Route(NamedTuple):
    """One way from the root to a leaf, the part of the row that took it, and the leaf's answer."""

    steps: tuple[Step, ...]
    weight: float
    prediction: Any
    probabilities: dict[Any, float]


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` returns. It prints as text.

    Attributes
    ----------
    prediction, probabilities
        As `predict` and `predict_proba` give them, the latter by class.
    paths : tuple
        Of a tree, each path that the row took: its `steps`, `weight`, `prediction` and
        `probabilities`. A step has a `condition`, the row's `value` and a `share`. There are
        several where a missing value was shared. A rule list has one, through the rule that fired.
    node_ids : tuple
        Of a tree, for each path, the number of the node that each step leads to.
    rule : Rule or None
        The rule that fired; None for a rule list's default, and for other models.
    votes : dict
        Of a forest, how many trees chose each class.
    baseline, contributions
        Of a tree or forest: the probabilities before any test, and by feature what its tests added
        to them. Together they sum to `probabilities`, before any calibration. In regression they
        are numbers that sum to the prediction, and `probabilities` and `votes` are empty.
    """

    prediction: Any
    probabilities: dict[Any, float]
    paths: tuple[Route, ...] = ()
    rule: Rule | None = None
    votes: dict[Any, int] = field(default_factory=dict)
    baseline: Any = None
    contributions: dict[str, Any] = field(default_factory=dict)
    node_ids: tuple[tuple[int, ...], ...] = ()
    _heading: str = ""
    _node_ids: bool = False  # whether to print them
    _power: float | None = None  # of a calibrated forest

    def __str__(self) -> str:
        lines = [f"Prediction: {_verdict(self)}", self._heading]
        for k, path in enumerate(self.paths):
            if len(self.paths) > 1:
                lines.append(f"With weight {show_fraction(path.weight)}, {_verdict(path)}:")
            if self._node_ids and self.node_ids:
                numbered = zip(self.node_ids[k], path.steps, strict=True)
                lines += [f"  [{number}] {step}" for number, step in numbered]
            else:
                lines += [f"  {step}" for step in path.steps]
        if ranked := sorted(self.votes.items(), key=lambda vote: -vote[1]):
            gap = label_separator(map(show, self.votes))
            votes = (f"{show(label)}{gap}{n:,}" for label, n in ranked if n)
            lines.append(f"Votes: {', '.join(votes)}")
        if self.contributions and not self.paths:
            lines += self._shares()
        return "\n".join(filter(None, lines))

    __repr__ = __str__

    def _shares(self) -> list[str]:
        amounts = [self.baseline, *self.contributions.values()]
        baseline, *amounts = (a[self.prediction] if self.probabilities else a for a in amounts)
        added = zip(amounts, map(show, self.contributions), strict=True)
        ranked = sorted((pair for pair in added if pair[0]), key=lambda pair: -abs(pair[0]))
        if rest := ranked[_MOST_SHOWN:]:
            ranked[_MOST_SHOWN:] = [(sum(pair[0] for pair in rest), counted(len(rest), "other"))]
        rows = [(self._amount(baseline), "before any test")]
        for amount, name in ranked:
            rows.append((("-" if amount < 0 else "+") + self._amount(abs(amount)), name))
        if self._power is not None:
            change = self.probabilities[self.prediction] - baseline - sum(amounts)
            rows.append((("-" if change < 0 else "+") + self._amount(abs(change)), "calibration"))
        width = max(7 if self.probabilities else 12, *(len(figure) for figure, _ in rows))
        return [f"  {figure:>{width}}  {name}" for figure, name in rows]

    def _amount(self, amount: float) -> str:
        return show_share(amount, 1) if self.probabilities else f"{amount:.6g}"


def _verdict(of: Explanation | Route) -> str:
    chance = f" ({show_share(of.probabilities[of.prediction], 1)})" if of.probabilities else ""
    return show_answer(of.prediction) + chance


def encode_row(encode: Callable[[Any], Array], row: Any) -> Array:
    """A matrix of one row, from a mapping, a pandas Series, a sequence, or a table of one row."""
    if is_record(row) or (hasattr(row, "iloc") and row.ndim == 1):
        row = [row]
    elif isinstance(row, np.ndarray):
        row = row[None] if row.ndim == 1 else row
    elif isinstance(row, list | tuple) and not (
        row and (isinstance(row[0], list | tuple | np.ndarray) or is_record(row[0]))
    ):
        row = [row]
    if len(matrix := encode(row)) != 1:
        raise ValueError(f"explain takes one row, not {len(matrix):,}.")
    return np.asarray(matrix)


def by_class(schema: Schema, values: Array) -> Any:
    if schema._regression:
        return float(values[0])
    return dict(zip(schema.classes.tolist(), values.tolist(), strict=True))


def make_step(wording: Wording, clause: Clause, matrix: Array, share: float = 1.0) -> Step:
    schema, coded = wording.schema, float(matrix[0, clause.feature])
    kind = schema.kinds[clause.feature]
    value: Any
    if math.isnan(coded):
        value = None
    elif kind == "nominal":
        value = (schema.categories[clause.feature] or ())[int(coded)]
    elif kind == "datetime":
        value = np.datetime64(round(coded), "us")
    else:
        value = (
            dt.timedelta(microseconds=coded) if kind == "duration" else matrix[0, clause.feature]
        )
    return Step(wording.condition(clause), value, share)
