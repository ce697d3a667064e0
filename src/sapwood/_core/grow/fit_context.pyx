"""What all the threads of one fit share: the table, the targets and the settings, checked once."""

from libc.math cimport log2

import numpy as np

from ..criteria.criterion cimport CLASSIFICATION, ENTROPY, REGRESSION
from ..read.reader cimport FRACTIONAL, MOST_COMMON_IN_CLASS
from ..search.scan cimport SORT
from ..split.params cimport takes_any_cut
from ..tree.constants cimport SUBSET
from .thresholds cimport find_first_rows, has_close_values

from ..table.merge_rows import merge_rows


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
        self.has_lists = suits_lists(self, n_draws or weights.min() > 1e-9 * self.total_weight)
        self.merged = None
        merging = may_merge(self) and merge_rows(table, labels if n_classes else None, n_classes)
        if merging:
            table, self.merged, firsts = merging
            self.table = table
            self.labels = labels[firsts] if n_classes else labels[:table.n_rows]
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


cdef bint suits_lists(FitContext context, bint has_even_weights):
    """Sorted lists pay if nodes try most features, and need every split to be a plain two-way one.

    They find a side's weight by subtraction, and square sums, so weights must not be extreme.
    """
    cdef const GrowthParams* params = &context.params
    return (params.task == REGRESSION and takes_any_cut(params) and not params.max_leaves
            and 3 * <Py_ssize_t>params.max_features >= context.table.n_columns
            and context.table.stored is None and not context.table.nominal.all()
            and (params.nominal_kind == SUBSET or not context.table.max_categories)
            and not context.fractional_missing
            and has_even_weights and 1e-50 < context.total_weight < 1e50)


cdef bint may_merge(FitContext context):
    """Whether the tree depends only on the weight of identical rows, and not on their number."""
    cdef const GrowthParams* params = &context.params
    return (params.min_samples_split == 2 and params.min_samples_leaf == 1 and not params.c45
            and not context.fractional_missing and params.strategy != SORT
            and not (params.shrinks and context.table.max_categories))
