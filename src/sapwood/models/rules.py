"""If-then rules for people to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from .conditions import Condition
from .phrases import show_answer, show_share, show_weight

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, then the prediction.

    Attributes
    ----------
    conditions : tuple of Condition
        At most one for each feature.
    prediction : class, or a number in regression
    coverage : float
        The training weight of its leaf or, in a rule list, of all the rows that satisfy it.
    confidence : float
        The share of that which has its class; NaN if it covers nothing, and in regression.
    estimated_error : float or None
        In a rule list, the error rate that it was pruned and ordered by.
    """

    conditions: tuple[Condition, ...]
    prediction: Any
    coverage: float
    confidence: float
    estimated_error: float | None = None

    def __str__(self) -> str:
        premise = f"if {self._premise()} then" if self.conditions else "always"
        figures = [f"coverage {show_weight(self.coverage)}"]
        if self.confidence == self.confidence:
            figures.append(f"confidence {show_share(self.confidence, 1)}")
        if self.estimated_error is not None:
            figures.append(f"estimated error {show_share(self.estimated_error, 1)}")
        return f"{premise} {show_answer(self.prediction)} ({', '.join(figures)})"

    def _premise(self) -> str:
        several = len(self.conditions) > 1
        parts = (
            f"({c})" if several and c.missing and c.categories != () else str(c)
            for c in self.conditions
        )
        return " and ".join(parts) or "always"


class Rules(Sequence[Rule]):
    """A sequence of `Rule`s, which prints with a line for each."""

    def __init__(self, rules: Sequence[Rule], footer: str = "") -> None:
        self._rules, self._footer = tuple(rules), footer

    def __len__(self) -> int:
        return len(self._rules)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | Sequence[Rule]:
        return self._rules[index]

    def __str__(self) -> str:
        lines = [f"{number}. {rule}" for number, rule in enumerate(self._rules, 1)]
        return "\n".join(filter(None, [*lines, self._footer]))

    __repr__ = __str__

    def to_frame(self) -> "pd.DataFrame":
        """A row for each rule, with its conditions as text."""
        import pandas as pd

        names = ["prediction", "coverage", "confidence"]
        names += ["estimated_error"] * any(rule.estimated_error is not None for rule in self)
        columns = {name: [getattr(rule, name) for rule in self] for name in names}
        return pd.DataFrame({"conditions": [rule._premise() for rule in self]} | columns)


class TreeRules(Rules):
    """A tree's rules. No two hold at once, so their order does not matter."""

    def dnf(self) -> dict[Any, str]:
        """The disjunctive normal form of each class that a leaf predicts."""
        terms: dict[Any, list[str]] = {}
        for rule in self:
            terms.setdefault(rule.prediction, []).append(f"({rule._premise()})")
        return {label: " or ".join(terms[label]) for label in sorted(terms)}
