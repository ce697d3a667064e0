from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..util.thread_team import Team
from .columns import Columns

@disjoint_base
class Coder: ...

@disjoint_base
class Coding:
    def code_task(self, task: int, thread: int) -> None: ...

def code_columns(
    matrix: NDArray[np.floating[Any]], n_categories: NDArray[np.int32], team: Team
) -> Columns: ...
def code_sparse(matrix: Any, team: Team) -> Columns: ...
