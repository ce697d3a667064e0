from typing import Any

from numpy.typing import NDArray

from .flat_tree import FlatTree

def compact_arrays(tree: FlatTree, reads_nodes: bool = True) -> list[NDArray[Any]]: ...
