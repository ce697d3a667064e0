from typing import Any

from .._util import check_integer
from ..models.forest import Forest
from ..models.tree import Tree


def to_text(model: Any, *, max_depth: int | None = None) -> str:
    """A tree as indented text, or a forest's summary. Takes a model or a fitted estimator.

    Subtrees below `max_depth` tests are shown as their majority class, followed by `...`.
    """
    found = getattr(model, "model_", model)
    if max_depth is not None:
        check_integer("max_depth", max_depth, 0)
    if isinstance(found, Tree):
        return found._text(max_depth)
    if isinstance(found, Forest):
        return str(found)
    raise ValueError(f"to_text needs a model or a fitted estimator, not {model!r}.")
