# The sweeps of a batch that take one pair at a time. They write what `kernels.sweep_gini` does.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from ..criteria.criterion cimport criterion_t, impurity_of
from ..criteria.sweep cimport Sides, move_left, sides_cost, sides_of
from ..vector.lanes cimport LANES, MAX_GINI_WEIGHT, NO_GAIN, SLOT_SHIFT, PairLanes, Range, SmallRow
from .batch cimport TERM_CLASSES, Batch, Searched, keys_of


cdef inline Range allowed_places(const PairLanes* lanes, Py_ssize_t pair) noexcept nogil:
    cdef Range places = Range(lanes.min_rows - 1, lanes.n_rows[pair] - lanes.min_rows - 1)
    if lanes.only_places == NULL:
        return places
    cdef int32_t only = lanes.only_places[pair]
    return Range(max(places.low, only), min(places.high, only))


cdef inline bint is_gap(const int32_t* key, int32_t index_mask) noexcept nogil:
    """Whether the next key has another code, and this is no missing value that sorted first."""
    return min(key[0], key[0] ^ key[LANES]) > index_mask


cdef inline void sweep_entropy(Batch batch, const Searched* searched) noexcept nogil:
    """Sweep all of a node's pairs, for integer weights. A class's word has its weight on the left
    in the high half, and that on the right in the low half."""
    cdef PairLanes lanes = batch.lanes
    cdef const double* xlogx = batch.splitter.space.entropy.table
    cdef const SmallRow* rows = batch.rows + searched.node.start
    cdef const int32_t* key
    cdef uint32_t totals[TERM_CLASSES]
    cdef uint32_t words[TERM_CLASSES]
    cdef uint32_t term, weight, before, after, moved, total = searched.node.weight
    cdef int32_t i, pair, best, n_gaps, is_cut, index_mask = (1 << lanes.index_bits) - 1
    cdef double left, right, score, to_beat, unsplit = 0
    cdef double* costs = <double*>lanes.scratch  # by place: the left side's, and the right's
    cdef uint32_t* moved_by = <uint32_t*>(costs + 2 * searched.node.n)
    cdef double[2] penalties = [NO_GAIN, 0]  # spares a branch that could not be predicted
    cdef Range places
    memset(totals, 0, sizeof(totals))
    for i in range(searched.node.n):
        term, before = rows[i].term, totals[rows[i].term >> SLOT_SHIFT]
        after = totals[term >> SLOT_SHIFT] = before + (term & MAX_GINI_WEIGHT)
        unsplit += xlogx[after] - xlogx[before]
    for pair in range(searched.first_pair, searched.end_pair):
        key, places = keys_of(&lanes, pair), allowed_places(&lanes, pair)
        left, right, to_beat, moved, best, n_gaps = 0, unsplit, NO_GAIN, 0, 0, 0
        memcpy(words, totals, sizeof(totals))
        for i in range(searched.node.n - 1):
            term = rows[key[0] & index_mask].term
            weight, before = term & MAX_GINI_WEIGHT, words[term >> SLOT_SHIFT]
            after = words[term >> SLOT_SHIFT] = before + (weight << 16) - weight
            left += xlogx[after >> 16] - xlogx[before >> 16]
            right += xlogx[after & 0xFFFF] - xlogx[before & 0xFFFF]
            moved = moved_by[i] = moved + weight
            costs[2 * i], costs[2 * i + 1] = xlogx[moved] - left, xlogx[total - moved] - right
            is_cut, key = is_gap(key, index_mask), key + LANES
            n_gaps += is_cut
            is_cut &= (places.low <= i) & (i <= places.high)
            score = penalties[is_cut] - (costs[2 * i] + costs[2 * i + 1])
            best = max(best, i & -<int32_t>(score > to_beat))
            to_beat = max(score + searched.slack, to_beat)
        lanes.gains[pair] = (to_beat - searched.slack) + (xlogx[total] - unsplit)
        lanes.left_weights[pair], lanes.n_left[pair] = moved_by[best], best + 1
        lanes.n_gaps[pair] = n_gaps
        # A side of two classes costs at least 2 bits.
        lanes.pure_sides[pair] = (costs[2 * best] < 1) + 2 * (costs[2 * best + 1] < 1)


cdef inline void sweep_sums(criterion_t criterion, Batch batch, Py_ssize_t pair) noexcept nogil:
    """Sweep one pair by any impurity of real class weights."""
    cdef const PairLanes* lanes = &batch.lanes
    cdef const Searched* searched = &batch.nodes[batch.pairs[pair].node]
    cdef const int32_t* key = keys_of(lanes, pair)
    cdef const int32_t* slots = batch.slots + searched.first_term
    cdef const double* weights = batch.weights + searched.first_term
    cdef const double* total = batch.totals + searched.first_term
    cdef double* left = <double*>batch.splitter.space.buffers.left
    cdef int32_t i, best = 0, n_gaps = 0, index_mask = (1 << lanes.index_bits) - 1
    cdef Py_ssize_t n_classes = searched.n_classes
    cdef Range places = allowed_places(lanes, pair)
    cdef double cost, to_beat = -NO_GAIN, left_weight = 0
    memset(left, 0, n_classes * sizeof(double))
    cdef Sides sides = sides_of(criterion, left, total, n_classes)
    for i in range(searched.node.n - 1):
        move_left(criterion, &sides, left, total, n_classes, slots[key[0] & index_mask],
                  weights[key[0] & index_mask])
        cost = sides_cost(criterion, &sides, total[0])
        n_gaps += is_gap(key, index_mask)
        if (cost < to_beat) & is_gap(key, index_mask) & (places.low <= i) & (i <= places.high):
            to_beat, best, left_weight = cost - searched.slack, i, sides.left
        key += LANES
    lanes.gains[pair] = impurity_of(criterion, total, n_classes) - (to_beat + searched.slack)
    lanes.left_weights[pair], lanes.n_left[pair], lanes.n_gaps[pair] = left_weight, best + 1, n_gaps
