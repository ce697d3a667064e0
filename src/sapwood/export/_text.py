from typing import Any

from .._util import check_integer
from ..models.tree import Tree
from ._common import find_model


def to_text(model: Any, *, max_depth: int | None = None) -> str:
    """A tree as indented text, a forest's summary, or a rule list's rules.

    Subtrees below `max_depth` tests are shown as their majority class, followed by `...`.
    """
    found = find_model(model, "to_text")
    if max_depth is not None:
        check_integer("max_depth", max_depth, 0)
    return found._text(max_depth) if isinstance(found, Tree) else str(found)
