"""What a saved tree records of its training file: the rows held out, and the column of weights."""

import argparse
from typing import Any

from .._util import check_integer, check_number
from ..models.base import Model
from ..models.tree import Tree
from ._holding_out import divide, read_share
from ._reading import Labelled, read_labelled


def with_origin(model: Model, arguments: argparse.Namespace, seed: int) -> Model:
    """A tree that also records what `train` did to the file's rows."""
    share = read_share(arguments.test)
    rows: dict[str, Any] = {"test": share, "seed": seed} if share else {}
    if share and arguments.groups is not None:
        rows["groups"] = arguments.groups
    if arguments.weights is not None:
        rows["weights"] = arguments.weights
    if not rows or not isinstance(model, Tree) or model._growth is None:
        return model
    return model._with_growth(model._growth | {"rows": rows})


def read_origin(
    tree: Tree, path: str, arguments: argparse.Namespace
) -> tuple[Labelled, Labelled | None]:
    """The file's rows that grew the tree, and any that `train --test` held out."""
    recorded = (tree._growth or {}).get("rows", {})
    if not isinstance(recorded, dict) or not all(
        isinstance(recorded.get(column, ""), str) for column in ("weights", "groups")
    ):
        raise ValueError("The tree's growth settings cannot be read.")
    weights = arguments.weights or recorded.get("weights")
    rows, reader = read_labelled(
        path, tree.schema, arguments, weights, groups=recorded.get("groups")
    )
    if weights is not None:
        with reader.blamed():
            reader.find(weights)
    test, given_seed = vars(arguments).get("test"), vars(arguments).get("--seed")
    share = read_share(test) or recorded.get("test")
    # The file may hold just the rows that were trained on.
    if share is None or (tree._n_rows == len(rows.y) and test is None):
        return rows, None
    seed = check_integer("The seed", recorded.get("seed", given_seed or 0), 0)
    return divide(rows, check_number("The share", share, 0), seed, tree.schema._regression)
