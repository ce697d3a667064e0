from typing_extensions import disjoint_base

from ..tree.flat_tree import FlatTree

@disjoint_base
class Packed:
    def __new__(cls, flat: FlatTree, tolerance: float, first: Packed | None = None) -> Packed: ...
