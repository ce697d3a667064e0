"""A tree as a Graphviz picture, in text or in a file."""

import os
from typing import Any

from .._util import PathLike, check_choice, check_integer, check_writable, replace_file
from ..models.tree import Tree
from ..models.wording.picture import Drawing, render
from ._common import find_model

_FORMATS = ("svg", "png", "pdf")


def to_dot(model: Any, *, max_depth: int | str | None = "auto", pruned: Any = None) -> str:
    """A tree in Graphviz's language.

    Parameters
    ----------
    max_depth : int, "auto" or None
        The levels of tests to draw. "auto" stops before 60 nodes, and None draws all.
    pruned : Tree, optional
        The result of pruning this tree. What it lacks is drawn faint, and its new leaves in red.
    """
    tree = find_model(model, "A picture")
    if not isinstance(tree, Tree):
        raise ValueError("A picture is of one tree. Of a forest, draw one of its trees.")
    if max_depth not in (None, "auto"):
        check_integer("max_depth, unless 'auto' or None,", max_depth, 0)
    return Drawing(tree, getattr(pruned, "model_", pruned)).write(max_depth)


def plot(
    model: Any, path: PathLike, *, max_depth: int | str | None = "auto", pruned: Any = None
) -> None:
    """Draw a tree into an SVG, PNG or PDF file, by its suffix. See `to_dot`."""
    suffix = os.path.splitext(path)[1][1:].lower()
    check_choice("The picture's suffix", suffix, _FORMATS)
    check_writable(path)
    picture = render(to_dot(model, max_depth=max_depth, pruned=pruned), suffix)
    with replace_file(path) as file:
        file.write(picture)
