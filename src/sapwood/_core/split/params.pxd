# The settings that make the one grower ID3, C4.5, CART or a forest's tree.
# training/grower.py fills them from an estimator's parameters.

from libc.stdint cimport int32_t


cdef enum CostRule:
    NO_COSTS
    TAN
    NUNEZ


cdef struct GrowthParams:
    int task             # a `Task`
    int impurity         # an `ImpurityKind`
    bint ratio           # rank features by gain ratio
    bint c45             # J48's admissible cuts, penalty and tolerances
    int missing          # a `Missing`
    double min_row_share  # the least part of a row that FRACTIONAL sends down a branch
    bint split_missing   # a test may part the known values from the missing ones
    int nominal_kind     # SUBSET, MULTIWAY or GROUPED
    bint shrinks         # some features get a SUBSET, chosen by their categories' shrunk effects
    bint tests_effects   # and only where those are significant
    bint explores        # but by their full ones where no gain is beyond chance
    int cost_rule
    double chi2_alpha    # 0 for no test
    bint chi2_correction
    bint counts_values   # note how many values each test chose from, for MDL
    bint random          # each feature offers one cut, drawn at random
    bint shuffle         # visit the features in random order
    int32_t max_features
    int32_t max_depth
    int32_t max_leaves   # 0 for any number; otherwise the best splits are made first
    bint bootstraps      # a row's weight in a tree is how often it was drawn
    bint balances        # give the classes equal weight in each bootstrap sample
    int32_t min_samples_split
    int32_t min_samples_leaf
    double min_weight_fraction_leaf
    double min_branch_weight
    double min_gap       # C4.5 cuts only between values that are further apart
    double min_impurity_decrease
    int strategy         # a `Strategy`


cdef enum VectorKernel:
    NO_KERNEL
    LANE_CUTS
    JOINT_LANES
    TARGET_BINS
    BATCHED  # never a plan's: a batch has searched some of the node's features
    RANDOM_CUTS


cdef struct SearchPlan:
    # How a fit finds its splits, which never changes them. `plan_search` in grow/fit_context.pyx
    # works it out.
    VectorKernel kernel   # is offered each numeric feature first; see leader.pxd
    int32_t batch_rows    # a node of up to this many is searched in a batch; see batch.pyx
    bint by_rows          # the node's sums do not settle a split; see criteria/outputs.pyx
    bint integer_weights  # which `weight_t` the kernels get
    bint reads_tables     # a column of few values may be read straight into sums by code
    bint merges_rows      # identical rows are merged, if there are many
    bint uses_blocks      # small subtrees are copied into blocks, if that pays


cdef inline bint ranks_all(const GrowthParams* params) noexcept nogil:
    """Whether the choice needs every feature's best test. By plain gain, only the best matters."""
    return params.ratio or params.c45 or params.cost_rule != NO_COSTS
