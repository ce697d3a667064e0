from .._util import check_flag, check_integer
from ..models.multi_output import MultiOutput
from ..models.tree import Tree
from ._common import Exportable, find_model


def to_text(model: Exportable, *, max_depth: int | None = None, node_ids: bool = False) -> str:
    """A tree as indented text, a forest's summary, or a rule list's rules.

    Subtrees below `max_depth` tests are shown as their majority class, followed by `...`.
    With `node_ids`, each line starts with the number of the node that it leads to.
    """
    check_flag("node_ids", node_ids)
    if max_depth is not None:
        check_integer("max_depth", max_depth, 0)
    if isinstance(several := getattr(model, "model_", model), MultiOutput):
        return several._text(lambda output: to_text(output, max_depth=max_depth, node_ids=node_ids))
    found = find_model(model, "to_text")
    return found._text(max_depth, node_ids) if isinstance(found, Tree) else str(found)
