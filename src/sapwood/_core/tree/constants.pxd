# The settings that make the one grower ID3, C4.5, CART or a forest's tree, and their tolerances.

from libc.stdint cimport int32_t

cdef extern from *:
    """
    #define SAPWOOD_TIE 1e-12
    #define SAPWOOD_J48_EPSILON 1e-6
    #define SAPWOOD_J48_GAP 1e-5
    """
    const double TIE "SAPWOOD_TIE"                  # scores this close are tied
    const double J48_EPSILON "SAPWOOD_J48_EPSILON"  # the same, for all of C4.5's comparisons
    const double J48_GAP "SAPWOOD_J48_GAP"          # C4.5 cuts no narrower gap


cdef enum Strategy:
    AUTO
    COUNT
    SORT
    BUCKET


cdef enum Missing:
    FRACTIONAL
    BEST_SIDE
    SEPARATE
    MOST_COMMON
    MOST_COMMON_IN_CLASS


cdef enum CostRule:
    NO_COSTS
    TAN
    NUNEZ


cdef struct GrowthParams:
    bint entropy         # or Gini
    bint ratio           # rank features by gain ratio
    bint c45             # J48's admissible cuts, penalty and tolerances
    int missing
    bint split_missing   # a test may part the known values from the missing ones
    int nominal_kind     # SUBSET, MULTIWAY or GROUPED
    int cost_rule
    double chi2_alpha    # 0 for no test
    bint chi2_correction
    bint counts_values   # note how many values each test chose from, for MDL
    bint shuffle         # visit the features in random order
    int32_t max_features
    int32_t max_depth
    int32_t max_leaves   # 0 for any number; otherwise the best splits are made first
    bint balances        # give the classes equal weight in each bootstrap sample
    int32_t min_samples_split
    int32_t min_samples_leaf
    double min_weight_fraction_leaf
    double min_branch_weight
    double min_impurity_decrease
    int strategy         # tests force one; it never changes the tree


cdef enum Kind:
    LEAF
    CUT       # `x <= cut` takes branch 0. An infinite cut sets known against missing.
    SUBSET    # the listed categories take branch 0, all others branch 1
    MULTIWAY  # the i-th listed category takes branch i; the others' branches are empty
    GROUPED   # lists categories, their branches, and the number of branches; others take the last


cdef enum:
    # In place of the branch that a missing value takes:
    SHARED = -1
    NO_BRANCH = -2  # it is a category of a MULTIWAY test, and its branch is empty
    # In place of True in a node's `saw_missing`:
    FILLED_BY_CLASS = 2
