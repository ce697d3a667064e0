from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ..criteria.class_counts cimport NodeSummary
from ..search.found_cut cimport FoundCut
from ..table.columns cimport Column, Columns
from ..util.memory cimport Scratch
from ..vector.lanes cimport LANES, PairLanes, RowTerms, SmallRow

from .splitter cimport Splitter

cdef enum:
    MAX_BATCH_ROWS = 1024  # of one node
    # The rows of all small nodes lie in an array with two halves of this size. A split moves its
    # rows to the same range of the other half, which must not be a whole number of pages away.
    SMALL_ROWS = 4096 + 256
    MASKED_FEATURES = 64   # a table of more has no masks of constant features
    TERM_CLASSES = 16      # of a node, if they are to fit in terms


cdef struct SmallNode:
    uint64_t seed
    uint64_t constants  # a bit for each feature that is known to be constant there
    int32_t start, n    # of its rows
    int32_t node, depth
    int32_t n_drawn     # features that have been searched already, in vain
    int32_t weight      # if weights are integers


cdef struct RowTarget:
    # What a `SmallRow` has no room for.
    double weight
    double value  # its target, or its label


cdef struct MergedTarget:
    double offset, squares  # as in `Targets`


cdef enum Outcome:
    HAS_SPLIT
    IS_LEAF
    DRAWS_MORE      # no feature so far offers a split
    NEEDS_SPLITTER  # it drew a feature that the lanes do not take


cdef struct Searched:
    # A node of the batch.
    SmallNode node
    Outcome outcome
    int32_t first_term, first_pair, first_extra, end_pair, best_pair
    int32_t n_classes  # only for `sweep_sums`
    double total, slack, gain_unit


cdef struct Pair:
    int32_t feature, node


cdef struct PairSource:
    const uint8_t* codes
    size_t width
    int32_t* keys


cdef class Batch:
    cdef Splitter splitter
    cdef Scratch scratch
    # With integer weights a row's term has its weight, and above that a bit for its class's slot
    # or, for entropy, the slot's number.
    cdef bint has_class_terms, is_gini
    cdef double least_gain
    cdef uint8_t* kinds        # by feature: a `FeatureKind`
    cdef bint has_twins
    cdef const Column* columns
    cdef SmallRow* rows
    cdef RowTarget* targets    # by a row's term, unless `has_class_terms`
    cdef MergedTarget* merged  # likewise; NULL unless a regression's rows are merged

    cdef Searched* nodes
    cdef Py_ssize_t n_nodes
    # By pair.
    cdef Pair* pairs
    cdef PairSource* sources
    cdef double* cuts          # those drawn at random
    cdef int32_t* missing      # as in a `FoundCut`; -1 but for a feature with a twin
    cdef PairLanes lanes
    # By term, in regression or else for `sweep_sums`.
    cdef RowTerms* target_terms
    cdef int32_t* slots
    cdef double* weights
    cdef double* totals
    cdef NodeSummary summary

    cdef Py_ssize_t search(self, const SmallNode* waiting, Py_ssize_t n_waiting,
                           Py_ssize_t most_rows, const Column* columns) noexcept nogil


cdef int32_t most_batch_rows(Columns table, Py_ssize_t max_features) noexcept


cdef inline int32_t* keys_of(const PairLanes* lanes, Py_ssize_t pair) noexcept nogil:
    """A pair's keys are LANES apart."""
    return lanes.keys + (pair & -LANES) * lanes.room + (pair & (LANES - 1))


cdef inline uint32_t code_of_key(const PairLanes* lanes, int32_t key) noexcept nogil:
    return (key >> lanes.index_bits) - 1


cdef inline FoundCut cut_of_pair(Batch batch, Py_ssize_t pair) noexcept nogil:
    cdef int32_t key = keys_of(&batch.lanes, pair)[(batch.lanes.n_left[pair] - 1) * LANES]
    return FoundCut(
        batch.pairs[pair].feature, code_of_key(&batch.lanes, key), batch.missing[pair],
        batch.lanes.gains[pair], batch.lanes.left_weights[pair], batch.cuts[pair],
    )
