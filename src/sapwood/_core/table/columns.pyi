from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

FLOAT_TYPES: tuple[np.dtype[Any], ...]

@disjoint_base
class Columns:
    n_rows: int
    n_columns: int
    codes: NDArray[np.uint8]
    values: NDArray[np.floating[Any]]
    n_values: NDArray[np.int32]
    n_missing: NDArray[np.int32]
    nominal: NDArray[np.bool_]
    stored: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]] | None
    widths: NDArray[np.int32]
    borrowed: dict[int, NDArray[np.floating[Any]]]
    def __new__(
        cls,
        n_rows: int,
        codes: NDArray[np.uint8],
        values: NDArray[np.floating[Any]],
        n_values: NDArray[np.int32],
        n_missing: NDArray[np.int32],
        nominal: NDArray[np.bool_],
        stored: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]] | None = None,
        widths: NDArray[np.int32] | None = None,
        borrowed: dict[int, NDArray[np.floating[Any]]] | None = None,
    ) -> Self: ...
    def decode_stored(self) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int64]]: ...
    def decode(self, rows: NDArray[np.integer[Any]]) -> NDArray[np.floating[Any]]: ...
    def checksum(self) -> int: ...
    def count_rows(self, j: int, weights: NDArray[np.float64] | None = None) -> NDArray[Any]: ...
    def emptied(self, emptied: list[int]) -> Columns: ...

def mix_bytes(data: NDArray[np.uint8], state: int) -> int: ...
