"""The way from the root to a node, in words, with one condition for each feature."""

import dataclasses

from ..._core.tree.flat_tree import KIND_LEAF
from ..branches import EMPTY, Clause, branches, merged
from ..conditions import Wording
from ..stored_tree import StoredTree

ROOT = "root"
_MOST_VALUES = 8


def _term(wording: Wording, clause: Clause) -> str:
    text = wording.text(clause)
    return f"({text})" if clause.missing and clause.categories != () else text


def _joined(wording: Wording, terms: list[tuple[Clause, str]]) -> str:
    if len(terms) == 1:
        return wording.text(terms[0][0])  # which needs no brackets
    return " and ".join(text for _, text in terms) or ROOT


def all_paths(tree: StoredTree) -> list[str]:
    """Of each of the tree's `nodes`."""
    wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
    paths, kinds = [ROOT] * tree.n_nodes, tree._flat.nodes["kind"]
    # Each entry: a stored node, and by feature the clause that its rows satisfy, with its words.
    waiting: list[tuple[int, dict[int, tuple[Clause, str]]]] = [(0, {})]
    while waiting:
        index, above = waiting.pop()
        if index == EMPTY or kinds[index] == KIND_LEAF:
            continue
        for branch, (clause, child) in enumerate(branches(tree._flat, index, exact=False)):
            if clause.feature in above:
                clause = above[clause.feature][0].meet(clause)
            terms = above | {clause.feature: (clause, _term(wording, clause))}
            paths[tree._child_id(index, branch)] = _joined(wording, list(terms.values()))
            waiting.append((child, terms))
    return paths


def path_through(tree: StoredTree, steps: list[tuple[int, int]]) -> str:
    """Of one node. Each step is a stored test, and the number of its stored child on the way."""
    wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
    clauses = (
        next(clause for clause, k in branches(tree._flat, index, exact=False) if k == child)
        for index, child in steps
    )
    return _joined(wording, [(clause, _term(wording, clause)) for clause in merged(clauses)])
