"""What all the threads of one fit share: the table, the targets and the settings, checked once."""

from libc.math cimport log2

import numpy as np

from ..criteria.criterion cimport ABSOLUTE, ENTROPY, GINI, POISSON, is_quadratic
from ..read.reader cimport FRACTIONAL, MOST_COMMON_IN_CLASS
from ..search.scan cimport AUTO, BATCH, BUCKET, COUNT, SORT
from ..split.batch cimport MAX_BATCH_ROWS, most_batch_rows
from ..split.params cimport JOINT_LANES, LANE_CUTS, NO_KERNEL, RANDOM_CUTS, TARGET_BINS, ranks_all
from .thresholds cimport find_first_rows, has_close_values, has_j48_tolerance

from ..table.merge_rows import merge_rows

cdef enum:
    FEW_BATCH_ROWS = 48
    USUAL_BATCH_ROWS = 96


cdef class FitContext:
    """`outputs` has a row of classes or targets for each output, and `n_classes` a number.

    With `n_draws`, trees take bootstrap samples. Without, the weights may be those of one.
    """

    def __cinit__(self, Columns table not None, outputs, tuple n_classes not None, weights,
                  Py_ssize_t n_draws, dict settings not None, Stop stop not None):
        cdef GrowthParams params = settings | {"shrinks": False}
        self.shrunk, params.shrinks = settings["shrunk"].view(np.uint8), settings["shrunk"].any()
        self.table, self.outputs, self.weights = table, outputs, weights
        self.class_counts, self.n_classes = np.array(n_classes, np.intp), sum(n_classes)
        self.params, self.stop = params, stop
        self.charges, self.directions = settings["charges"], settings["directions"]
        self.total_weight = n_draws or weights.sum()
        self.row_weight = 1 if params.bootstraps or params.c45 else self.total_weight / table.n_rows
        self.fractional_missing = params.missing == FRACTIONAL and table.n_missing.any()
        self.plan = plan_search(self, weights, params.bootstraps)
        check_fit(self)
        if params.task == REGRESSION:
            self.targets = outputs[0]
        else:
            self.output_labels = outputs
        labels = np.arange(table.n_rows, dtype=np.int32) if numbers_rows(self) else outputs[0]
        self.labels = labels
        self.n_figures = 2 * len(outputs) if params.impurity in (POISSON, ABSOLUTE) else 0
        self.merged, merging = None, None
        if self.plan.merges_rows:
            merging = merge_rows(table, labels if self.n_classes else None, self.n_classes,
                                 rows_to_count(&params))
        if merging:
            self.n_copies = rows_to_count(&params)
            table, self.merged, firsts = merging
            self.table = table
            self.labels = labels[firsts] if self.n_classes else labels[:table.n_rows]
        cdef bint needs_table = self.plan.integer_weights and params.impurity == ENTROPY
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
            numbers_rows(context) and params.missing == MOST_COMMON_IN_CLASS):
        raise ValueError("these settings need one output of classes")
    if (context.plan.by_rows or context.directions is not None) and (
            ranks_all(params) or params.chi2_alpha):
        raise ValueError("a search by rows goes by plain gain")
    if table.borrowed and (params.c45 or params.random or params.min_gap):
        raise ValueError("these settings need the columns' distinct values")
    return 0


cdef int32_t rows_to_count(const GrowthParams* params) noexcept:
    """So many identical rows meet every limit on rows, as any more would."""
    if params.min_samples_split <= 2 * <Py_ssize_t>params.min_samples_leaf:
        return params.min_samples_leaf
    return params.min_samples_split


cdef SearchPlan plan_search(FitContext context, weights, bint bootstraps) except *:
    """Choose the fit's kernels. Each may still decline a node or a feature that does not suit."""
    cdef const GrowthParams* params = &context.params
    cdef Columns table = context.table
    cdef double total = context.total_weight
    cdef bint is_dense = table.stored is None, shares_rows = context.fractional_missing
    cdef bint counts_rows = params.min_samples_leaf > 1
    cdef bint takes_shortcuts = params.strategy != SORT  # tests hold the others against SORT
    cdef SearchPlan plan
    plan.by_rows = len(context.outputs) > 1 or params.impurity in (POISSON, ABSOLUTE)
    # A table of sums does not say how many rows they came from, or which.
    plan.reads_tables = params.strategy in (AUTO, BATCH) and not (
        counts_rows or params.chi2_alpha or params.random
    )
    cdef bint are_whole = bootstraps or (weights == np.rint(weights)).all()
    plan.merges_rows = takes_shortcuts and (rows_to_count(params) == 1 or are_whole) and not (
        shares_rows or params.c45 or params.shrinks or plan.by_rows
    )
    plan.uses_blocks = takes_shortcuts and is_dense and not params.max_leaves

    cdef bint has_whole_weights = (
        params.task != REGRESSION and not shares_rows and not params.balances
        and total <= min(4 * table.n_rows + (1 << 16), (1 << 31) - 2)
        and are_whole
    )
    plan.integer_weights = has_whole_weights and not plan.by_rows
    # With real weights, vector kernels find a side's weight by subtraction, and square sums.
    cdef bint has_moderate_weights = (
        not shares_rows and 1e-50 < total < 1e50
        and (bootstraps or weights.min() > 1e-9 * total)
    )
    # Vector kernels find the best of all cuts by plain gain, with no least weight or significance.
    cdef bint takes_any_cut = not (
        ranks_all(params) or params.chi2_alpha or params.min_weight_fraction_leaf
    )
    cdef bint suits_vectors = (
        (is_quadratic(params.impurity) or plan.integer_weights) and takes_any_cut and is_dense
        and (has_whole_weights or (has_moderate_weights and params.task == REGRESSION))
        and params.strategy not in (COUNT, SORT, BUCKET)
    )
    cdef bint suits_batches = (
        is_dense and (has_whole_weights or has_moderate_weights) and not table.nominal.all()
        and params.strategy in (AUTO, BATCH) and context.directions is None and not (
            plan.by_rows or ranks_all(params) or params.chi2_alpha or params.max_leaves
            or params.min_weight_fraction_leaf or params.missing == MOST_COMMON_IN_CLASS
        )
    )
    plan.batch_rows = choose_batch_rows(params, table, plan.integer_weights) if suits_batches else 0
    if not suits_vectors:
        plan.kernel = NO_KERNEL
    elif plan.by_rows:
        plan.kernel = JOINT_LANES if has_whole_weights and not params.random else NO_KERNEL
    elif params.random:
        plan.kernel = RANDOM_CUTS
    elif has_whole_weights:
        plan.kernel = LANE_CUTS
    else:
        plan.kernel = TARGET_BINS
    return plan


cdef int32_t choose_batch_rows(const GrowthParams* params, Columns table,
                               bint integer_weights) except -1:
    """Sorting a node in a batch pays until it has about half as many rows as a column has values.
    That is sooner where the sweep takes one pair at a time, or needs just one cut."""
    n_values = table.n_values[~table.nominal]
    cdef int32_t n_rows = int(np.minimum(n_values, 2 * MAX_BATCH_ROWS).mean()) // 2
    cdef bint sweeps_in_lanes = params.task == REGRESSION or (
        integer_weights and params.impurity == GINI
    )
    if params.strategy == BATCH:
        n_rows = MAX_BATCH_ROWS
    elif sweeps_in_lanes and not params.random:
        n_rows = max(n_rows, USUAL_BATCH_ROWS)
    else:
        n_rows = min(max(n_rows, FEW_BATCH_ROWS), USUAL_BATCH_ROWS)
    return min(n_rows, most_batch_rows(table, params.max_features))
