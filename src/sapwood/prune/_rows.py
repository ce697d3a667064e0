"""Sends rows down a tree for the pruners that need more than its counts."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._core.predict.paths import spread_rows
from .._core.prune import reduced_error
from .._core.prune.subtree_raising import Raising
from .._core.tree.flat_tree import C45_TOLERANCE, FlatTree
from .._core.util.thread_team import Team
from .._util import Array, DataWarning, counted, phrase, warn
from ..data.dataset import Dataset, Rows
from ..data.schema import Schema
from ..data.tables import open_table
from ..models.tree import Tree

_BRIEF_ROW_LEVELS = 50_000


def read_training(schema: Schema, X: Any, y: Any, sample_weight: Any) -> Dataset:
    """A table or its `Dataset`, coded as an existing tree reads it."""
    if not isinstance(X, Dataset):
        return Dataset._by_schema(schema, X, y, sample_weight)
    rows = X._with_sample_weight(sample_weight, None)._as_known_to(schema)
    if dataclasses.replace(rows.schema, unknown=schema.unknown) != schema:
        raise ValueError("The Dataset's features or classes are not those of the tree.")
    return rows


def check_grown_on(tree: Tree, rows: Dataset) -> None:
    grown_on = tree._stats.counts(np.zeros(1, np.intp))[0]
    given = np.bincount(rows._labels, rows._weights, len(grown_on))
    # C4.5 drops shares under a millionth, so its counts can fall a little short.
    if not np.allclose(given, grown_on, rtol=1e-4, atol=0):
        advice = "If training used sample_weight or class_weight, pass both as sample_weight."
        raise ValueError(
            "These are not the rows that the tree was grown on: their class weights differ. "
            + phrase("pruning rows", advice)
        )


def send_down(
    tree: Tree, rows: Dataset, confidence: dict[str, float] | None = None
) -> tuple[FlatTree, Array, Array]:
    """Count a tree anew from training rows. With a `confidence`, prune it too; see `Raising`."""
    team = Team(1, brief=len(rows._labels) * tree.depth <= _BRIEF_ROW_LEVELS)
    least_share = C45_TOLERANCE if confidence else tree._tolerance
    raising = Raising(
        tree._flat, rows._columns, rows._labels, rows._weights, confidence, least_share, team.stop
    )
    team.run(raising.run, 1)
    return raising.result()


def read_validation(
    schema: Schema, X_val: Any, y_val: Any, *, keep_strangers: bool = False
) -> Rows | None:
    """A row whose class the schema lacks is left out, or else kept with the label -1."""
    if X_val is None and y_val is None:
        return None
    if X_val is None or y_val is None or isinstance(X_val, Dataset):
        raise ValueError("Give validation rows as a table, X_val, with its labels, y_val.")
    try:
        table = open_table(X_val)
        if not table.n_rows:
            raise ValueError("There are no rows.")
        labels = schema._encode_labels(y_val, table.n_rows, allow_unknown=True)
        matrix = schema._coder.encode_table(table)
    except ValueError as error:
        raise ValueError(f"In X_val and y_val: {error}") from None
    if not (schema._regression or keep_strangers) and (n_strangers := int((labels < 0).sum())):
        warn(
            f"y_val has a class that training never saw in {counted(n_strangers, 'row')}. No "
            "pruning can get those right, so they are left out.",
            DataWarning,
        )
        matrix, labels = matrix[labels >= 0], labels[labels >= 0]
    return Rows(matrix, labels, np.ones(len(labels)), schema)


def validation_errors(tree: Tree, rows: Rows) -> Array:
    """Two rows: each stored node's errors as a leaf, and its errors on the rows that end at it."""
    rows = rows.coded_by(tree.schema)
    if tree.schema._regression:
        sums = np.zeros((3, tree._flat.n_nodes))
        for which, nodes, shares in spread_rows(tree._ensemble, rows.matrix):
            residuals = rows.labels[which] - tree._unshrunk_outputs(nodes)[:, 0]
            for power, own in enumerate(sums):
                own += np.bincount(nodes, shares * rows.weights[which] * residuals**power, len(own))
        return reduced_error.squared_errors(tree._stats, sums)
    shape = (tree._flat.n_nodes, len(tree.classes))
    ends = csr_array(shape)
    for which, nodes, shares in spread_rows(tree._ensemble, rows.matrix):
        ends += csr_array((shares * rows.weights[which], (nodes, rows.labels[which])), shape)
    ends.eliminate_zeros()
    order = tree.schema.class_order if tree._c45 else range(shape[1])
    ranks = np.argsort(order).astype(np.int32)
    return reduced_error.node_errors(tree._stats, ends, ranks, tree._tolerance)
