"""An ordered list of rules with a default class."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.rules.matching import CLAUSE, Matcher
from .._core.tree.flat_tree import C45_TOLERANCE
from .._core.util.thread_count import count_threads
from .._core.util.thread_team import Team
from .._util import Array, counted
from ..data.schema import Schema
from .base import Model
from .branches import Clause, Premise
from .conditions import Wording
from .explanation import Route, by_class, make_step
from .phrases import show
from .rules import Rule, Rules
from .storage.archive import Contents
from .storage.rule_arrays import rule_arrays

# In rows times rules.
_WORK_PER_THREAD, _BRIEF_WORK = 100_000, 2_000_000


def make_matcher(premises: Sequence[Premise], n_features: int) -> Matcher:
    """The rules in the form that kernels take. A clause that several have is stored once."""
    numbers: dict[Clause, int] = {}
    parts = [numbers.setdefault(clause, len(numbers)) for rule in premises for clause in rule]
    clauses, members = [], list[int]()
    for feature, low, high, categories, missing in numbers:
        least = np.nextafter(low.cut, np.inf) if low else -np.inf
        most = high.cut if high else np.inf
        if categories is not None:
            least, most = (categories[0], categories[-1]) if categories else (1, 0)
        listed = categories if categories and len(categories) <= most - least else ()
        clauses.append((least, most, feature, len(members), len(listed), missing))
        members += listed
    starts = np.cumsum([0, *map(len, premises)], dtype=np.intp)
    arrays = np.array(clauses, CLAUSE), np.array(members, np.int32), np.array(parts, np.int32)
    return Matcher(*arrays, starts, n_features)


def first_matches(matcher: Matcher, matrix: Array, n_jobs: int | None, after: Any = -1) -> Array:
    """Each row's first rule after the given one, or the number of rules if it satisfies none."""
    found, matrix = np.full(len(matrix), after, np.int32), np.asarray(matrix)
    work = len(matrix) * matcher.n_rules
    team = Team(count_threads(n_jobs, work // _WORK_PER_THREAD), brief=work <= _BRIEF_WORK)

    def match(part: int, _thread: int) -> None:
        rows = slice(*(k * len(matrix) // team.n_threads for k in (part, part + 1)))
        matcher.advance(matrix[rows], found[rows], team.stop)

    team.run(match, team.n_threads)
    return found


class RuleList(Model):
    """Immutable rules in order. The first that a row satisfies predicts, or else the default.

    It comes from a `RuleClassifier`'s `model_`, or from `load`.

    Examples
    --------
    >>> from sapwood import RuleClassifier
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> rules = RuleClassifier().fit(X * 5, y * 5).model_
    >>> rules.n_rules, rules.rules()[0].confidence
    (2, 1.0)
    """

    _premises: tuple[Premise, ...]
    _figures: Array  # for each rule: coverage, confidence and estimated error
    _shares: Array  # for each rule and then the default: probabilities, with its class the highest

    def __init__(self) -> None:
        raise TypeError("A RuleList comes from a RuleClassifier's model_, or from load.")

    @classmethod
    def _of(
        cls, schema: Schema, premises: Sequence[Premise], figures: Array, shares: Array
    ) -> "RuleList":
        self = cls.__new__(cls)
        self._schema, self._premises = schema, tuple(premises)
        self._figures, self._shares = figures, shares
        return self

    @property
    def default(self) -> Any:
        """The class of a row that satisfies no rule."""
        return self.classes.tolist()[self._shares[-1].argmax()]

    @property
    def n_rules(self) -> int:
        return len(self._premises)

    def rules(self) -> Rules:
        """The rules in their order."""
        return self._rules

    def apply(self, X: Any, *, n_jobs: int | None = -1) -> Array:
        """The index of the rule that fires for each row; `n_rules` for the default."""
        return first_matches(self._matcher, np.asarray(self._encode(X)), n_jobs)

    def __str__(self) -> str:
        return str(self._rules)

    def __repr__(self) -> str:
        return f"<RuleList: {counted(self.n_rules, 'rule')}>"

    @functools.cached_property
    def _tested(self) -> frozenset[int]:
        return frozenset(clause.feature for premise in self._premises for clause in premise)

    @functools.cached_property
    def _wording(self) -> Wording:
        return Wording(self._schema, C45_TOLERANCE)

    @functools.cached_property
    def _rules(self) -> Rules:
        labels = self._labels[self._shares[:-1].argmax(1)].tolist()
        rows = zip(self._premises, labels, self._figures.tolist(), strict=True)
        rules = [
            Rule(tuple(map(self._wording.condition, premise)), label, *figures)
            for premise, label, figures in rows
        ]
        return Rules(rules, f"{'Otherwise' if rules else 'Always'} {show(self.default)}")

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return make_matcher(self._premises, len(self._schema.kinds))

    def _probabilities(self, matrix: Array, n_jobs: int | None) -> Array:
        return self._shares.take(first_matches(self._matcher, matrix, n_jobs), 0)

    def _reasons(self, matrix: Array) -> dict[str, Any]:
        if (fired := int(first_matches(self._matcher, matrix, None)[0])) == self.n_rules:
            return {"_heading": "No rule holds, so this is the default."}
        rule = self._rules[fired]
        steps = tuple(make_step(self._wording, clause, matrix) for clause in self._premises[fired])
        route = Route(steps, 1.0, rule.prediction, by_class(self._schema, self._shares[fired]))
        return {
            "rule": rule,
            "paths": (route,),
            "_heading": f"Rule {fired + 1} is the first to hold:",
        }

    def _contents(self) -> Contents:
        arrays = rule_arrays(self._premises, self._figures, self._shares)
        return Contents({"type": "rules"}, self._schema, arrays)
