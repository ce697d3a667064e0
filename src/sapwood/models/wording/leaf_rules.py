"""The path to each of a tree's leaves, and the rule that it makes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.tree.flat_tree import KIND_LEAF
from ..branches import EMPTY, Clause, merged
from ..conditions import Condition
from ..rules import Rule, TreeRules
from ..stored_tree import StoredTree


class Path(NamedTuple):
    clauses: tuple[Clause, ...]
    leaf: int  # or EMPTY
    parent: int


def leaf_paths(tree: StoredTree, *, exact: bool, merge: bool) -> Iterator[Path]:
    """In the order that the tree prints. See `branches` for `exact`."""
    waiting, kinds = [Path((), 0, 0)], tree._flat.nodes["kind"]
    while waiting:
        path = clauses, index, _ = waiting.pop()
        if index == EMPTY or kinds[index] == KIND_LEAF:
            yield path
            continue
        for clause, child in reversed(tree._shown_branches(index, exact=exact).values()):
            longer = (*clauses, clause)
            waiting.append(Path(merged(longer) if merge else longer, child, index))


def tree_rules(tree: StoredTree, missing: bool) -> TreeRules:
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
