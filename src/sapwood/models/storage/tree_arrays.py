"""Trees as a file's arrays: one for each field of `Compact`, in a part for each tree."""

from ..._core.tree.flat_tree import KIND_GROUPED
from ..._util import Array
from ..compact import Compact
from .archive import Contents

_REAL = {"cut", "count_weights", "means", "squares"}
_REAL |= {"kept_targets", "kept_weights", "node_values", "node_costs"}
# A file has these only if its model needs them. Format 1 has none of them.
_OPTIONAL = ("kept_sizes", "kept_targets", "kept_weights", "kept_pool", "node_values", "node_costs")
# Of the fields that are narrow in a node, where a wider number would wrap around.
_RANGES = {"kind": (0, KIND_GROUPED), "saw_missing": (0, 2), "gap": (-9999, 9999)}
_RANGES |= {"leaf_rows": (0, 2**31 - 1), "kept_pool": (2, 2**31 - 1)}


def by_field(trees: list[Compact]) -> dict[str, list[Array]]:
    """An optional field is left out if it is empty in every tree."""
    arrays = {field: [getattr(tree, field) for tree in trees] for field in Compact._fields}
    return {
        field: parts
        for field, parts in arrays.items()
        if field not in _OPTIONAL or any(len(part) for part in parts)
    }


def by_tree(contents: Contents) -> list[Compact]:
    """An optional field that the file lacks takes its default, as `leaf_rows` before format 4."""
    absent = {*_OPTIONAL, "leaf_rows"} - contents.arrays.keys()
    fields = [field for field in Compact._fields if field not in absent]
    columns = (contents.parts(field, real=field in _REAL) for field in fields)
    trees = [
        Compact(**dict(zip(fields, parts, strict=True))) for parts in zip(*columns, strict=True)
    ]
    for field, (least, most) in _RANGES.items():
        parts = (getattr(tree, field) for tree in trees)
        if any(len(own) and not least <= own.min() <= own.max() <= most for own in parts):
            raise ValueError(f"the {field} array has a value out of range")
    return trees
