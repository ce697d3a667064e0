"""A tree's smallest form, about 10 bytes a node: what forests keep and files hold."""

from typing import NamedTuple

import numpy as np

from .._core.tree.compaction import compact_arrays
from .._core.tree.flat_tree import KIND_CUT, KIND_GROUPED, KIND_LEAF, KIND_MULTIWAY, NODE, FlatTree
from .._util import Array
from ..data.schema import Schema


class Compact(NamedTuple):
    """Nodes breadth first, which leaves children and offsets to be worked out.

    A new field goes last, is empty by default, and is optional in `storage.tree_arrays`.
    """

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
    means: Array = np.zeros(0, np.int8)  # these two for each leaf of a regression tree
    squares: Array = np.zeros(0, np.int8)
    leaf_rows: Array = np.zeros(0, np.int8)  # for each leaf, or for none
    kept_sizes: Array = np.zeros(0, np.int8)  # of each leaf, in a forest that keeps its targets
    kept_targets: Array = np.zeros(0, np.int8)  # these two for each distinct target in a leaf
    kept_weights: Array = np.zeros(0, np.int8)
    node_values: Array = np.zeros(0, np.int8)  # these two for each node or none; see `FlatTree`
    node_costs: Array = np.zeros(0, np.int8)
    kept_pool: Array = np.zeros(0, np.int8)  # the `quantile_pool` of kept targets, unless it is 1


# The fields that the outputs of one tree have in common.
SHARED_FIELDS = {"kind", "feature", "missing", "saw_missing", "cut", "gap", "members"}
SHARED_FIELDS |= {"n_values", "leaf_rows"}


def compact(tree: FlatTree) -> Compact:
    node_figures = {"node_values": tree.values, "node_costs": tree.costs}
    given = {name: narrow(own + 0.0) for name, own in node_figures.items() if own is not None}
    return Compact(*compact_arrays(tree), **given)


def sharing_tests(tree: Compact, first: Compact) -> Compact:
    """A later output's tree, with the first output's arrays in place of its own where it can."""
    return tree._replace(**{name: getattr(first, name) for name in SHARED_FIELDS})


def compact_later(tree: FlatTree, first: Compact) -> Compact:
    """`compact` for a later output. A regression's differs only in its means and squares."""
    if tree.n_classes or tree.values is not None or tree.costs is not None:
        return sharing_tests(compact(tree), first)
    own = Compact(*compact_arrays(tree, reads_nodes=False))
    return first._replace(means=own.means, squares=own.squares)


def with_classes(tree: Compact, before: Schema, after: Schema) -> Compact:
    """The same tree for a schema with more classes."""
    if len(tree.node_values):
        raise ValueError("A tree with monotonic constraints cannot be given more classes.")
    return tree._replace(count_classes=narrow(before._class_numbers_in(after)[tree.count_classes]))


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
        ("leaf_rows", ~is_test & (len(tree.leaf_rows) > 0)),
    ):
        values, places = getattr(tree, field), np.flatnonzero(holders)
        if len(values) != len(places):
            raise ValueError(f"the {field} array has the wrong length")
        nodes["n_values" if field == "leaf_rows" else field][places] = values
    size, classes, weights = nodes["size"], tree.count_classes, tree.count_weights
    if schema._regression:
        size[~is_test] *= 3
        classes, weights = (
            np.tile([0, 1, 2], len(weights)),
            np.stack([weights, tree.means, tree.squares], 1).ravel(),
        )
    nodes["start"] = np.where(is_test, starts(size * is_test), starts(size * ~is_test))
    n_children = nodes["n_children"]
    n_children[:] = np.where(tree.kind == KIND_MULTIWAY, size, 2 * is_test)
    grouped = np.flatnonzero(tree.kind == KIND_GROUPED)
    n_children[grouped] = tree.members[nodes["start"][grouped] + size[grouped] - 1]
    nodes["child"] = (1 + starts(n_children)) * is_test
    return FlatTree(
        nodes,
        tree.members.astype(np.int32, copy=False),
        classes.astype(np.int32),
        weights.astype(np.float64),
        schema._n_categories,
        len(schema.classes),
        tree.node_values if len(tree.node_values) else None,
        tree.node_costs if len(tree.node_costs) else None,
    )


def count_children(tree: Compact) -> Array:
    """Of each node of a valid tree."""
    n_children = (tree.kind != KIND_LEAF) * np.int32(2)
    if tree.kind.max() >= min(KIND_MULTIWAY, KIND_GROUPED):
        nodes = np.flatnonzero(tree.kind != KIND_CUT)
        kinds, sizes = tree.kind[nodes], tree.size.astype(np.int64)
        last_members = (sizes * (kinds != KIND_LEAF)).cumsum() - 1
        n_children[nodes[kinds == KIND_MULTIWAY]] = sizes[kinds == KIND_MULTIWAY]
        n_children[nodes[kinds == KIND_GROUPED]] = tree.members[last_members[kinds == KIND_GROUPED]]
    return np.asarray(n_children)


def member_counts(tree: Compact) -> Array:
    """The `size` of each nominal test."""
    return np.asarray(tree.size[tree.kind[tree.kind != KIND_CUT] != KIND_LEAF])


def leaf_weights(tree: Compact) -> Array:
    """The training weight of each leaf of a valid tree."""
    sizes = tree.size[tree.kind[tree.kind != KIND_CUT] == KIND_LEAF]
    leaves = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(leaves, tree.count_weights.astype(float), len(sizes))


def narrow(numbers: Array) -> Array:
    """The same numbers in the smallest integer type that holds them, if one does."""
    if not len(numbers):
        return numbers.astype(np.int8)
    largest = max(float(numbers.max()), -float(numbers.min()))
    for dtype in (np.int8, np.int16, np.int32):
        if largest < 2 ** (8 * np.dtype(dtype).itemsize - 1):
            narrowed = numbers.astype(dtype)
            return narrowed if numbers.dtype.kind != "f" or (narrowed == numbers).all() else numbers
    return numbers


def starts(sizes: Array) -> Array:
    """Where each of a series of runs begins."""
    return np.asarray(np.cumsum(sizes, dtype=np.int64) - sizes)
