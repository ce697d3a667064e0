"""The part of an ONNX graph that finds the leaf that each row reaches in each tree."""

from typing import Any

import numpy as np

from .._util import Array
from ..models.forest import Forest
from ..models.tree import Tree
from ._binary import Binary, leaf_outputs
from ._onnx_graph import ML, Graph

_MOST_BYTES = 2**31 - 2**27
_DEEPEST_ENSEMBLE = 1000


def descend(graph: Graph, coded: str, model: Tree | Forest, heaviest: bool) -> tuple[str, Array]:
    """A matrix of rows by trees, and the table of leaves' outputs that it indexes.

    onnxruntime loads a `TreeEnsemble` by recursion, and older ones copy a subtree for each member
    of a set, which gives wrong answers or crashes. So such models descend in a loop.
    """
    trees, outputs, size = [], [], 0
    for member in model._members():
        trees.append(tree := Binary(member, heaviest, "ONNX"))
        outputs.append(leaf_outputs(member, tree.nodes["source"][_is_leaf(tree)], model._hard))
        size += 50 * len(tree.nodes) + 16 * sum(map(len, tree.sets.values())) + outputs[-1].nbytes
        if size > _MOST_BYTES:
            raise ValueError("An ONNX file holds at most 2 GB. Use fewer or smaller trees.")
    table, rows = np.unique(np.concatenate(outputs), axis=0, return_inverse=True)
    is_deep = max(member.depth for member in model._members()) > _DEEPEST_ENSEMBLE
    way = _by_loop if is_deep or any(tree.sets for tree in trees) else _by_ensemble
    return way(graph, coded, trees, rows.ravel().astype(np.int64)), table


def _is_leaf(tree: Binary) -> Array:
    return np.asarray(tree.nodes["left"] < 0)


def _by_ensemble(graph: Graph, coded: str, trees: list[Binary], rows: Array) -> str:
    parts: dict[str, list[Array]] = {}
    n_tests = n_leaves = 0
    ends = np.cumsum([_is_leaf(tree).sum() for tree in trees])
    for number, (tree, leaves) in enumerate(zip(trees, np.split(rows, ends[:-1]), strict=True)):
        nodes = tree.nodes
        if len(leaves) == 1:  # a lone leaf is both branches of a test
            nodes, leaves = np.zeros(3, nodes.dtype), leaves.repeat(2)
            nodes["left"], nodes["right"] = [1, -1, -1], [2, -1, -1]
        is_leaf = nodes["left"] < 0
        ids = np.where(is_leaf, n_leaves + is_leaf.cumsum(), n_tests + (~is_leaf).cumsum()) - 1
        tests = nodes[~is_leaf]
        # Older runtimes take a root for a leaf if its children, a test and a leaf, share an index.
        if ids[tests["left"][0]] == ids[tests["right"][0]]:
            ids[is_leaf] += 1
            leaves = np.concatenate([leaves[:1], leaves])
        for name, values in {
            "nodes_featureids": tests["feature"],
            "nodes_splits": tests["cut"],
            "nodes_missing_value_tracks_true": tests["missing_left"],
            "nodes_truenodeids": ids[tests["left"]],
            "nodes_trueleafs": is_leaf[tests["left"]],
            "nodes_falsenodeids": ids[tests["right"]],
            "nodes_falseleafs": is_leaf[tests["right"]],
            "leaf_targetids": np.full(len(leaves), number),
            "leaf_weights": leaves.astype(float),
            "tree_roots": np.array([n_tests]),
        }.items():
            parts.setdefault(name, []).append(values)
        n_tests, n_leaves = n_tests + len(tests), n_leaves + len(leaves)
    joined = {name: np.concatenate(values) for name, values in parts.items()}
    attributes: dict[str, Any] = {
        name: a if a.dtype.kind == "f" else a.astype(int).tolist() for name, a in joined.items()
    }
    attributes |= {"nodes_modes": np.zeros(n_tests, np.uint8), "n_targets": len(trees)}  # all <=
    found = graph.apply("TreeEnsemble", coded, domain=ML, **attributes)
    return graph.apply("Cast", found, to=graph.onnx.TensorProto.INT64)


def _by_loop(graph: Graph, coded: str, trees: list[Binary], rows: Array) -> str:
    """Each turn takes every row one level down every tree. A leaf leads to itself."""
    apply, integer = graph.apply, graph.onnx.TensorProto.INT64
    sizes = np.array([len(tree.nodes) for tree in trees], np.int64)
    roots, nodes = sizes.cumsum() - sizes, np.concatenate([tree.nodes for tree in trees])
    is_leaf, own = nodes["left"] < 0, np.arange(len(nodes), dtype=np.int64)
    left, right = (
        np.where(is_leaf, own, nodes[k] + roots.repeat(sizes)) for k in ("left", "right")
    )
    sets = {
        root + index: chosen
        for root, tree in zip(roots.tolist(), trees, strict=True)
        for index, chosen in tree.sets.items()
    }
    nodes["cut"][list(sets)] = -np.inf

    def step(at: str) -> tuple[str, str]:
        features = apply("Gather", np.maximum(nodes["feature"], 0), at)
        values = apply("GatherElements", coded, features, axis=1)
        is_missing = apply("IsNaN", values)
        goes_left = apply("LessOrEqual", values, apply("Gather", nodes["cut"], at))
        if sets:
            known = apply("Where", is_missing, np.array(0.0), values)
            goes_left = apply("Or", goes_left, _is_member(graph, at, known, sets))
        below = apply("Where", goes_left, apply("Gather", left, at), apply("Gather", right, at))
        if_missing = apply("Gather", np.where(nodes["missing_left"], left, right), at)
        below = apply("Where", is_missing, if_missing, below)
        moved = apply("Cast", apply("Not", apply("Equal", below, at)), to=integer)
        n_moved = apply("ReduceSum", moved, keepdims=0)
        return apply("Greater", n_moved, np.array(0, np.int64)), below

    width = np.array([len(trees)], np.int64)
    shape = apply("Concat", apply("Shape", coded, end=1), width, axis=0)
    ends = graph.repeat(step, apply("Expand", roots, shape), len(trees))
    rows_by_node = np.zeros(len(nodes), np.int64)
    rows_by_node[is_leaf] = rows
    return apply("Gather", rows_by_node, ends)


def _is_member(graph: Graph, at: str, values: str, sets: dict[int, tuple[int, ...]]) -> str:
    """Whether each value is in its node's set, by one table of all nodes' categories."""
    apply, types = graph.apply, graph.onnx.TensorProto
    in_none = max(map(max, sets.values())) + 1
    stride = np.array(in_none + 1, np.int64)
    keys = np.concatenate([node * stride + np.array(own, np.int64) for node, own in sets.items()])
    codes = apply("Clip", values, np.array(0.0), np.array(float(in_none)))
    key = apply("Add", apply("Mul", at, stride), apply("Cast", codes, to=types.INT64))
    table: dict[str, Any] = {
        "keys_tensor": keys,
        "values_tensor": np.ones(len(keys), np.int64),
        "default_tensor": np.zeros(1, np.int64),
    }
    return apply("Cast", apply("LabelEncoder", key, domain=ML, **table), to=types.BOOL)
