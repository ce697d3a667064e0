from libc.stdint cimport int32_t, uint64_t

from ..criteria.class_counts cimport NodeSummary, summarize_classes
from ..criteria.criterion cimport REGRESSION
from ..criteria.outputs cimport summarize_outputs
from ..criteria.regression_stats cimport Targets, summarize_targets
from ..search.found_cut cimport FoundCut
from ..search.row_cuts cimport Bounds
from ..split.batch cimport Batch
from ..split.feature_search cimport NodeRows
from ..split.splitter cimport Splitter
from ..util.memory cimport Scratch, weight_t
from .best_first_heap cimport PendingSplit
from .cache_blocks cimport Block
from .fit_context cimport FitContext
from .node_queues cimport NodeQueues
from .partition cimport Partition, Span
from .tree_builder cimport TreeBuilder


cdef struct OpenNode:
    # A node that is yet to be split or made a leaf.
    Span span
    uint64_t seed
    Bounds bounds
    Py_ssize_t node, depth
    Py_ssize_t n_constants  # how many of the splitter's constant features were found above it
    # Its class weights in the grower's `known`, if the search of its parent gave them.
    Py_ssize_t known_start, known_end


cdef struct ClassWeight:
    int32_t label, weight


cdef class Grower:
    cdef FitContext context
    cdef Splitter splitter
    cdef Partition partition
    cdef NodeSummary summary
    cdef Scratch scratch
    cdef OpenNode* frontier
    cdef PendingSplit* offers
    cdef Py_ssize_t n_open, frontier_capacity, n_offers, offer_capacity
    cdef ClassWeight* known         # a stack, beside the frontier
    cdef int32_t* cuts              # the nodes that `place_cuts` has to finish
    cdef Py_ssize_t n_cuts, known_capacity, cut_capacity
    cdef Targets targets            # of this tree, in regression
    cdef const int32_t* n_merged    # of this tree, as a `Sample` has it
    cdef Block block
    cdef Py_ssize_t n_block_constants  # the splitter's constant features that the block lacks
    cdef Py_ssize_t local_floor     # the frontier's height below the block's subtree, or -1
    cdef Batch batch
    cdef NodeQueues queues
    cdef FoundCut* found_cuts  # what a batch hands to the splitter
    cdef Py_ssize_t n_batched, n_batch_tests  # nodes, for `runs`

    cdef int grow(self, TreeBuilder builder, Py_ssize_t n_rows, uint64_t seed, Py_ssize_t depth,
                  Bounds bounds, Py_ssize_t defer_below, list deferred) except -1
    cdef dict runs(self)


cdef inline void summarize(Grower grower, const NodeRows* node,
                           const weight_t* weights) noexcept nogil:
    if weight_t is double and grower.context.plan.by_rows:
        summarize_outputs(&grower.splitter.space.outputs, &grower.summary, node.labels,
                          <const double*>weights, node.n)
    elif grower.summary.task == REGRESSION:
        summarize_targets(&grower.summary, &grower.targets, node.labels, weights, node.n)
    else:
        summarize_classes(&grower.summary, node.labels, weights, node.n)
