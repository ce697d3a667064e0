"""The best split of one node: draw features, score each, and choose among them.

As in scikit-learn, drawing goes on past `max_features` until some feature offers a split.
"""

from libc.math cimport INFINITY

from ..criteria.criterion cimport ENTROPY, REGRESSION, criterion_t, impurity_of, is_quadratic
from ..criteria.entropy cimport Entropy
from ..criteria.gini cimport Gini
from ..criteria.outputs cimport make_outputs
from ..criteria.tolerances cimport J48_EPSILON
from ..read.reader cimport make_reader, start_node
from ..read.sparse cimport all_codes, is_all_zero
from ..search.found_cut cimport CONSTANT, SCREENED, UNSUITED, Screening
from ..search.lane_cuts cimport make_lane_search
from ..search.nominal cimport make_group_space
from ..search.row_cuts cimport make_row_search
from ..search.scan cimport make_buffers
from ..search.shared_pass cimport Upcoming
from ..search.shrunk cimport make_shrinkage
from ..search.target_bins cimport make_target_bins
from ..search.value_groups cimport make_grouping
from ..table.columns cimport Column
from ..tree.constants cimport GROUPED, LEAF, SUBSET
from ..util.fast_log2 cimport anchors
from ..vector.lanes cimport PADDING, RowTerms
from .feature_search cimport is_constrained
from .gain_ratio cimport choose, make_ranking
from .leader cimport Leader, challenge, start_leader, write_leader
from .params cimport JOINT_LANES, LANE_CUTS, RANDOM_CUTS, TARGET_BINS, ranks_all
from .score_feature cimport score_feature
from .score_rows cimport score_rows
from .shuffle cimport Shuffle, make_shuffle, next_feature, start_shuffle, undo_shuffle

cdef enum:
    # The best threshold on noise seldom gains more than the mean impurity of this many rows.
    CHANCE_ROWS = 12


cdef class Splitter:
    """One thread's buffers for the search."""

    cdef int prepare(self, Columns table, Py_ssize_t n_sums, GrowthParams params, SearchPlan plan,
                     double total_weight, const uint8_t* shrunk, const double* xlogx,
                     const volatile int* stop) except -1:
        cdef Scratch scratch = Scratch()
        cdef SearchSpace* space = &self.space
        cdef Py_ssize_t n_features = table.n_columns
        self.scratch, self.n_features = scratch, n_features
        space.params, space.plan, space.shrunk, space.stop = params, plan, shrunk, stop
        space.entropy = Entropy(xlogx, J48_EPSILON if params.c45 else 0, anchors())
        make_reader(&space.reader, table, n_sums, params.missing, params.max_features, scratch)
        make_buffers(&space.buffers, table, n_sums, scratch)
        make_group_space(&space.groups, table, n_sums, scratch)
        if plan.reads_tables:
            space.reader.table = space.buffers.table
            space.reader.table_size = space.buffers.table_size
        if params.nominal_kind == GROUPED:
            make_grouping(&space.grouping, table.max_categories, n_sums, scratch)
            space.grouping.entropy = space.entropy
        if params.shrinks:
            make_shrinkage(&space.shrinkage, table, n_sums, scratch)
            space.shrinkage.tests_effects = params.tests_effects
        if plan.kernel in (LANE_CUTS, RANDOM_CUTS) and params.task != REGRESSION:
            make_lane_search(&space.lanes, table.n_rows, n_sums, params.strategy,
                             space.reader.dense.codes, scratch)
            space.lanes.xlogx = xlogx if params.impurity == ENTROPY else NULL
        elif plan.kernel in (RANDOM_CUTS, TARGET_BINS):
            space.row_terms = <double*>scratch.take(2 * (table.n_rows + PADDING), sizeof(double))
        if plan.kernel == TARGET_BINS:
            make_target_bins(&space.bins, table.n_rows, space.reader.dense.codes,
                             <RowTerms*>space.row_terms, scratch)
        make_ranking(&self.ranking, table, params.c45, total_weight, shrunk, scratch)
        self.slots = <int32_t*>scratch.take(table.n_rows, sizeof(int32_t))
        make_shuffle(&self.shuffle, n_features, params.shuffle, scratch)
        self.candidates = <Split*>scratch.take(n_features, sizeof(Split))
        self.is_constant = <uint8_t*>scratch.take(n_features, 1)
        self.retried = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        self.retry_gains = <double*>scratch.take(n_features, sizeof(double))
        self.constants = <int32_t*>scratch.take(n_features, sizeof(int32_t))
        return 0

    cdef int prepare_rows(self, Py_ssize_t n_rows, labels, n_classes) except -1:
        """Prepare for `score_rows` too. The arguments are as for `make_outputs`."""
        cdef SearchSpace* space = &self.space
        if space.plan.kernel == JOINT_LANES:
            make_lane_search(&space.lanes, n_rows, sum(n_classes), space.params.strategy,
                             space.reader.dense.codes, self.scratch)
        make_outputs(&space.outputs, labels, n_classes, space.params.impurity, self.scratch)
        return make_row_search(&space.rows, &space.outputs, n_rows, sum(n_classes),
                               space.params.strategy, self.scratch)


