"""What all the threads of one fit share: the table, the targets and the settings, checked once."""

from libc.math cimport log2

import numpy as np

from ..criteria.criterion cimport ABSOLUTE, ENTROPY, GINI, POISSON
from ..read.reader cimport FRACTIONAL, MOST_COMMON_IN_CLASS
from ..search.scan cimport SORT
from ..split.params cimport is_plain_gini, ranks_all, takes_any_cut
from ..tree.constants cimport SUBSET
from .thresholds cimport find_first_rows, has_close_values, has_j48_tolerance

from ..table.merge_rows import merge_rows


cdef class FitContext:
    """`outputs` has a row of classes or targets for each output, and `n_classes` a number.

    With `n_draws`, trees take bootstrap samples.
    """

    def __cinit__(self, Columns table not None, outputs, tuple n_classes not None, weights,
                  Py_ssize_t n_draws, dict settings not None, Stop stop not None):
        cdef GrowthParams params = settings | {"by_rows": False, "shrinks": False}
        self.shrunk, params.shrinks = settings["shrunk"].view(np.uint8), settings["shrunk"].any()
        params.by_rows = len(outputs) > 1 or params.impurity in (POISSON, ABSOLUTE)
        self.table, self.outputs, self.weights = table, outputs, weights
        self.class_counts, self.n_classes = np.array(n_classes, np.intp), sum(n_classes)
        self.params, self.stop = params, stop
        self.charges, self.directions = settings["charges"], settings["directions"]
        check_fit(self)
        if params.task == REGRESSION:
            self.targets = outputs[0]
        else:
            self.output_labels = outputs
        labels = np.arange(table.n_rows, dtype=np.int32) if numbers_rows(&params) else outputs[0]
        self.labels = labels
        self.n_figures = 2 * len(outputs) if params.impurity in (POISSON, ABSOLUTE) else 0
        self.total_weight = n_draws or weights.sum()
        self.row_weight = 1 if n_draws or params.c45 else self.total_weight / table.n_rows
        self.fractional_missing = params.missing == FRACTIONAL and table.n_missing.any()
        cdef bint are_whole = (
            params.task != REGRESSION and not self.fractional_missing and not params.balances
            and self.total_weight <= min(4 * table.n_rows + (1 << 16), (1 << 31) - 2)
            and (n_draws > 0 or (weights == np.rint(weights)).all())
        )
        self.integer_weights = are_whole and not params.by_rows
        self.stacks_outputs = (are_whole and params.by_rows and is_plain_gini(&params)
                               and not params.random and table.stored is None)
        self.sums_targets = suits_sums(self, n_draws or weights.min() > 1e-9 * self.total_weight)
        self.has_lists = self.sums_targets and suits_lists(self)
        self.merged = None
        merging = may_merge(self) and merge_rows(table, labels if self.n_classes else None,
                                                 self.n_classes)
        if merging:
            table, self.merged, firsts = merging
            self.table = table
            self.labels = labels[firsts] if self.n_classes else labels[:table.n_rows]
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
            if has_j48_tolerance(&params) and has_close_values(&table.columns[j]):
                self.first_rows[j] = <uint32_t*>self.scratch.take(table.columns[j].n_values + 1, 4)
                with nogil:
                    find_first_rows(&table.columns[j], table.n_rows, self.first_rows[j])


cdef int check_fit(FitContext context) except -1:
    cdef const GrowthParams* params = &context.params
    outputs, n_classes, table = context.outputs, np.array(context.class_counts), context.table
    if outputs.shape != (len(n_classes), table.n_rows) or len(context.weights) != table.n_rows:
        raise ValueError("there must be a weight for each row, and a label for each output")
    if not ((n_classes == 0) == (params.task == REGRESSION)).all():
        raise ValueError("the task does not fit the number of classes")
    if (params.impurity in (GINI, ENTROPY)) == (params.task == REGRESSION):
        raise ValueError("the task does not fit the criterion")
    if not np.min(context.weights) > 0 or (
            n_classes[0] and (outputs.min() < 0 or (outputs.max(1) >= n_classes).any())):
        raise ValueError("a label or weight is out of range")
    if not len(context.charges) == len(context.shrunk) == table.n_columns or (
            context.directions is not None and len(context.directions) != table.n_columns):
        raise ValueError("there must be a charge, a kind of split and a direction for each column")
    if (params.task == REGRESSION and params.balances) or (
            numbers_rows(params) and params.missing == MOST_COMMON_IN_CLASS):
        raise ValueError("these settings need one output of classes")
    if (params.by_rows or context.directions is not None) and (
            ranks_all(params) or params.chi2_alpha):
        raise ValueError("a search by rows goes by plain gain")
    return 0


cdef bint suits_sums(FitContext context, bint has_even_weights):
    """Those kernels find a side's weight by subtraction, and square sums, so weights must not be
    extreme."""
    return (context.params.task == REGRESSION and takes_any_cut(&context.params)
            and context.table.stored is None and not context.fractional_missing
            and has_even_weights and 1e-50 < context.total_weight < 1e50)


cdef bint suits_lists(FitContext context):
    """Sorted lists pay if nodes try most features, and need every split to be a two-way one."""
    cdef const GrowthParams* params = &context.params
    return (not params.max_leaves and not params.random and not context.table.nominal.all()
            and 3 * <Py_ssize_t>params.max_features >= context.table.n_columns
            and (params.nominal_kind == SUBSET or not context.table.max_categories))


cdef bint may_merge(FitContext context):
    """Whether the tree depends only on the weight of identical rows, and not on their number."""
    cdef const GrowthParams* params = &context.params
    return (params.min_samples_split == 2 and params.min_samples_leaf == 1 and not params.c45
            and not context.fractional_missing and params.strategy != SORT and not params.by_rows
            and not params.shrinks)
