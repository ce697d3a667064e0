# The state that the steps of scoring a feature share.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

from ..criteria.class_counts cimport NodeSummary
from ..criteria.entropy cimport Entropy
from ..criteria.outputs cimport Outputs
from ..read.feature_slice cimport FeatureSlice
from ..read.reader cimport Reader
from ..search.found_cut cimport FoundCut
from ..search.joint_lanes cimport Stacked
from ..search.lane_cuts cimport LaneSearch
from ..search.nominal cimport Groups
from ..search.row_cuts cimport Bounds, RowSearch
from ..search.scan cimport Buffers, CutLog, Scan
from ..search.shrunk cimport Shrinkage
from ..search.target_bins cimport TargetBins
from ..search.value_groups cimport Grouping
from ..table.columns cimport Column
from .params cimport GrowthParams, SearchPlan
from .split_rule cimport Split


cdef struct NodeRows:
    # The rows of one node. Their weights are passed beside it, since their type is a fused one.
    const Column* columns
    const uint32_t* rows     # numbers in `columns`
    const int32_t* labels    # for `score_feature`, each row's slot; all 0 in regression
    const NodeSummary* summary
    Py_ssize_t n
    # What a batch has found there, in the order of the draws and ended by feature -1; or NULL.
    const FoundCut* cuts
    uint64_t constants       # and the features that it knows to be constant
    double to_beat           # a gain that is known to fall well short of the best


cdef struct SearchSpace:
    # One thread's settings and buffers, which last for a fit.
    GrowthParams params
    SearchPlan plan
    Entropy entropy          # for the split information, whatever the criterion
    double min_leaf_weight
    double heaviest_row      # of the tree at hand, where leaves have a least size
    const volatile int* stop
    Reader reader
    Buffers buffers
    LaneSearch lanes
    Stacked stacked
    TargetBins bins
    Groups groups
    Grouping grouping
    Shrinkage shrinkage
    Outputs outputs
    RowSearch rows
    double* row_terms        # in regression: two for each row, for `bins` or for random cuts
    const int8_t* directions  # by feature: 1 or -1 where it is monotonic, else 0; or NULL
    const uint8_t* shrunk    # by feature, if the settings shrink any
    CutLog* log              # for each scan; NULL in growth
    Py_ssize_t n_leaders     # tests that the plan's kernel has found, for `Grower.runs`
    # Of the node:
    uint64_t seed
    Bounds bounds
    bint has_rows            # whether `rows` has taken it up
    bint merits_retry        # of the feature last shrunk; see kinds.pxd
    bint is_retry            # while such features are searched again, with their full effects
    int32_t listed_feature   # the one whose categories `groups` or `grouping` lists


cdef struct FeatureSearch:
    # One feature at one node.
    const NodeSummary* summary
    FeatureSlice feature
    Scan scan
    double base              # what a gain is measured from: the impurity of the rows divided
    double known_weight      # of the rows whose value is known


cdef inline bint is_shrunk(const SearchSpace* space, int32_t feature) noexcept nogil:
    return space.params.shrinks and space.shrunk[feature]


cdef inline bint is_constrained(const SearchSpace* space, int32_t feature) noexcept nogil:
    return space.directions != NULL and space.directions[feature] != 0


cdef inline void narrow_bounds(Bounds* bounds, const SearchSpace* space, const Split* split,
                               Py_ssize_t branch) noexcept nogil:
    """Turn a node's bounds into those of a branch of its split on a constrained feature."""
    if (branch == 0) == (space.directions[split.rule.feature] > 0):
        bounds.high = split.middle
    else:
        bounds.low = split.middle
