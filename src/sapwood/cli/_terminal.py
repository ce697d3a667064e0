"""Cuts long output short on a terminal. Piped output stays whole."""

import argparse
import sys

import numpy as np

from .._util import counted
from ..export import to_text
from ..models.base import Model
from ..models.multi_output import MultiOutput
from ..models.nodes import count_branches
from ..models.phrases import show, show_share
from ..models.tree import Tree
from ..models.tree_model import TreeModel
from ._common import aligned

_MOST_LINES, _SHOWN_LINES = 300, 100
_PIPE = "add | less, or > FILE, to the command"


def add_looks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--node-ids", action="store_true", help="show each node's number")
    parser.add_argument(
        "--importance", action="store_true", help="list the features by how much their tests gain"
    )


def shortened(text: str) -> str:
    lines = text.split("\n")
    if len(lines) <= _MOST_LINES or not sys.stdout.isatty():
        return text
    rest = f"... and {counted(len(lines) - _SHOWN_LINES, 'more line')}. To see them, {_PIPE}."
    return "\n".join([*lines[:_SHOWN_LINES], rest])


def model_text(model: Model, max_depth: int | None = None, node_ids: bool = False) -> str:
    """Of a long tree, as many whole levels as fit. A `max_depth` is always followed."""
    if max_depth is not None:
        return to_text(model, max_depth=max_depth, node_ids=node_ids)
    if not isinstance(model, Tree) or model.n_nodes <= _MOST_LINES or not sys.stdout.isatty():
        return shortened(to_text(model, node_ids=node_ids))
    n_levels = _levels_that_fit(model)
    if n_levels == model.depth:
        return to_text(model, node_ids=node_ids)
    if n_levels < 1:  # the root alone has too many branches
        return f"{shortened(to_text(model, node_ids=node_ids))}\n\n{model._size_text()}"
    return (
        f"{to_text(model, max_depth=n_levels, node_ids=node_ids)}\nOnly the top "
        f"{counted(n_levels, 'level')} of {model.depth:,} fit here. To see the rest, {_PIPE}, or "
        "give sapwood show a --max-depth."
    )


def _levels_that_fit(tree: Tree) -> int:
    n_stored, n_shown = tree._flat.nodes["n_children"], count_branches(tree._flat)
    if tree._folds_empty_branches:
        n_shown = np.minimum(n_shown, n_stored + 1)
    n_above = 1  # the stored nodes down to a level
    for level in range(tree.depth):
        if n_shown[:n_above].sum() >= _SHOWN_LINES:
            return level
        n_above = 1 + int(n_stored[:n_above].sum())
    return tree.depth


def importances(model: Model) -> dict[str, float]:
    """By feature, the greatest first."""
    if not isinstance(model, TreeModel | MultiOutput):
        raise ValueError("--importance is for a tree or a forest, not for a list of rules.")
    shares = model.feature_importances
    names = model.schema.feature_names
    return {names[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable").tolist()}


def importance_text(shares: dict[str, float]) -> str:
    rows = [(show(name), show_share(share, 1)) for name, share in shares.items() if share]
    if not rows:
        return "No feature is important: no test removes any impurity."
    unused = len(shares) - len(rows)
    footer = f"\nNot used: {counted(unused, 'feature')}" if unused else ""
    return shortened(aligned([("Feature", "Share of the impurity removed"), *rows])) + footer
