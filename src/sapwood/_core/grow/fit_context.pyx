"""What all the threads of one fit share: the table, the targets and the settings, checked once."""

from libc.math cimport log2

import numpy as np

from ..criteria.criterion cimport CLASSIFICATION, ENTROPY, REGRESSION
from ..read.reader cimport FRACTIONAL, MOST_COMMON_IN_CLASS
from .thresholds cimport find_first_rows, has_close_values


cdef class FitContext:
    """`labels` are classes or targets. With `n_draws`, trees take bootstrap samples."""

    def __cinit__(self, Columns table not None, labels, Py_ssize_t n_classes, weights,
                  Py_ssize_t n_draws, GrowthParams params, charges, Stop stop not None):
        if (params.task == REGRESSION) != (n_classes == 0):
            raise ValueError("the task does not fit the number of classes")
        if params.task == REGRESSION:
            if params.balances or params.missing == MOST_COMMON_IN_CLASS:
                raise ValueError("these settings need classes")
            self.targets, labels = labels, np.arange(len(labels), dtype=np.int32)
        self.table, self.labels, self.weights = table, labels, weights
        self.n_classes, self.params, self.charges, self.stop = n_classes, params, charges, stop
        if not len(labels) == len(weights) == table.n_rows:
            raise ValueError("there must be a label and a weight for each row")
        if len(charges) != table.n_columns:
            raise ValueError("there must be a charge for each column")
        if labels.min() < 0 or labels.max() >= (n_classes or len(labels)) or not weights.min() > 0:
            raise ValueError("a label or weight is out of range")
        self.total_weight = n_draws or weights.sum()
        self.row_weight = 1 if n_draws or params.c45 else self.total_weight / table.n_rows
        self.fractional_missing = params.missing == FRACTIONAL and table.n_missing.any()
        self.integer_weights = (
            params.task == CLASSIFICATION and not self.fractional_missing and not params.balances
            and self.total_weight <= min(4 * table.n_rows + (1 << 16), (1 << 31) - 2)
            and (n_draws > 0 or (weights == np.rint(weights)).all())
        )
        cdef bint needs_table = self.integer_weights and params.impurity == ENTROPY
        cdef double[::1] xlogx = np.empty(<Py_ssize_t>self.total_weight + 1 if needs_table else 1)
        cdef Py_ssize_t j
        with nogil:
            for j in range(xlogx.shape[0]):
                xlogx[j] = j * log2(max(j, 1))
        self.xlogx = xlogx
        self.scratch = Scratch()
        self.first_rows = <uint32_t**>self.scratch.take(table.n_columns, sizeof(uint32_t*))
        for j in range(table.n_columns):
            if params.c45 and has_close_values(&table.columns[j]):
                self.first_rows[j] = <uint32_t*>self.scratch.take(table.columns[j].n_values + 1, 4)
                with nogil:
                    find_first_rows(&table.columns[j], table.n_rows, self.first_rows[j])
