"""Searches many small nodes at once, which spares each the fixed cost of `find_split`.

Pair   A node and one of the features that it drew. Each pair has a lane of a vector. A feature with
       missing values has a second pair, its "twin", in which they sort first instead of last.
Term   What a sweep needs of a row: its weight, and its class or its target's deviation.
Key    A row's code plus 1, and below that the row's place in its node.

Each stage runs over all the nodes before the next begins: describe and draw, gather, sort, sweep,
and choose. The nodes are about equally large, so the loops' lengths are easy to predict. Draws and
ties go as in `find_split`, so it makes no difference to the tree which of the two searched a node.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

from ..criteria.class_counts cimport make_summary, summarize_classes
from ..criteria.criterion cimport GINI, REGRESSION
from ..criteria.gini cimport Gini
from ..criteria.tolerances cimport TIE
from ..read.reader cimport BEST_SIDE
from ..search.found_cut cimport prefers_missing_left
from ..search.random_cuts cimport cut_between, draw_fraction
from ..table.columns cimport code_at, code_mask, value_of
from ..util.sorting cimport bit_length
from ..vector.lanes cimport LANES, NETWORK_ROWS, NO_GAIN, SWEEP_ARRAYS, kernels, whole_vectors
from .batch_sweeps cimport sweep_entropy, sweep_sums
from .params cimport GrowthParams
from .shuffle cimport Shuffle, next_feature, start_shuffle, undo_shuffle

cdef enum:
    # A batch takes nodes until it has this many rows, or this many keys in enough pairs.
    ENOUGH_ROWS = 1024
    ENOUGH_KEYS = 2048
    ENOUGH_PAIRS = 32
    MOST_EXTRA = 32       # features that a node draws at once, beyond `max_features`
    GATHERED_ROWS = 6     # at a time, for all of a node's pairs
    LOPSIDED = 256        # a weight this many times the scaled squared error
    MOST_KEYS = 1 << 18   # of one node


cdef enum FeatureKind:
    PLAIN
    TWINNED
    FOR_SPLITTER  # it is nominal, or its missing values are not simply tried on both sides


cdef int index_bits_for(Columns table) noexcept:
    """The bits that a key has for a row's place."""
    cdef uint32_t most_values = 0
    cdef Py_ssize_t j
    for j in range(table.n_columns):
        if not table.columns[j].nominal:
            most_values = max(most_values, table.columns[j].n_values)
    return min(31 - bit_length(most_values + 2), bit_length(MAX_BATCH_ROWS - 1))


