"""A tree as a Graphviz picture: in text, in a file or in a notebook."""

import os
from typing import Any, overload

from .._util import PathLike, check_choice, check_flag, check_integer, check_writable, replace_file
from ..models.wording.picture import Drawing, render
from ._common import Exportable, find_tree

_FORMATS = ("svg", "png", "pdf")


class _Picture:
    """A notebook shows it, and `str` gives its SVG."""

    def __init__(self, svg: str) -> None:
        self._svg = svg

    def _repr_svg_(self) -> str:
        return self._svg

    def __str__(self) -> str:
        return self._svg

    def __repr__(self) -> str:
        return "<A picture of a tree. Outside a notebook, give plot a path such as 'tree.svg'.>"


def to_dot(
    model: Exportable,
    *,
    max_depth: int | str | None = "auto",
    pruned: Any = None,
    node_ids: bool = False,
) -> str:
    """A tree in Graphviz's language.

    Parameters
    ----------
    max_depth : int, "auto" or None
        The levels of tests to draw. "auto" stops before 60 nodes, and None draws all.
    pruned : Tree, optional
        The result of pruning this tree. What it lacks is drawn faint, and its new leaves in red.
    node_ids : bool, default=False
        Show each node's number, which is its index in `nodes`.
    """
    tree = find_tree(model, "A picture")
    if max_depth not in (None, "auto"):
        check_integer("max_depth, unless 'auto' or None,", max_depth, 0)
    drawing = Drawing(tree, getattr(pruned, "model_", pruned), check_flag("node_ids", node_ids))
    return drawing.write(max_depth)


@overload
def plot(model: Exportable, path: PathLike, **options: Any) -> None: ...
@overload
def plot(model: Exportable, path: None = None, **options: Any) -> _Picture: ...
def plot(  # type: ignore[misc]
    model: Exportable,
    path: PathLike | None = None,
    *,
    max_depth: int | str | None = "auto",
    pruned: Any = None,
    node_ids: bool = False,
) -> _Picture | None:
    """Draw a tree into an SVG, PNG or PDF file, by its suffix. See `to_dot` for the options.

    With no `path`, it returns a picture that a notebook shows, and whose `str` is its SVG.
    """
    options: dict[str, Any] = {"max_depth": max_depth, "pruned": pruned, "node_ids": node_ids}
    if path is None:
        return _Picture(render(to_dot(model, **options), "svg").decode())
    suffix = os.path.splitext(path)[1][1:].lower()
    check_choice("The picture's suffix", suffix, _FORMATS)
    check_writable(path)
    picture = render(to_dot(model, **options), suffix)
    with replace_file(path) as file:
        file.write(picture)
    return None
