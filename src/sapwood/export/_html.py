"""A tree as one web page. The page's own files are in `page`, and this gives it the tree."""

import base64
import dataclasses
import hashlib
import html
import json
import string
from importlib import resources
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_LEAF
from ..models.branches import branches
from ..models.phrases import show, show_answer
from ..models.tree import Tree
from ..models.wording.colours import OTHER, SCALE, class_colours
from ..models.wording.cuts import survivors
from ._common import find_tree

_MOST_VALUES = 30  # of a set of categories, in words
_BATCH_CELLS = 1 << 22  # nodes times classes


def to_html(model: Any, *, pruned: Any = None) -> str:
    """A tree as one HTML page that works offline. Save it as UTF-8.

    Its branches fold, a node shows its counts and its rule, and values that are typed in light up
    their path and get `predict`'s answer.

    Parameters
    ----------
    pruned : Tree, optional
        The result of pruning this tree. The page is then of the pruned tree, and can switch to
        the whole one with what was cut marked.
    """
    whole = find_tree(model, "A page")
    trees = [_describe(whole)]
    if pruned is not None:
        pruned = getattr(pruned, "model_", pruned)
        numbers, places = whole._numbering[0], survivors(whole, pruned)
        kept = {int(numbers[old]): int(pruned._numbering[0][new]) for old, new in places.items()}
        trees = [_describe(pruned), trees[0] | {"kept": kept}]
    schema, tested = whole.schema, np.unique(whole.nodes.feature[whole.nodes.feature >= 0]).tolist()
    data = {
        "target": show(schema.target or "prediction"),
        "classes": list(map(show_answer, schema.classes.tolist())),
        "colours": [] if schema._regression else class_colours(whole),
        "otherColour": OTHER,
        "scale": SCALE,
        "classOrder": schema.class_order if whole._c45 else list(range(len(schema.classes))),
        "tolerance": whole._tolerance,
        "features": [
            {
                "index": j,
                "name": show(schema.feature_names[j]),
                "kind": schema.kinds[j],
                "categories": list(map(show, schema.categories[j] or ())),
            }
            for j in tested
        ],
        "trees": trees,
    }
    script = _read("tree.js")
    return string.Template(_read("tree.html")).substitute(
        title=html.escape(f"A tree that predicts {show(schema.target or 'its target')}"),
        style=_read("tree.css"),
        # With no "<", nothing in the data can end its element or start another.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text("utf-8")


def _describe(tree: Tree) -> dict[str, Any]:
    """Lists with an entry for each of `tree.nodes`, and mappings for some of them."""
    nodes, numbers = tree.nodes, tree._numbering[0]
    wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
    conditions = ["all rows"] * len(nodes)
    for index in np.flatnonzero(tree._flat.nodes["kind"] != KIND_LEAF).tolist():
        for branch, (clause, _) in enumerate(branches(tree._flat, index, exact=False)):
            conditions[tree._child_id(index, branch)] = wording.text(clause)
    sources = nodes._spread(numbers[tree._sources], -1)

    def by_node(kind: str, find: Any) -> dict[int, Any]:
        return {node: find(node) for node in np.flatnonzero(nodes.kind == kind).tolist()}

    return {
        "size": tree._size_text(),
        "condition": conditions,
        "parent": nodes.parent.tolist(),
        "firstChild": nodes.first_child.tolist(),
        "nChildren": nodes.n_children.tolist(),
        "feature": nodes.feature.tolist(),
        "missing": nodes.missing_branch.tolist(),
        "weight": nodes.weight.tolist(),
        "fraction": nodes._spread(tree._fractions, 0).tolist(),
        # An empty branch predicts from its parent's counts.
        "source": np.where(sources < 0, sources[nodes.parent], sources).tolist(),
        "cut": by_node("cut", lambda node: json.dumps(float(nodes.cut[node]))),
        "subset": by_node("subset", lambda node: nodes.listed(node).tolist()),
        "groups": by_node("grouped", lambda node: nodes.branches(node).tolist()),
        **_statistics(tree),
    }


def _statistics(tree: Tree) -> dict[str, Any]:
    """A node's `counts` are pairs of a class and its weight. Its `value` is as in `nodes`."""
    nodes, n_stored = tree.nodes, tree._flat.n_nodes
    if tree.schema._regression:
        variances = nodes.squared_error / np.where(nodes.weight > 0, nodes.weight, 1)
        return {"value": nodes.value.tolist(), "deviation": np.sqrt(variances).tolist()}
    counts: list[list[tuple[int, float]]] = [[] for _ in range(len(nodes))]
    step = max(_BATCH_CELLS // len(tree.classes), 1)
    for start in range(0, n_stored, step):
        table = tree._stats.counts(np.arange(start, min(start + step, n_stored)))
        rows, labels = np.nonzero(table)
        cells = tree._numbering[0][start + rows], labels, table[rows, labels]
        for node, label, weight in zip(*(own.tolist() for own in cells), strict=True):
            counts[node].append((label, weight))
    return {"counts": counts, "value": None if tree._flat.values is None else nodes.value.tolist()}
