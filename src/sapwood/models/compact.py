"""A tree's smallest form, about 10 bytes a node: what forests keep and files hold."""

from typing import NamedTuple

import numpy as np

from .._core.tree import KIND_CUT, KIND_GROUPED, KIND_LEAF, KIND_MULTIWAY, NODE, FlatTree
from .._util import Array
from ..data.schema import Schema
from .archive import Contents, narrow


class Compact(NamedTuple):
    """Nodes breadth first, which leaves children and offsets to be worked out."""

    kind: Array  # of each node
    size: Array  # of each node but a threshold: a leaf's classes, a nominal test's members
    feature: Array  # these three for each test
    missing: Array
    saw_missing: Array
    cut: Array  # these two for each threshold
    gap: Array
    members: Array
    count_classes: Array
    count_weights: Array
    n_values: Array  # for each test, or for none if they were not counted


def by_field(trees: list[Compact]) -> dict[str, list[Array]]:
    return {field: [getattr(tree, field) for tree in trees] for field in Compact._fields}


def by_tree(contents: Contents) -> list[Compact]:
    fields = (contents.parts(f, real=f in ("cut", "count_weights")) for f in Compact._fields)
    return [Compact(*parts) for parts in zip(*fields, strict=True)]


def compact(tree: FlatTree) -> Compact:
    nodes = tree.nodes
    kind = nodes["kind"].astype(np.int8)
    tests, cuts = np.flatnonzero(kind != KIND_LEAF), np.flatnonzero(kind == KIND_CUT)
    n_values = nodes["n_values"][tests]
    return Compact(
        kind,
        narrow(nodes["size"][np.flatnonzero(kind != KIND_CUT)]),
        narrow(nodes["feature"][tests]),
        narrow(nodes["missing"][tests]),
        nodes["saw_missing"][tests].astype(np.int8),
        nodes["cut"][cuts],
        narrow(nodes["gap"][cuts]),
        narrow(tree.members),
        narrow(tree.count_classes),
        narrow(tree.count_weights),
        narrow(n_values if n_values.any() else n_values[:0]),
    )


def expand(tree: Compact, schema: Schema) -> FlatTree:
    """The form that kernels take. Raises ValueError unless the arrays make a valid tree."""
    nodes = np.zeros(len(tree.kind), NODE)
    nodes["kind"] = tree.kind
    is_test, is_cut = tree.kind != KIND_LEAF, tree.kind == KIND_CUT
    for field, holders in (
        ("size", ~is_cut),
        ("feature", is_test),
        ("missing", is_test),
        ("saw_missing", is_test),
        ("cut", is_cut),
        ("gap", is_cut),
        ("n_values", is_test & (len(tree.n_values) > 0)),
    ):
        values, places = getattr(tree, field), np.flatnonzero(holders)
        if len(values) != len(places):
            raise ValueError(f"the {field} array has the wrong length")
        nodes[field][places] = values
    size = nodes["size"]
    nodes["start"] = np.where(is_test, starts(size * is_test), starts(size * ~is_test))
    n_children = nodes["n_children"]
    n_children[:] = np.where(tree.kind == KIND_MULTIWAY, size, 2 * is_test)
    grouped = np.flatnonzero(tree.kind == KIND_GROUPED)
    n_children[grouped] = tree.members[nodes["start"][grouped] + size[grouped] - 1]
    nodes["child"] = (1 + starts(n_children)) * is_test
    return FlatTree(
        nodes,
        tree.members.astype(np.int32),
        tree.count_classes.astype(np.int32),
        tree.count_weights.astype(np.float64),
        schema._n_categories,
        len(schema.classes),
    )


def starts(sizes: Array) -> Array:
    """Where each of a series of runs begins."""
    return np.asarray(np.cumsum(sizes, dtype=np.int64) - sizes)
