"""A frame's columns, read as the matrix that its schema would make, but never copied whole."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from .._util import Array
from .cells import Cells
from .coder import Coder, float_type

_EXACT_IN_FLOAT32 = 2**24


class ColumnMatrix:
    """`matrix[rows, columns]` makes that part, column-major. `columns` must be a slice.

    A nominal column holds indices into its entry in `codes`, whose last is NaN.
    """

    def __init__(self, columns: Sequence[Array], codes: Mapping[int, Array]) -> None:
        self.columns, self.codes = columns, codes
        self.shape = len(columns[0]), len(columns)
        self.size = self.shape[0] * self.shape[1]
        types = {float_type(cells.dtype) for j, cells in enumerate(columns) if j not in codes}
        has_many_codes = any(len(own) > _EXACT_IN_FLOAT32 for own in codes.values())
        self.dtype = np.result_type(np.float64 if has_many_codes else np.float32, *types)
        self.itemsize = self.dtype.itemsize

    @classmethod
    def of(cls, columns: Sequence[Cells], coder: Coder) -> Self:
        """From the cells that the coder's schema was inferred from."""
        arrays, codes = [], {}
        for j, cells in enumerate(columns):
            values = cells.values
            if cells.kind == "nominal":
                indices = np.array([*range(len(cells.levels)), -1])
                codes[j] = coder.encode_column(j, Cells("nominal", indices, cells.levels))
                values = values.astype(np.min_scalar_type(-len(indices)), copy=False)
            arrays.append(values)
        return cls(arrays, codes)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: tuple[slice | Array, slice]) -> Array:
        rows, columns = part
        chosen = range(self.shape[1])[columns]
        n_rows = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        matrix = np.empty((len(chosen), n_rows), self.dtype)
        for out, j in zip(matrix, chosen, strict=True):
            cells = self.columns[j][rows]
            out[:] = self.codes[j][cells] if j in self.codes else cells
        return matrix.T

    def recoded(self, new_codes: Mapping[int, Array]) -> "ColumnMatrix":
        """`new_codes` has, for some nominal columns, each code's replacement and then NaN."""
        codes = {j: recode(self.codes[j], own) for j, own in new_codes.items()}
        return ColumnMatrix(self.columns, {**self.codes, **codes})


def recode(cells: Array, new_codes: Array) -> Array:
    """Look up a coded nominal column's cells. A missing one gets the last entry."""
    return np.asarray(new_codes[np.nan_to_num(cells, nan=-1).astype(np.intp)])
