"""The method of Quinlan's c4.5rules: shorten rules, choose each class's, order the classes."""

import functools
import math

import numpy as np
from scipy.special import entr

from .._core.rules.mdl_subset import select
from .._util import Array
from ..data.dataset import Dataset, Rows
from ..models.rule_list import RuleList
from ..models.tree import Tree
from ._rule_pruning import (
    Candidate,
    Judge,
    by_rate,
    default_class,
    finish,
    fired,
    leaf_rules,
    over_rows,
    shortened,
)

_WORST_RATE = 0.7


def c45_rules(tree: Tree, dataset: Dataset, rows: Rows, judge: Judge, seed: int) -> RuleList:
    rows = rows.coded_by(tree.schema)
    class_weights = np.bincount(rows.labels, rows.weights, len(tree.classes))
    # A rule must be expected to do better than guessing its class for every row.
    guessing = 1 - (class_weights + 1) / (class_weights.sum() + 2)
    groups: dict[int, list[Candidate]] = {label: [] for label in tree.schema.class_order}
    for rule in shortened(leaf_rules(tree), rows, judge, 0, lenient=True):
        if rule.premise and rule.coverage and guessing[rule.label] > rule.rate <= _WORST_RATE:
            groups[rule.label].append(rule)
    bits = _clause_bits(dataset, rows)
    chosen = [by_rate(_cheapest(group, rows, bits, seed)) for group in groups.values() if group]
    rules = _order_classes([group for group in chosen if group], rows)
    default = default_class(tree.schema, rows, fired(rules, rows.matrix) == len(rules))
    return finish(tree.schema, _without_spoilers(rules, default, rows), default, rows)


def _entropy(amounts: Array) -> float:
    return float(entr(amounts / (amounts.sum() or 1)).sum() / math.log(2))


def _clause_bits(dataset: Dataset, rows: Rows) -> Array:
    """What it costs to state a condition on each feature."""
    bits = 1 + np.log2(np.maximum(dataset._columns.n_values, 1)) / 2
    for j in np.flatnonzero(dataset.schema._n_categories >= 0).tolist():
        known = ~np.isnan(rows.matrix[:, j])
        bits[j] = _entropy(np.bincount(rows.matrix[known, j].astype(np.intp), rows.weights[known]))
    return np.asarray(bits + _entropy(bits))


def _cheapest(rules: list[Candidate], rows: Rows, bits: Array, seed: int) -> list[Candidate]:
    costs = [
        sum(bits[clause.feature] for clause in rule.premise)
        - math.lgamma(len(rule.premise)) / math.log(2)
        for rule in rules
    ]
    kernel = functools.partial(select, label=rules[0].label, rule_bits=np.array(costs), seed=seed)
    return [rules[index] for index in np.flatnonzero(over_rows(rules, rows, kernel))]


def _order_classes(groups: list[list[Candidate]], rows: Rows) -> list[Candidate]:
    """Next comes the class whose rules are wrong on the fewest rows that are not yet covered."""
    covers = [np.flatnonzero(fired(group, rows.matrix) < len(group)) for group in groups]
    wrong = [
        at[rows.labels[at] != group[0].label] for at, group in zip(covers, groups, strict=True)
    ]
    weights, waiting, ordered = rows.weights.copy(), list(range(len(groups))), []
    while waiting:
        best = min(waiting, key=lambda k: round(weights[wrong[k]].sum(), 6))
        waiting.remove(best)
        ordered += groups[best]
        weights[covers[best]] = 0
    return ordered


def _without_spoilers(rules: list[Candidate], default: int, rows: Rows) -> list[Candidate]:
    """Delete, first to last, rules that do worse than what would fire in their place."""
    first = fired(rules, rows.matrix)
    second = fired(rules, rows.matrix, first)
    while True:
        labels = np.array([*(rule.label for rule in rules), default])
        gains = (labels[first] == rows.labels).astype(int) - (labels[second] == rows.labels)
        spoilers = np.flatnonzero(np.bincount(first, gains * rows.weights) < -1e-6)
        if not len(spoilers):
            return rules
        gone = int(spoilers[0])
        rules = rules[:gone] + rules[gone + 1 :]
        changed = np.flatnonzero((first == gone) | (second == gone))
        first = np.where(first == gone, second, first)
        first, second = first - (first > gone), second - (second > gone)
        second[changed] = fired(rules, rows.matrix[changed], first[changed])
