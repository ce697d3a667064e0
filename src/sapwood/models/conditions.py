"""A clause in the user's own names and values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..data.cells import Category
from ..data.schema import Schema
from .all_but import AllBut
from .branches import Bound, Clause
from .phrases import show, show_threshold


@dataclass(frozen=True)
class Condition:
    """What a rule or a branch asks of one feature. `str` puts it in words.

    Attributes
    ----------
    feature : str
    low, high : float or None
        `low < x <= high`, with the exact cuts. Times are in microseconds.
    categories : tuple or None
        The value must be one of these. Empty if only a missing value will do. Where a large tree
        joins a test's empty branches, it is a read-only sequence.
    missing : bool
        Whether a missing value, or a category that training never saw, satisfies it.
    """

    feature: str
    low: float | None
    high: float | None
    categories: Sequence[Category] | None
    missing: bool
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Wording:
    """`tolerance` is what the model's cuts have over a training value. Sets show `most` values."""

    schema: Schema
    tolerance: float
    most: int | None = None

    def condition(self, clause: Clause) -> Condition:
        known = self.schema.categories[clause.feature] or ()
        categories: Sequence[Category] | None = None
        if isinstance(clause.categories, AllBut):
            categories = AllBut(known, clause.categories.absent)
        elif clause.categories is not None:
            categories = tuple(known[c] for c in clause.categories)
        return Condition(
            self.schema.feature_names[clause.feature],
            clause.low.cut if clause.low else None,
            clause.high.cut if clause.high else None,
            categories,
            clause.missing,
            self.text(clause),
        )

    def text(self, clause: Clause) -> str:
        name = show(self.schema.feature_names[clause.feature])
        if clause.low and clause.high:
            rest = self.predicate(clause._replace(low=None))
            return f"{self._threshold(clause, clause.low)} < {name} {rest}"
        return f"{name} {self.predicate(clause)}"

    def predicate(self, clause: Clause) -> str:
        """What follows the feature's name, for a clause with at most one bound."""
        if not clause.possible:
            return "in {}"
        if clause.categories == ():
            return "is missing"
        if clause.categories is not None:
            known = self._among(clause.feature, clause.categories)
        elif bound := clause.high or clause.low:
            known = f"{'<=' if clause.high else '>'} {self._threshold(clause, bound)}"
        else:
            known = "is not missing"
        return f"{known} or missing" if clause.missing else known

    def _threshold(self, clause: Clause, bound: Bound) -> str:
        return show_threshold(*bound, self.schema.kinds[clause.feature], self.tolerance)

    def _among(self, feature: int, chosen: Sequence[int]) -> str:
        """By the categories that it lacks, if that is shorter."""
        known = self.schema.categories[feature] or ()
        negated = len(known) > len(chosen) > max(len(known) - len(chosen), 3)
        if not negated:
            listed = tuple(chosen)
        elif isinstance(chosen, AllBut):
            listed = chosen.absent
        else:
            listed = tuple(sorted(set(range(len(known))) - set(chosen)))
        words = [show(known[category]) for category in listed[: self.most]]
        if len(listed) == 1:
            return f"{'!=' if negated else '='} {words[0]}"
        more = f" and {len(listed) - len(words):,} more" if len(words) < len(listed) else ""
        return f"{'not in' if negated else 'in'} {{{', '.join(words)}{more}}}"
