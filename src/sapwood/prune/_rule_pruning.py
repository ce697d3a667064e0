"""Rule post-pruning: from a tree's paths to a short list of rules. See docs/algorithms.md."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .._core.rules.coverage import Coverage
from .._core.rules.drop_conditions import ESTIMATES, shorten
from .._core.util.thread_team import Team
from .._util import Array
from ..data.dataset import Rows
from ..data.schema import Schema
from ..models.branches import EMPTY, Premise, merged
from ..models.rule_list import RuleList, first_matches, make_matcher
from ..models.tree import Tree
from ..models.wording.leaf_rules import leaf_paths

T = TypeVar("T")

# In rows times clauses.
_BRIEF_WORK = 50_000
_NO_DROPPING = 2**31


class Candidate(NamedTuple):
    premise: Premise
    label: int
    coverage: float = 0.0
    errors: float = 0.0
    rate: float = 0.0


class Judge(NamedTuple):
    """How a rule's error rate is estimated."""

    estimate: str
    confidence: dict[str, float]


def over_rows(rules: Sequence[Candidate], rows: Rows, kernel: Callable[[Coverage], T]) -> T:
    matcher = make_matcher([rule.premise for rule in rules], rows.matrix.shape[1])
    n_clauses = sum(len(rule.premise) for rule in rules)
    team, results = Team(1, brief=len(rows.labels) * n_clauses <= _BRIEF_WORK), []
    arrays = rows.matrix, rows.labels, rows.weights
    team.run(lambda *_: results.append(kernel(Coverage(matcher, arrays, team.stop))), 1)
    return results[0]


def fired(rules: Sequence[Candidate], matrix: Array, after: Array | int = -1) -> Array:
    matcher = make_matcher([rule.premise for rule in rules], matrix.shape[1])
    return first_matches(matcher, matrix, None, after)


def leaf_rules(tree: Tree) -> list[Candidate]:
    """One for each leaf of at least a row."""
    paths = [
        path
        for path in leaf_paths(tree, exact=False, merge=False)
        if path.clauses and path.leaf != EMPTY and tree._weights[path.leaf] >= 1 - tree._tolerance
    ]
    labels = tree._choose(tree._outputs(np.array([path.leaf for path in paths], np.intp)))
    return [Candidate(path.clauses, int(c)) for path, c in zip(paths, labels, strict=True)]


def shortened(
    rules: Sequence[Candidate], rows: Rows, judge: Judge, min_clauses: int, lenient: bool = False
) -> list[Candidate]:
    """The rules after dropping clauses, with their figures, and without duplicates."""
    labels = np.array([rule.label for rule in rules], np.int32)
    how = ESTIMATES[judge.estimate], judge.confidence, min_clauses, lenient
    kept, figures = over_rows(rules, rows, lambda coverage: shorten(coverage, labels, *how))
    stays, distinct = iter(kept.tolist()), dict[object, Candidate]()
    for rule, numbers in zip(rules, figures.tolist(), strict=True):
        premise = tuple(clause for clause in rule.premise if next(stays))
        same = rule.label, frozenset(merged(premise))
        distinct.setdefault(same, Candidate(premise, rule.label, *numbers))
    return list(distinct.values())


def by_rate(rules: Sequence[Candidate]) -> list[Candidate]:
    return sorted(rules, key=lambda rule: (round(rule.rate, 12), -rule.coverage))


def default_class(schema: Schema, rows: Rows, uncovered: Array) -> int:
    """The most common among the uncovered rows, then among all, then the first declared."""
    left, overall = (
        np.bincount(rows.labels, weights, len(schema.classes)).tolist()
        for weights in (rows.weights * uncovered, rows.weights)
    )
    return max(schema.class_order, key=lambda c: (round(left[c], 6), round(overall[c], 6)))


def simple_rules(tree: Tree, rows: Rows, validation: Rows | None, judge: Judge) -> RuleList:
    rows = rows.coded_by(tree.schema)
    judged_on = rows if validation is None else validation.coded_by(tree.schema)
    rules = by_rate(shortened(leaf_rules(tree), judged_on, judge, 1))
    if validation is not None:
        counted = shortened(rules, rows, judge, _NO_DROPPING)
        rules = [new._replace(rate=old.rate) for new, old in zip(counted, rules, strict=True)]
    default = default_class(tree.schema, rows, fired(rules, rows.matrix) == len(rules))
    return finish(tree.schema, rules, default, rows)


def finish(schema: Schema, rules: Sequence[Candidate], default: int, rows: Rows) -> RuleList:
    """Probabilities are the classes of the rows that a rule fires on, and of one more row.

    That row has the rule's class by its confidence, and is otherwise like the whole table.
    """
    labels, each = [*(rule.label for rule in rules), default], np.arange(len(rules) + 1)
    figures = np.array([rule[2:] for rule in rules], float).reshape(-1, 3)
    with np.errstate(invalid="ignore"):
        figures[:, 1] = 1 - figures[:, 1] / figures[:, 0]
    sure = np.append(np.nan_to_num(figures[:, 1]), 0)
    overall = np.bincount(rows.labels, rows.weights, len(schema.classes)) / rows.weights.sum()
    counts = np.outer(1 - sure, overall)
    counts[each, labels] += sure
    np.add.at(counts, (fired(rules, rows.matrix), rows.labels), rows.weights)
    # So that the likeliest class is always the one predicted.
    own, counts[each, labels] = counts[each, labels], 0
    counts[each, labels] = np.maximum(own, counts.max(1) * (1 + 1e-5))
    premises = [merged(rule.premise) for rule in rules]
    return RuleList._of(schema, premises, figures, counts / counts.sum(1, keepdims=True))
