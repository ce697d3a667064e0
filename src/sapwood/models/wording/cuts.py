"""Works out what a pruner did, by laying its result over the tree that it started from."""

import collections

from ..._core.tree.flat_tree import KIND_LEAF, KIND_MULTIWAY
from ..branches import EMPTY, branches, folded_branches
from ..stored_tree import StoredTree


def survivors(tree: StoredTree, pruned: StoredTree) -> dict[int, int]:
    """For each stored node of `tree` that is still there, its place in `pruned`."""
    if not isinstance(pruned, StoredTree) or pruned.schema != tree.schema:
        raise ValueError("pruned must be a tree with the same features and classes.")
    places, waiting = {}, [(0, 0)]
    while waiting:
        old, new = waiting.pop()
        if pruned._flat.nodes["kind"][new] != KIND_LEAF:
            old = _find_test(tree, old, _test(pruned, new))
            before, after = _stored_children(tree, old), _stored_children(pruned, new)
            waiting += [
                (child, after[branch]) for branch, child in before.items() if branch in after
            ]
        places[old] = new
    return places


def _stored_children(tree: StoredTree, index: int) -> dict[int, int]:
    """By the number of their branch."""
    options = folded_branches(tree._flat, index, exact=False)
    return {branch: child for branch, (_, child) in options.items() if child != EMPTY}


def _test(tree: StoredTree, index: int) -> list[object]:
    node = tree._flat.nodes[index]
    if node["kind"] == KIND_MULTIWAY:
        return [int(node["feature"])]
    options = branches(tree._flat, index, exact=False)
    return [
        (c.feature, c.high and c.high.cut, c.categories) for c, _ in options if c.categories != ()
    ]


def _find_test(tree: StoredTree, top: int, test: list[object]) -> int:
    """The nearest at or below `top`, heavier branches first. It is lower if it was raised."""
    nodes, waiting = tree._flat.nodes, collections.deque([top])
    while waiting:
        if nodes["kind"][index := waiting.popleft()] == KIND_LEAF:
            continue
        if _test(tree, index) == test:
            return index
        children = range(nodes["child"][index], nodes["child"][index] + nodes["n_children"][index])
        waiting += sorted(children, key=lambda k: (tree._weights[k], k), reverse=True)
    raise ValueError("pruned is not a pruning of this tree: it has a test that the tree lacks.")
