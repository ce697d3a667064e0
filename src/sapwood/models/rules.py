"""If-then rules for people to read, and those that a tree's leaves make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from .._core.tree.flat_tree import KIND_LEAF
from .branches import EMPTY, Clause, branches, merged
from .conditions import Condition
from .phrases import show_answer, show_weight

if TYPE_CHECKING:
    import pandas as pd

    from .tree import Tree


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
            figures.append(f"confidence {self.confidence:.1%}")
        if self.estimated_error is not None:
            figures.append(f"estimated error {self.estimated_error:.1%}")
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


class Path(NamedTuple):
    clauses: tuple[Clause, ...]
    leaf: int  # or EMPTY
    parent: int


def leaf_paths(tree: "Tree", *, exact: bool, merge: bool) -> Iterator[Path]:
    """In the order that the tree prints. See `branches` for `exact`."""
    waiting, kinds = [Path((), 0, 0)], tree._flat.nodes["kind"]
    while waiting:
        path = clauses, index, _ = waiting.pop()
        if index == EMPTY or kinds[index] == KIND_LEAF:
            yield path
            continue
        for clause, child in reversed(branches(tree._flat, index, exact=exact)):
            longer = (*clauses, clause)
            waiting.append(Path(merged(longer) if merge else longer, child, index))


def tree_rules(tree: "Tree", missing: bool) -> TreeRules:
    rules, conditions = [], dict[Clause, Condition]()
    for clauses, leaf, parent in leaf_paths(tree, exact=True, merge=True):
        if not missing:
            clauses = tuple(clause._replace(missing=False) for clause in clauses)
        if not all(clause.possible for clause in clauses):
            continue
        for clause in set(clauses).difference(conditions):
            conditions[clause] = tree._wording.condition(clause)
        node = np.array([parent if leaf == EMPTY else leaf])
        outputs = tree._outputs(node)
        coverage = float(tree._weights[leaf]) if tree._sources[node[0]] == leaf else 0.0
        is_class = coverage and not tree.schema._regression
        confidence = float(outputs[0, tree._choose(outputs)[0]]) if is_class else np.nan
        premise = tuple(map(conditions.__getitem__, clauses))
        rules.append(Rule(premise, tree._answers(outputs).tolist()[0], coverage, confidence))
    if tree._shares_missing:
        footer = "A row that lacks a tested value satisfies no rule: the tree mixes their leaves."
    else:
        footer = "" if missing else "These rules leave out rows that lack a tested value."
    return TreeRules(rules, footer)
