"""A tree as indented text, a line for each branch."""

from ..._core.tree.flat_tree import KIND_LEAF
from ..all_but import AllBut
from ..branches import EMPTY
from ..phrases import show_answer, show_weight
from ..stored_tree import StoredTree

_MOST_INDENTS = 40


def _verdict(tree: StoredTree, index: int, parent: int) -> str:
    source = tree._sources[[parent if index == EMPTY else index]]
    outputs, errors = tree._outputs(source), 0.0
    weight = 0.0 if index == EMPTY else float(tree._weights[index])
    if index == source[0] and not tree.schema._regression:
        errors = weight - tree._stats.counts(source)[0, tree._choose(outputs)[0]]
    wrong = f"/{show_weight(errors)}" if errors > max(tree._tolerance, 1e-12 * weight) else ""
    return f"{show_answer(tree._answers(outputs).tolist()[0])} ({show_weight(weight)}{wrong})"


def tree_text(tree: StoredTree, max_depth: int | None, node_ids: bool) -> str:
    """A leaf ends in `class (weight/errors)`, and a subtree below `max_depth` in `...`."""
    lines, kinds, wording = [], tree._flat.nodes["kind"], tree._wording
    # Each entry: a branch's condition, its node, its depth, and its parent.
    waiting = [("[0] root" if node_ids else "", 0, 0, 0)]
    while waiting:
        condition, index, depth, parent = waiting.pop()
        line = "|   " * min(depth - 1, _MOST_INDENTS)
        line += f"[depth {depth}] {condition}" if depth - 1 > _MOST_INDENTS else condition
        is_leaf = index == EMPTY or kinds[index] == KIND_LEAF
        if is_leaf or depth == max_depth:
            ending = _verdict(tree, index, parent) + ("" if is_leaf else " ...")
            lines.append(f"{line}: {ending}" if line else ending)
            continue
        if line:
            lines.append(line)
        options = tree._shown_branches(index, exact=False)
        for branch, (clause, child) in reversed(options.items()):
            more = ", ..." if isinstance(clause.categories, AllBut) else ""
            number = f"[{tree._child_id(index, branch)}{more}] " if node_ids else ""
            waiting.append((number + wording.text(clause), child, depth + 1, index))
    return "\n".join(lines)
