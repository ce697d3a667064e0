"""Builds a tree from the notation of worked examples: `(counts child child ...)`."""

import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_MULTIWAY, MISSING_SHARED, FlatTree
from .._util import Array
from ..data.cells import Category, plain
from ..data.labels import class_array, sort_classes
from ..data.schema import Schema
from .compact import Compact, expand

# No training values are known, so thresholds print with all their digits.
_FINEST_GAP = -1074


@dataclass
class _Node:
    counts: Array
    depth: int
    children: list["_Node"] = field(default_factory=list, repr=False)
    feature: int = 0
    cut: float = 0.0


def _parse(text: str) -> Any:
    open_lists: list[list[Any]] = [[]]
    for token in re.findall(r"[()\[\]]|[^()\[\],\s]+", text):
        if token in "([":
            open_lists[-1].append([])
            open_lists.append(open_lists[-1][-1])
        elif token not in ")]":
            open_lists[-1].append(float(token))
        elif len(open_lists) > 1:
            open_lists.pop()
        else:
            raise ValueError("A bracket in the counts closes nothing.")
    if len(open_lists) > 1 or len(open_lists[0]) != 1:
        raise ValueError("The counts must be one tree, with all its brackets closed.")
    return open_lists[0][0]


def _read_nodes(tree: Any) -> list[_Node]:
    """The nodes in the order written."""
    nodes: list[_Node] = []
    waiting: list[tuple[Any, _Node | None]] = [(tree, None)]
    while waiting:
        written, parent = waiting.pop()
        if not isinstance(written, list | tuple | np.ndarray) or not len(written):
            raise ValueError(f"A node is its counts or (counts, child, ...), not {written!r}.")
        counts, *children = [written] if isinstance(written[0], numbers.Real) else written
        if {isinstance(n, numbers.Real) for n in (counts if np.iterable(counts) else ())} != {True}:
            raise ValueError("Each node must start with its class counts, as a list of numbers.")
        node = _Node(np.array(counts, float), parent.depth + 1 if parent else 0)
        if len(node.counts) != len((nodes[0] if nodes else node).counts):
            raise ValueError(f"The counts {list(counts)} are not as many as the root's.")
        if not (np.isfinite(node.counts) & (node.counts >= 0)).all():
            raise ValueError(f"The counts {list(counts)} must be finite and not negative.")
        nodes.append(node)
        if parent:
            parent.children.append(node)
        waiting += [(child, node) for child in reversed(children)]
    for node in nodes:
        below = sum(child.counts for child in node.children)
        if node.children and np.abs(below - node.counts).max() > 1e-9 * node.counts.sum():
            raise ValueError(f"The children of {node.counts.tolist()} add up to {below}.")
    return nodes


def _give_thresholds(
    inner: list[_Node], tests: Sequence[tuple[int | str, float]], features: Sequence[str] | None
) -> list[str]:
    if len(tests) != len(inner) or any(len(node.children) != 2 for node in inner):
        raise ValueError(f"The tree needs {len(inner)} tests, each with two children.")
    if features is None:
        positions = [feature for feature, _ in tests if not isinstance(feature, str)]
        features = [f"x{j}" for j in range(max(positions, default=0) + 1)]
    if not all(isinstance(name, str) for name in features) or len(set(features)) < len(features):
        raise ValueError("features must be different names, as text.")
    place: dict[int | str, int] = {name: j for j, name in enumerate(features)}
    place.update({j: j for j in range(len(features))})
    for node, (feature, cut) in zip(inner, tests, strict=True):
        if feature not in place:
            raise ValueError(f"A test names {feature!r}, which is not among the features.")
        node.feature, node.cut = place[feature], cut
    return list(features)


def tree_from_counts(
    counts: str | Sequence[Any],
    classes: Sequence[Any] | None,
    features: Sequence[str] | None,
    tests: Sequence[tuple[int | str, float]] | None,
) -> tuple[Schema, FlatTree]:
    nodes = _read_nodes(_parse(counts) if isinstance(counts, str) else counts)
    inner = [node for node in nodes if node.children]
    categories: list[tuple[Category, ...] | None]
    if tests is not None:
        names = _give_thresholds(inner, tests, features)
        categories = [None] * len(names)
    elif features is not None:
        raise ValueError("features names the columns of tests, and no tests are given.")
    else:
        made_up: dict[tuple[int, int], int] = {}
        for node in inner:
            node.feature = made_up.setdefault((node.depth, len(node.children)), len(made_up))
        categories = [tuple(range(n_branches)) for _, n_branches in made_up] or [None]
        names = [f"x{j}" for j in range(len(categories))]

    n_classes = len(nodes[0].counts)
    declared = [plain(label) for label in (range(n_classes) if classes is None else classes)]
    ordered = sort_classes(declared)
    if not len(declared) == len(ordered) == n_classes:
        raise ValueError(f"classes must be {n_classes} different labels, one for each count.")
    order = [ordered.index(label) for label in declared]
    kinds = tuple("numeric" if known is None else "nominal" for known in categories)
    schema = Schema(
        tuple(names), kinds, tuple(categories), class_array(ordered, None), tuple(order),
        named=features is not None,
    )  # fmt: skip
    # A stable sort by depth turns the written order into breadth first.
    nodes.sort(key=lambda node: node.depth)
    return schema, expand(_as_arrays(nodes, tests is not None, np.argsort(order)), schema)


def _as_arrays(nodes: list[_Node], has_cuts: bool, class_columns: Array) -> Compact:
    inner = [node for node in nodes if node.children]
    cuts, nominal = (inner, []) if has_cuts else ([], inner)
    table = np.array([node.counts for node in nodes if not node.children])[:, class_columns]
    kind = KIND_CUT if has_cuts else KIND_MULTIWAY
    sized = [node for node in nodes if not (has_cuts and node.children)]
    return Compact(
        np.array([kind if node.children else KIND_LEAF for node in nodes]),
        np.array([len(node.children) or np.count_nonzero(node.counts) for node in sized]),
        np.array([node.feature for node in inner]),
        np.full(len(inner), MISSING_SHARED),
        np.zeros(len(inner)),
        np.array([node.cut for node in cuts], float),
        np.full(len(cuts), _FINEST_GAP),
        np.array([branch for node in nominal for branch in range(len(node.children))]),
        np.nonzero(table)[1],
        table[table > 0],
        np.zeros(0),
    )