cdef int32_t most_batch_rows(Columns table, Py_ssize_t max_features) noexcept:
    """The largest node that a batch can take."""
    return min(1 << index_bits_for(table), MOST_KEYS // max_features)


cdef class Batch:
    """One thread's buffers. `least_gain` is in the user's terms."""

    def __cinit__(self, Splitter splitter not None, Columns table not None, Py_ssize_t n_classes,
                  bint has_merged_rows, double least_gain):
        cdef Scratch scratch = Scratch()
        cdef const GrowthParams* params = &splitter.space.params
        cdef Py_ssize_t j, most_rows = max(splitter.space.plan.batch_rows, 2)
        cdef Py_ssize_t n_terms = 2 * ENOUGH_ROWS + most_rows
        self.splitter, self.scratch, self.least_gain = splitter, scratch, least_gain
        self.has_class_terms = splitter.space.plan.integer_weights
        self.is_gini = params.impurity == GINI
        self.kinds = <uint8_t*>scratch.take(table.n_columns, 1)
        for j in range(table.n_columns):
            if table.columns[j].nominal or table.columns[j].has_missing:
                self.kinds[j] = FOR_SPLITTER
                if params.missing == BEST_SIDE and not (params.random or table.columns[j].nominal):
                    self.kinds[j], self.has_twins = TWINNED, True
        self.rows = <SmallRow*>scratch.take_unset(2 * SMALL_ROWS, sizeof(SmallRow))
        self.nodes = <Searched*>scratch.take_unset(ENOUGH_ROWS // 2, sizeof(Searched))
        if not self.has_class_terms:
            self.targets = <RowTarget*>scratch.take_aligned(SMALL_ROWS, sizeof(RowTarget))
        if params.task == REGRESSION:
            self.target_terms = <RowTerms*>scratch.take_aligned(n_terms, sizeof(RowTerms))
            if has_merged_rows:
                self.merged = <MergedTarget*>scratch.take_unset(SMALL_ROWS, sizeof(MergedTarget))
        elif not self.has_class_terms:
            make_summary(&self.summary, n_classes, scratch)
            self.slots = <int32_t*>scratch.take(n_terms, sizeof(int32_t))
            self.weights = <double*>scratch.take(2 * n_terms, sizeof(double))
            self.totals = self.weights + n_terms
        make_pairs(self, most_rows, params)
        self.lanes.index_bits = index_bits_for(table)

    cdef Py_ssize_t search(self, const SmallNode* waiting, Py_ssize_t n_waiting,
                           Py_ssize_t most_rows, const Column* columns) noexcept nogil:
        """Search some of the last nodes that wait, and return how many. They are left in `nodes`.

        Each must have enough rows to split, and at most `most_rows`. If `has_class_terms`, none
        may be pure.
        """
        cdef Py_ssize_t n_nodes = 0, n_pairs = 0, n_rows = 0, longest = 2
        cdef Py_ssize_t enough_pairs = max(ENOUGH_KEYS // room_for(most_rows), ENOUGH_PAIRS)
        cdef Searched* searched
        self.columns = columns
        while n_nodes < n_waiting and n_rows < ENOUGH_ROWS and n_pairs < enough_pairs:
            searched = &self.nodes[n_nodes]
            searched.node = waiting[n_waiting - 1 - n_nodes]
            searched.first_pair = searched.first_extra = searched.end_pair = n_pairs
            describe(self, searched, n_rows + n_nodes + 1)
            if searched.outcome == HAS_SPLIT and most_rows == 2:
                draw_pairs(self, searched, n_nodes, True)
            elif searched.outcome == HAS_SPLIT:
                draw_pairs(self, searched, n_nodes, False)
            longest = max(longest, searched.node.n)
            n_nodes, n_rows, n_pairs = n_nodes + 1, n_rows + searched.node.n, searched.end_pair
        self.n_nodes, self.lanes.n_pairs = n_nodes, n_pairs
        self.lanes.most_rows, self.lanes.room = longest, room_for(longest)
        search_pairs(self)
        for searched in self.nodes[:n_nodes]:
            choose(self, searched)
        return n_nodes


cdef int make_pairs(Batch batch, Py_ssize_t most_rows, const GrowthParams* params) except -1:
    cdef PairLanes* lanes = &batch.lanes
    cdef Scratch scratch = batch.scratch
    cdef Py_ssize_t one_nodes = (1 + batch.has_twins) * max(params.max_features, MOST_EXTRA) + LANES
    cdef Py_ssize_t n = ENOUGH_KEYS // 2 + one_nodes
    cdef double* reals = <double*>scratch.take(3 * n, sizeof(double))
    cdef int32_t* ints = <int32_t*>scratch.take(9 * n, sizeof(int32_t))
    batch.pairs = <Pair*>scratch.take(n, sizeof(Pair))
    batch.sources = <PairSource*>scratch.take_unset(n, sizeof(PairSource))
    lanes.gains, lanes.left_weights, batch.cuts = reals, reals + n, reals + 2 * n
    lanes.n_left, lanes.n_gaps, lanes.pure_sides = ints, ints + n, ints + 2 * n
    lanes.code_masks, lanes.first_terms, lanes.n_rows = ints + 3 * n, ints + 4 * n, ints + 5 * n
    lanes.only_places = ints + 6 * n if params.random else NULL
    lanes.sorted_first, batch.missing = ints + 7 * n, ints + 8 * n
    memset(lanes.sorted_first, 0xFF, 2 * n * sizeof(int32_t))
    lanes.keys = <int32_t*>scratch.take_aligned(
        ENOUGH_KEYS + (ENOUGH_PAIRS + one_nodes) * room_for(most_rows), sizeof(int32_t)
    )
    lanes.scratch = <int32_t*>scratch.take_aligned(SWEEP_ARRAYS * LANES * most_rows,
                                                   sizeof(int32_t))
    lanes.min_rows, lanes.tie = params.min_samples_leaf, TIE
    return 0


cdef inline Py_ssize_t room_for(Py_ssize_t n_rows) noexcept nogil:
    """The keys that the networks need for a pair."""
    if n_rows <= 8:
        return n_rows
    return <Py_ssize_t>1 << bit_length(max(n_rows, <Py_ssize_t>NETWORK_ROWS) - 1)


cdef inline void describe(Batch batch, Searched* searched, int32_t first_term) noexcept nogil:
    """Write a node's terms. Its outcome is HAS_SPLIT unless it is pure."""
    searched.outcome, searched.first_term, searched.gain_unit = HAS_SPLIT, first_term, 1
    if batch.has_class_terms:
        searched.first_term, searched.total = searched.node.start, searched.node.weight
        searched.slack = TIE * searched.total
    elif batch.merged != NULL:
        describe_targets(batch, searched, batch.merged)
    elif batch.target_terms != NULL:
        describe_targets(batch, searched, NULL)
    else:
        describe_classes(batch, searched)


cdef inline void describe_targets(Batch batch, Searched* searched,
                                  const MergedTarget* merged) noexcept nogil:
    """Targets are scaled, and ties judged, as in `summarize_targets`."""
    cdef const SmallRow* rows = batch.rows + searched.node.start
    cdef const RowTarget* targets = batch.targets
    cdef RowTerms* terms = batch.target_terms + searched.first_term
    cdef double origin = targets[rows[0].term].value, low = INFINITY, high = -INFINITY
    cdef double weight, target, total = 0, within = 0, mean = 0, squares = 0, residue = 0
    cdef Py_ssize_t i, n = searched.node.n
    for i in range(n):
        weight, target = targets[rows[i].term].weight, targets[rows[i].term].value - origin
        if merged != NULL:
            target += merged[rows[i].term].offset
            within += merged[rows[i].term].squares
        low, high = min(target, low), max(target, high)
        terms[i] = RowTerms(weight, target)
        total, mean = total + weight, mean + weight * target
    if merged != NULL:
        high = max(high, low + sqrt(within / total))
    if high == low:
        searched.outcome = IS_LEAF
        return
    cdef double scale = 1 / max(high - low, 1e-300), share = 1 / total
    mean *= share
    for i in range(n):
        target = (terms[i].deviation - mean) * scale
        terms[i].deviation = terms[i].weight * target
        squares, residue = squares + terms[i].deviation * target, residue + terms[i].deviation
    if total > LOPSIDED * squares:  # the mean's rounding, times a heavy row, could break a tie
        for i in range(n):
            terms[i].deviation -= terms[i].weight * (residue * share)
    searched.total, searched.gain_unit = total, (high - low) * (high - low) / 2
    searched.slack = max(4 * TIE * (squares + within * scale * scale),
                         1e-14 * total * ((mean - low) * scale))
    (terms - 1)[0] = RowTerms(total, searched.slack * share / 2)


cdef inline void describe_classes(Batch batch, Searched* searched) noexcept nogil:
    """For real weights."""
    cdef NodeSummary* summary = &batch.summary
    cdef const SmallRow* rows = batch.rows + searched.node.start
    cdef const double* counts = <const double*>summary.counts
    cdef int32_t* slots = batch.slots + searched.first_term
    cdef double* weights = batch.weights + searched.first_term
    cdef Py_ssize_t i, n = searched.node.n
    for i in range(n):
        slots[i] = <int32_t>batch.targets[rows[i].term].value
        weights[i] = batch.targets[rows[i].term].weight
    summarize_classes(summary, slots, weights, n)
    if summary.is_pure:
        searched.outcome = IS_LEAF
        return
    searched.total, searched.slack = summary.total, summary.slack
    searched.n_classes = summary.n_classes
    for i in range(n):
        slots[i] = summary.slots[slots[i]]
    for i in range(summary.n_classes):
        batch.totals[searched.first_term + i] = counts[i]


cdef inline void draw_pairs(Batch batch, Searched* searched, int32_t number,
                            bint has_two_rows) noexcept nogil:
    """List the pairs of the node's next features, leaving out those known to be constant.

    Features beyond `max_features` are "extra": only the first that offers a split counts.
    """
    cdef const SmallRow* rows = batch.rows + searched.node.start
    cdef const uint8_t* is_constant = batch.splitter.is_constant
    cdef const uint8_t* kinds = batch.kinds
    cdef Pair* pairs = batch.pairs
    cdef Shuffle shuffle = start_shuffle(batch.splitter.shuffle, searched.node.seed)
    cdef Py_ssize_t end = batch.splitter.space.params.max_features, n_pairs = searched.first_pair
    cdef Py_ssize_t first_pair = n_pairs, n_usual = end
    cdef uint64_t constants = searched.node.constants
    cdef int32_t feature
    cdef bint varies
    while shuffle.n_drawn < searched.node.n_drawn:
        next_feature(&shuffle)
    while True:
        while shuffle.n_drawn < end:
            feature = next_feature(&shuffle)
            varies = ~(is_constant[feature] | constants >> (feature & 63)) & 1
            if has_two_rows and varies:
                varies = (code_at(&batch.columns[feature], rows[0].row)
                          != code_at(&batch.columns[feature], rows[1].row))
            pairs[n_pairs] = Pair(feature, number)
            if kinds[feature] == FOR_SPLITTER and varies:
                searched.outcome = NEEDS_SPLITTER
                continue
            if kinds[feature]:
                pairs[n_pairs + 1] = Pair(feature, number)
                n_pairs += varies
            n_pairs += varies
            if has_two_rows and varies:  # no later feature can do better
                break
        if end == n_usual:
            searched.first_extra, end = n_pairs, max(end, shuffle.n_drawn)
        if n_pairs > first_pair or searched.outcome != HAS_SPLIT or end == shuffle.n_features:
            break
        end = min(end + min(end // 2 + 1, <Py_ssize_t>MOST_EXTRA), shuffle.n_features)
    searched.node.n_drawn, searched.end_pair = shuffle.n_drawn, n_pairs
    undo_shuffle(&shuffle)


cdef inline bint is_twin(Batch batch, Py_ssize_t pair) noexcept nogil:
    return (pair > 0) and (batch.pairs[pair].feature == batch.pairs[pair - 1].feature) & (
        batch.pairs[pair].node == batch.pairs[pair - 1].node
    )


cdef inline void gather_rows(const PairSource* sources, const PairSource* end, const SmallRow* rows,
                             Py_ssize_t first, Py_ssize_t n) noexcept nogil:
    """Pass `n` as a constant, up to GATHERED_ROWS, so that the rows stay in registers."""
    cdef size_t numbers[GATHERED_ROWS]
    cdef PairSource source
    cdef Py_ssize_t i
    for i in range(n):
        numbers[i] = rows[first + i].row
    while sources < end:
        source, sources = sources[0], sources + 1
        for i in range(n):
            memcpy(source.keys + (first + i) * LANES, source.codes + numbers[i] * source.width,
                   sizeof(int32_t))


cdef inline void gather_node(Batch batch, const Searched* searched) noexcept nogil:
    cdef const PairSource* sources = batch.sources + searched.first_pair
    cdef const PairSource* end = batch.sources + searched.end_pair
    cdef const SmallRow* rows = batch.rows + searched.node.start
    cdef Py_ssize_t first = 0, n = searched.node.n
    if n == 2:
        gather_rows(sources, end, rows, 0, 2)
    elif n == 3:
        gather_rows(sources, end, rows, 0, 3)
    elif n == 4:
        gather_rows(sources, end, rows, 0, 4)
    elif n == 5:
        gather_rows(sources, end, rows, 0, 5)
    else:
        while first < n:  # the last rows overlap those before
            gather_rows(sources, end, rows, min(first, n - GATHERED_ROWS), GATHERED_ROWS)
            first += GATHERED_ROWS


cdef inline void gather_codes(Batch batch) noexcept nogil:
    """Put four bytes from each row's code in the pairs' keys, which `sort_pairs` finishes."""
    cdef PairLanes lanes = batch.lanes
    cdef const Pair* pairs = batch.pairs
    cdef const Searched* searched
    cdef const Column* column
    cdef Py_ssize_t pair
    for pair in range(lanes.n_pairs):
        searched, column = &batch.nodes[pairs[pair].node], &batch.columns[pairs[pair].feature]
        batch.sources[pair] = PairSource(<const uint8_t*>column.codes, column.width,
                                         keys_of(&lanes, pair))
        lanes.first_terms[pair], lanes.n_rows[pair] = searched.first_term, searched.node.n
        lanes.code_masks[pair] = <int32_t>code_mask(column)
    for searched in batch.nodes[:batch.n_nodes]:
        gather_node(batch, searched)
    for pair in range(lanes.n_pairs, whole_vectors(lanes.n_pairs)):
        lanes.code_masks[pair], lanes.n_rows[pair] = 0, 1
        lanes.first_terms[pair] = lanes.first_terms[0]
    if batch.has_twins:
        for pair in range(lanes.n_pairs):
            lanes.sorted_first[pair] = <int32_t>batch.columns[pairs[pair].feature].n_values | (
                is_twin(batch, pair) - 1
            )


cdef void draw_places(Batch batch) noexcept nogil:
    """Draw each pair's one cut, and find its place among the sorted keys by binary search.

    The searches take each step together, so that their loads do not wait for each other.
    """
    cdef PairLanes lanes = batch.lanes
    cdef const Pair* pairs = batch.pairs
    cdef const Column* columns = batch.columns
    cdef const Column* column
    cdef const int32_t* keys
    cdef double* cuts = batch.cuts
    cdef int32_t place, last, step = (1 << bit_length(lanes.most_rows - 2)) // 2
    cdef Py_ssize_t pair
    for pair in range(lanes.n_pairs):
        keys, last = keys_of(&lanes, pair), lanes.n_rows[pair] - 1
        cuts[pair] = cut_between(
            &columns[pairs[pair].feature], code_of_key(&lanes, keys[0]),
            code_of_key(&lanes, keys[last * LANES]),
            draw_fraction(batch.nodes[pairs[pair].node].node.seed, pairs[pair].feature),
        )
        lanes.only_places[pair] = 0
    while step:
        for pair in range(lanes.n_pairs):
            keys, column = keys_of(&lanes, pair), &columns[pairs[pair].feature]
            place = min(lanes.only_places[pair] + step, lanes.n_rows[pair] - 2)
            place &= -<int32_t>(
                value_of(column, code_of_key(&lanes, keys[place * LANES])) <= cuts[pair]
            )
            lanes.only_places[pair] = max(lanes.only_places[pair], place)
        step //= 2


cdef void search_pairs(Batch batch) noexcept nogil:
    cdef PairLanes* lanes = &batch.lanes
    cdef const Searched* searched
    cdef Py_ssize_t pair
    gather_codes(batch)
    kernels.sort_pairs(lanes)
    if lanes.only_places != NULL:
        draw_places(batch)
    if batch.has_class_terms and batch.is_gini:
        kernels.sweep_gini(lanes, batch.rows)
    elif batch.has_class_terms:
        for searched in batch.nodes[:batch.n_nodes]:
            sweep_entropy(batch, searched)
    elif batch.target_terms != NULL:
        kernels.sweep_targets(lanes, batch.target_terms)
    elif batch.is_gini:
        for pair in range(lanes.n_pairs):
            sweep_sums(Gini(0), batch, pair)
    else:
        for pair in range(lanes.n_pairs):
            sweep_sums(batch.splitter.space.entropy, batch, pair)
    if batch.has_twins:
        join_twins(batch)


cdef void join_twins(Batch batch) noexcept nogil:
    """Leave a gain in only the better of each two twins, and say where missing values go."""
    cdef PairLanes* lanes = &batch.lanes
    cdef FoundCut left, right
    cdef Py_ssize_t twin
    cdef bint wins
    for twin in range(lanes.n_pairs):
        batch.missing[twin] = -1
        if lanes.sorted_first[twin] >= 0:
            left, right = cut_of_pair(batch, twin), cut_of_pair(batch, twin - 1)
            wins = prefers_missing_left(&left, &right, batch.nodes[batch.pairs[twin].node].slack)
            lanes.gains[twin - wins], lanes.n_gaps[twin] = NO_GAIN, lanes.n_gaps[twin - 1]
            if keys_of(lanes, twin)[0] >> lanes.index_bits == 0:
                batch.missing[twin - 1], batch.missing[twin] = 1, 0


cdef inline void choose(Batch batch, Searched* searched) noexcept nogil:
    """Find a node's best pair and its outcome, and note its constant features."""
    cdef const double* gains = batch.lanes.gains
    cdef double to_beat = NO_GAIN
    cdef uint64_t constants = 0
    cdef int32_t pair, best = -1
    for pair in range(searched.first_pair, searched.end_pair):
        constants |= <uint64_t>(batch.lanes.n_gaps[pair] == 0) << (batch.pairs[pair].feature & 63)
        best += (pair - best) & -<int32_t>(gains[pair] > to_beat)
        to_beat = max(to_beat, gains[pair] + searched.slack)
    if searched.first_extra < searched.end_pair and best >= 0:
        best = searched.first_extra
        while gains[best] == NO_GAIN:
            best += 1
    if batch.splitter.n_features <= MASKED_FEATURES:
        searched.node.constants |= constants
    searched.best_pair = best
    if searched.outcome != HAS_SPLIT:
        return
    if best < 0:
        searched.outcome = (
            DRAWS_MORE if searched.node.n_drawn < batch.splitter.n_features else IS_LEAF
        )
    elif batch.least_gain and (
            (gains[best] + searched.slack) * searched.gain_unit < batch.least_gain):
        searched.outcome = IS_LEAF
