"""A tree as one web page. The page's own files are in `page`, and this gives it the tree."""

import base64
import dataclasses
import hashlib
import html
import json
import math
import string
from importlib import resources
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_GROUPED, KIND_LEAF, KIND_SUBSET
from .._util import Array
from ..data.schema import Schema
from ..models.all_but import AllBut
from ..models.branches import EMPTY
from ..models.compact import starts
from ..models.nodes import category_branches
from ..models.phrases import show, show_answer
from ..models.tree import Tree
from ..models.wording.colours import OTHER, SCALE, class_colours
from ..models.wording.cuts import survivors
from ._common import Exportable, find_tree

_MOST_VALUES = 30  # of a set of categories, in words
_BATCH_CELLS = 1 << 22  # nodes times classes
# Where empty branches are folded, a test has the branch of each category that is `listed`, and one
# for the `unlisted`. That one stands for `nMore` nodes besides the one whose number it has.
_BY_NODE = ("cut", "subset", "groups", "listed", "unlisted", "nMore")


def to_html(model: Exportable, *, pruned: Any = None) -> str:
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
    outline = _Outline(whole)
    trees = [outline.describe()]
    if pruned is not None:
        pruned = getattr(pruned, "model_", pruned)
        places, smaller = survivors(whole, pruned), _Outline(pruned)
        kept = {outline.places[old]: smaller.places[new] for old, new in places.items()}
        trees = [smaller.describe(), trees[0] | {"kept": kept}]
    schema = whole.schema
    data = {
        "target": show(schema.target or "prediction"),
        "classes": list(map(show_answer, schema.classes.tolist())),
        "colours": [] if schema._regression else class_colours(whole),
        "otherColour": OTHER,
        "scale": SCALE,
        "classOrder": schema.class_order if whole._c45 else list(range(len(schema.classes))),
        "tolerance": whole._tolerance,
        "takesUnseen": schema.unknown == "missing",
        "features": [
            {
                "index": j,
                "name": show(schema.feature_names[j]),
                "kind": schema.kinds[j],
                "categories": list(map(show, schema.categories[j] or ())),
                "missingNumbers": _missing_numbers(schema, j),
            }
            for j in sorted(whole._tested)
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


def _missing_numbers(schema: Schema, feature: int) -> list[float]:
    """Those that `predict` takes for a missing value, such as -999."""
    markers = schema._coded_markers(feature) if schema.kinds[feature] == "numeric" else []
    return list(filter(math.isfinite, markers))


class _Outline:
    """A tree's nodes as the page has them, breadth first, with an entry for each in these lists.

    They are those of `tree.nodes`, unless each test's empty branches are folded into one.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.parents, self.numbers, self.conditions = [-1], [0], ["all rows"]
        self.places = [0] * tree._flat.n_nodes  # of each stored node among them
        # For some nodes, by what the script calls them.
        self.tests: dict[str, dict[int, Any]] = {name: {} for name in _BY_NODE}
        self.missing: dict[int, int] = {}
        self.wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
        for index in np.flatnonzero(tree._flat.nodes["kind"] != KIND_LEAF).tolist():
            self._add_test(index)

    def _add_test(self, index: int) -> None:
        flat, place, first = self.tree._flat, self.places[index], len(self.parents)
        node, options = flat.nodes[index], self.tree._shown_branches(index, exact=False)
        for branch, (number, (clause, child)) in enumerate(options.items()):
            if child != EMPTY:
                self.places[child] = first + branch
            if isinstance(clause.categories, AllBut):
                self.tests["listed"][place] = {c: k for k, c in enumerate(options)}
                self.tests["unlisted"][place] = branch
                self.tests["nMore"][first + branch] = len(clause.categories) - 1
            self.parents.append(place)
            self.numbers.append(self.tree._child_id(index, number))
            self.conditions.append(self.wording.text(clause))
        missing = int(node["missing"])
        self.missing[place] = (
            missing if missing < 0 else self.places[node["child"] + missing] - first
        )
        if node["kind"] == KIND_CUT:
            self.tests["cut"][place] = json.dumps(float(node["cut"]))
        elif node["kind"] == KIND_SUBSET:
            members = flat.members[node["start"] : node["start"] + node["size"]]
            self.tests["subset"][place] = members.tolist()
        elif node["kind"] == KIND_GROUPED:
            self.tests["groups"][place] = category_branches(flat, index).tolist()

    def describe(self) -> dict[str, Any]:
        tree, places, parents = self.tree, np.array(self.places), np.array(self.parents)
        n_children = np.bincount(parents[1:], minlength=len(parents))
        nodes, sources = tree._flat.nodes, self._spread(places[tree._sources], -1)
        features = np.where(nodes["kind"] == KIND_LEAF, -1, nodes["feature"])
        return {
            "size": tree._size_text(),
            "number": self.numbers if tree._folds_empty_branches else None,
            "condition": self.conditions,
            "parent": self.parents,
            "firstChild": np.where(n_children > 0, 1 + starts(n_children), -1).tolist(),
            "nChildren": n_children.tolist(),
            "feature": self._spread(features, -1).tolist(),
            "missing": [self.missing.get(place, -1) for place in range(len(parents))],
            "weight": self._spread(tree._weights, 0).tolist(),
            "fraction": self._spread(tree._fractions, 0).tolist(),
            # An empty branch predicts from its parent's counts.
            "source": np.where(sources < 0, sources[parents], sources).tolist(),
            **self.tests,
            **self._statistics(),
        }

    def _spread(self, values: Array, empty: int) -> Array:
        """Values of the stored nodes, with `empty` for the empty branches."""
        spread = np.full((len(self.parents), *values.shape[1:]), empty, values.dtype)
        spread[self.places] = values
        return spread

    def _statistics(self) -> dict[str, Any]:
        """A node's `counts` are pairs of a class and its weight. Its `value` is as in `nodes`."""
        tree, n_stored, values = self.tree, self.tree._flat.n_nodes, self.tree._flat.values
        shrunk = tree._outputs(np.arange(n_stored)) if tree._shrinkage else None
        if tree.schema._regression:
            values = values if shrunk is None else shrunk[:, 0]
            _, means, squares = tree._stats.counts(np.arange(n_stored)).T
            variances = squares / np.where(tree._weights > 0, tree._weights, 1)
            return {
                "value": self._spread(means if values is None else values, 0).tolist(),
                "deviation": self._spread(np.sqrt(variances), 0).tolist(),
            }
        counts: list[list[tuple[int, float]]] = [[] for _ in self.parents]
        step = max(_BATCH_CELLS // len(tree.classes), 1)
        for start in range(0, n_stored, step):
            table = tree._stats.counts(np.arange(start, min(start + step, n_stored)))
            rows, labels = np.nonzero(table)
            cells = start + rows, labels, table[rows, labels]
            for index, label, weight in zip(*(own.tolist() for own in cells), strict=True):
                counts[self.places[index]].append((label, weight))
        return {
            "counts": counts,
            "value": None if values is None else self._spread(values, 0).tolist(),
            "shrunk": None if shrunk is None else self._spread(shrunk, 0).tolist(),
        }
