"""Trees as a file's arrays: one for each field of `Compact`, in a part for each tree."""

import numpy as np

from ..._core.tree.flat_tree import KIND_GROUPED
from ..._util import Array
from ..compact import Compact
from .archive import Contents

_REAL = ("cut", "count_weights", "means", "squares")
# Of the fields that are narrow in a node, where a wider number would wrap around.
_RANGES = {"kind": (0, KIND_GROUPED), "saw_missing": (0, 2), "gap": (-9999, 9999)}


def by_field(trees: list[Compact]) -> dict[str, list[Array]]:
    return {field: [getattr(tree, field) for tree in trees] for field in Compact._fields}


def by_tree(contents: Contents) -> list[Compact]:
    fields = (contents.parts(f, real=f in _REAL) for f in Compact._fields)
    trees = [Compact(*parts) for parts in zip(*fields, strict=True)]
    for field, (least, most) in _RANGES.items():
        values = np.concatenate(contents.parts(field))
        if ((values < least) | (values > most)).any():
            raise ValueError(f"the {field} array has a value out of range")
    return trees
