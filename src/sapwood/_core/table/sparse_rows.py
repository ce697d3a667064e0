"""Sparse rows of numbers, checked so that kernels can trust their indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class SparseRows:
    """Stands in for a float matrix: it has a length, and takes a slice or an array of rows."""

    def __init__(self, matrix: Any) -> None:
        """From a SciPy matrix in any format, which is not changed."""
        from scipy.sparse import csr_array

        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise ValueError(f"A sparse X must be a table of real numbers, not {matrix!r}.")
        if matrix.shape[1] >= 2**31:
            raise ValueError(f"X has {matrix.shape[1]:,} columns, which is too many.")
        self.dtype = np.dtype(np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64)
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        self.csr = csr_array(matrix).astype(self.dtype, copy=False)
        self.csr.sum_duplicates()
        self.csr.eliminate_zeros()
        self.shape: tuple[int, int] = self.csr.shape
        self.values = np.ascontiguousarray(self.csr.data)
        self.features = np.ascontiguousarray(self.csr.indices, np.int32)
        self.starts = self.csr.indptr.astype(np.int64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "SparseRows":
        return SparseRows(self.csr[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.csr.toarray(), dtype)
