from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.thread_team import Team
from .columns import Columns

CODE_PADDING: int

@disjoint_base
class Coder:
    def __new__(cls, n_rows: int) -> Self: ...
    def code(
        self,
        columns: NDArray[np.floating[Any]],
        counts: NDArray[np.int32],
        codes: NDArray[np.uint8],
        values: NDArray[np.floating[Any]],
    ) -> tuple[int, int]: ...

def to_bytes(cells: NDArray[np.floating[Any]], out: NDArray[np.uint8]) -> bool: ...
def rank_bytes(
    columns: NDArray[np.uint8], n_rows: int, n_values: NDArray[np.int32]
) -> NDArray[np.uint8]: ...
def transpose(
    cells: NDArray[np.unsignedinteger[Any]], out: NDArray[np.unsignedinteger[Any]]
) -> None: ...
def code_sparse(matrix: Any, team: Team) -> Columns: ...
def trim(array: NDArray[Any], size: int) -> NDArray[Any]: ...