cdef inline void note_constant(Splitter splitter, int32_t feature) noexcept nogil:
    splitter.is_constant[feature] = True
    splitter.constants[splitter.n_constants] = feature
    splitter.n_constants += 1


cdef inline bint draws_more(Splitter splitter, const Leader* leader, Py_ssize_t n_used,
                            Py_ssize_t n_candidates, bint can_gain_more) noexcept nogil:
    if n_used == splitter.shuffle.n_features or splitter.space.stop[0]:
        return False
    if leader.is_perfect or not can_gain_more:
        return False
    if n_used < splitter.space.params.max_features:
        return True
    return n_candidates == 0 and leader.cut.feature < 0  # no feature has offered a split yet


cdef bint retry_unshrunk(criterion_t criterion, Splitter splitter, const NodeRows* node,
                         const weight_t* weights, double node_impurity, Py_ssize_t n_features,
                         double to_beat, Split* best) noexcept nogil:
    """Search some shrunk features with their full effects. Return whether one replaced `best`.

    This is for a forest's node where no gain is beyond chance. Features that matter only together,
    as in parity, each look like noise until one of them is split, and would never be.
    """
    cdef bint replaced = False
    cdef Py_ssize_t i
    cdef Split split
    splitter.space.is_retry = True
    for i in range(n_features):
        if to_beat >= node_impurity or (criterion_t is Gini and to_beat >= splitter.retry_gains[i]):
            continue
        score_feature(criterion, &splitter.space, node, weights, node_impurity,
                      splitter.retried[i], to_beat, &split)
        if split.rule.kind != LEAF:
            best[0], to_beat, replaced = split, split.gain + node.summary.slack, True
    if replaced and best.rule.feature != splitter.space.listed_feature:
        score_feature(criterion, &splitter.space, node, weights, node_impurity, best.rule.feature,
                      -INFINITY, best)
    splitter.space.is_retry = False
    return replaced


cdef inline void number_slots(Splitter splitter, NodeRows* node) noexcept nogil:
    """Replace the node's labels by slots, unless that has been done or they are the same."""
    cdef Py_ssize_t i
    if node.labels == splitter.slots:
        return
    if node.summary.task == REGRESSION:
        node.labels = splitter.slots  # which stay all 0
    elif node.summary.n_classes < node.summary.n_declared:
        for i in range(node.n):
            splitter.slots[i] = node.summary.slots[node.labels[i]]
        node.labels = splitter.slots


cdef inline bint score(criterion_t criterion, SearchSpace* space, const NodeRows* node,
                       const weight_t* weights, double node_impurity, int32_t index, double to_beat,
                       Split* split) noexcept nogil:
    if space.plan.by_rows or is_constrained(space, index):
        return score_rows(space, node, weights, index, to_beat, split)
    return score_feature(criterion, space, node, weights, node_impurity, index, to_beat, split)


