"""A tree as indented text, a line for each branch."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._core.totals import Totals
from .._core.tree import KIND_CUT, KIND_LEAF, KIND_MULTIWAY, FlatTree
from .._util import Array
from ..data.cells import Category
from ..data.schema import Schema
from .nodes import category_branches
from .phrases import show, show_threshold, show_weight

_MOST_INDENTS = 40
_EMPTY = -1


def _among(name: str, categories: Sequence[Category], negated: bool = False) -> str:
    if len(categories) == 1:
        return f"{name} {'!=' if negated else '='} {show(categories[0])}"
    return f"{name} {'not in' if negated else 'in'} {{{', '.join(map(show, categories))}}}"


def _sets(name: str, categories: Sequence[Category], branches: Array, n: int) -> list[str]:
    """Each branch's categories; the last's by those it lacks, if that is shorter. "" for none."""
    sets = [[categories[i] for i in np.flatnonzero(branches == b).tolist()] for b in range(n)]
    conditions = [_among(name, chosen) if chosen else "" for chosen in sets[:-1]]
    others = [category for chosen in sets[:-1] for category in chosen]
    if others and len(sets[-1]) > max(len(others), 3):
        return [*conditions, _among(name, others, negated=True)]
    return [*conditions, _among(name, sets[-1]) if sets[-1] else ""]


def _branches(
    tree: FlatTree, index: int, schema: Schema, tolerance: float
) -> list[tuple[str, int]]:
    """Each branch's condition and child."""
    node = tree.nodes[index]
    feature, child = int(node["feature"]), int(node["child"])
    name, categories = show(schema.feature_names[feature]), schema.categories[feature] or ()
    children = list(range(child, child + int(node["n_children"])))
    if node["kind"] == KIND_CUT and node["cut"] == math.inf:
        return [(f"{name} is not missing", child), (f"{name} is missing", child + 1)]
    if node["kind"] == KIND_CUT:
        cut = show_threshold(float(node["cut"]), int(node["gap"]), schema.kinds[feature], tolerance)
        conditions = [f"{name} <= {cut}", f"{name} > {cut}"]
    elif node["kind"] == KIND_MULTIWAY:
        listed = tree.members[node["start"] : node["start"] + node["size"]].tolist()
        stored = dict(zip(listed, children, strict=True))
        conditions = [_among(name, [category]) for category in categories]
        conditions += [""] * (len(categories) in stored)
        children = [stored.get(branch, _EMPTY) for branch in range(len(conditions))]
    else:
        conditions = _sets(name, categories, category_branches(tree, index), len(children))
    if node["saw_missing"] and node["missing"] >= 0:
        branch = children.index(child + int(node["missing"]))
        conditions[branch] += " or missing" if conditions[branch] else ""
    return [(text or f"{name} is missing", k) for text, k in zip(conditions, children, strict=True)]


def tree_text(
    totals: Totals,
    schema: Schema,
    choose: Callable[[Array], Array],
    tolerance: float,
    max_depth: int | None,
) -> str:
    """A leaf ends in `class (weight/errors)`, and a subtree below `max_depth` in `...`."""
    nodes, weights = totals.tree.nodes, totals.weight()
    labels = [show(label) for label in schema.classes.tolist()]

    def verdict(index: int, source: int) -> str:
        counts = totals.counts(np.array([source], np.intp))
        best = int(choose(counts)[0])
        weight = 0.0 if index == _EMPTY else float(weights[index])
        errors = weight - counts[0, best] if index == source else 0.0
        wrong = f"/{show_weight(errors)}" if errors > max(tolerance, 1e-12 * weight) else ""
        return f"{labels[best]} ({show_weight(weight)}{wrong})"

    lines = []
    # Each entry: a branch's condition, its node, its depth, and whose counts it predicts from.
    waiting = [("", 0, 0, 0)]
    while waiting:
        condition, index, depth, source = waiting.pop()
        if index != _EMPTY and weights[index] > tolerance:
            source = index
        line = "|   " * min(depth - 1, _MOST_INDENTS)
        line += f"[depth {depth}] {condition}" if depth - 1 > _MOST_INDENTS else condition
        is_leaf = index == _EMPTY or nodes[index]["kind"] == KIND_LEAF
        if is_leaf or depth == max_depth:
            ending = verdict(index, source) + ("" if is_leaf else " ...")
            lines.append(f"{line}: {ending}" if depth else ending)
            continue
        if depth:
            lines.append(line)
        branches = _branches(totals.tree, index, schema, tolerance)
        waiting += [(text, child, depth + 1, source) for text, child in reversed(branches)]
    return "\n".join(lines)
