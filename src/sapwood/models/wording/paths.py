"""The way from the root to a node, in words, with one condition for each feature."""

import dataclasses
from collections.abc import Iterator

from ..._core.tree.flat_tree import KIND_LEAF
from ..branches import EMPTY, Clause, branches, folded_branches, merged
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
    paths = [ROOT] * tree.n_nodes
    for number, _, path in _walk(tree, with_empty=True):
        paths[number] = path
    return paths


def stored_paths(tree: StoredTree) -> list[str]:
    """Of each stored node."""
    paths = [ROOT] * tree._flat.n_nodes
    for _, index, path in _walk(tree, with_empty=False):
        paths[index] = path
    return paths


def _walk(tree: StoredTree, *, with_empty: bool) -> Iterator[tuple[int, int, str]]:
    """Each node but the root: its number in `nodes`, its stored index, and its path."""
    wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
    kinds = tree._flat.nodes["kind"]
    # Each entry: a stored node, and by feature the clause that its rows satisfy, with its words.
    waiting: list[tuple[int, dict[int, tuple[Clause, str]]]] = [(0, {})]
    while waiting:
        index, above = waiting.pop()
        if index == EMPTY or kinds[index] == KIND_LEAF:
            continue
        if with_empty:
            options = dict(enumerate(branches(tree._flat, index, exact=False)))
        else:
            folded = folded_branches(tree._flat, index, exact=False)
            options = {number: own for number, own in folded.items() if own.child != EMPTY}
        for branch, (clause, child) in options.items():
            if clause.feature in above:
                clause = above[clause.feature][0].meet(clause)
            terms = above | {clause.feature: (clause, _term(wording, clause))}
            yield tree._child_id(index, branch), child, _joined(wording, list(terms.values()))
            waiting.append((child, terms))


def path_through(tree: StoredTree, steps: list[tuple[int, int]]) -> str:
    """Of one node. Each step is a stored test, and the number of its stored child on the way."""
    wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
    clauses = (
        next(clause for clause, k in branches(tree._flat, index, exact=False) if k == child)
        for index, child in steps
    )
    return _joined(wording, [(clause, _term(wording, clause)) for clause in merged(clauses)])