cdef inline bint search_features(criterion_t criterion, Splitter splitter, NodeRows* node,
                                 const weight_t* weights, uint64_t seed,
                                 Split* best) noexcept nogil:
    cdef SearchSpace* space = &splitter.space
    cdef const GrowthParams* params = &space.params
    cdef double node_impurity = space.outputs.max_gain if space.plan.by_rows else impurity_of(
        criterion, <const weight_t*>node.summary.counts, node.summary.n_classes
    )
    cdef bint may_be_chance, needs_all = ranks_all(params)
    cdef double to_beat = node.to_beat
    cdef Py_ssize_t chosen, n_used = 0, n_candidates = 0, n_retried = 0
    cdef int32_t feature = -1, written_leader = -1
    cdef Shuffle shuffle = start_shuffle(splitter.shuffle, seed)
    cdef Leader leader
    cdef Screening outcome
    cdef Split* split
    cdef Upcoming upcoming = Upcoming(NULL, 0, node.columns, splitter.is_constant, space.directions)
    start_leader(space, node, weights, &leader)
    if leader.kernel in (LANE_CUTS, TARGET_BINS):  # they count several features at once
        while shuffle.n_drawn < params.max_features:
            next_feature(&shuffle)
    while True:
        # Draw features, and let the vector kernels search them, until one needs `score_feature`.
        outcome = SCREENED
        while outcome != UNSUITED and draws_more(splitter, &leader, n_used, n_candidates,
                                                 to_beat < node_impurity):
            if n_used == shuffle.n_drawn:
                next_feature(&shuffle)
            upcoming.features, upcoming.n = shuffle.order + n_used, shuffle.n_drawn - n_used
            feature, n_used = shuffle.order[n_used], n_used + 1
            if not (splitter.is_constant[feature] or is_all_zero(&space.reader.sparse, feature)):
                outcome = challenge(space, node, weights, &leader, &upcoming, to_beat)
                if outcome == CONSTANT:
                    note_constant(splitter, feature)
        if leader.cut.feature != written_leader and leader.cut.gain > to_beat:
            written_leader, to_beat = leader.cut.feature, leader.cut.gain + node.summary.slack
            write_leader(space, node, &leader, <weight_t>0, &splitter.candidates[n_candidates])
            n_candidates += 1
        if outcome != UNSUITED:
            break

        number_slots(splitter, node)
        split, space.merits_retry = &splitter.candidates[n_candidates], False
        if not score(criterion, space, node, weights, node_impurity, feature, to_beat, split):
            note_constant(splitter, feature)
        elif split.rule.kind != LEAF:
            n_candidates += 1
            if not needs_all:
                to_beat = split.gain + node.summary.slack
        if space.merits_retry and n_retried < params.max_features:
            splitter.retried[n_retried] = feature
            splitter.retry_gains[n_retried] = space.shrinkage.full_gain
            n_retried += 1
    undo_shuffle(&shuffle)
    splitter.n_candidates = n_candidates

    chosen = n_candidates - 1
    if needs_all:
        chosen = choose(params, splitter.ranking, splitter.candidates, n_candidates,
                        node.summary.total)
    if chosen >= 0:
        best[0] = splitter.candidates[chosen]
    if n_retried and params.explores:
        may_be_chance = chosen < 0 or (
            not needs_all and best.gain * node.n < CHANCE_ROWS * node_impurity
        )
        if may_be_chance and retry_unshrunk(criterion, splitter, node, weights, node_impurity,
                                            n_retried, to_beat, best):
            return not space.stop[0]
    if chosen < 0:
        return False
    # A later feature may have written over the chosen one's list of categories.
    if best.rule.kind in (SUBSET, GROUPED) and best.rule.feature != space.listed_feature:
        score(criterion, space, node, weights, node_impurity, best.rule.feature, -INFINITY, best)
    cdef const Column* column = &node.columns[best.rule.feature]
    if column.stored_rows != NULL and not column.has_missing:
        best.codes = all_codes(&space.reader.sparse, column, node.rows, node.n,
                               space.reader.dense.known_codes, space.reader.dense.codes)
    return not space.stop[0]


cdef bint find_split(Splitter splitter, NodeRows* node, const weight_t* weights, uint64_t seed,
                     Split* best) noexcept nogil:
    """Write the best split of a node that is not pure. Return whether it has one.

    `node.labels` must be as the partition holds them, and may be replaced. What the split points
    to lasts until the next call.
    """
    start_node(&splitter.space.reader)
    splitter.space.seed, splitter.space.has_rows = seed, False
    splitter.space.shrinkage.tamed = NULL
    if is_quadratic(splitter.space.params.impurity) or splitter.space.plan.by_rows:
        return search_features(Gini(0), splitter, node, weights, seed, best)
    if splitter.space.params.impurity == ENTROPY:
        return search_features(splitter.space.entropy, splitter, node, weights, seed, best)
    return False
