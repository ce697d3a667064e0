# What the splitter hands to the grower: a test, and its scores.

from libc.stdint cimport int32_t, uint32_t

from ..criteria.tolerances cimport TIE
from ..tree.constants cimport CUT, GROUPED, MULTIWAY


cdef struct SplitRule:
    # A node's test in terms of codes.
    int32_t feature
    int kind
    uint32_t bound           # CUT: codes below it take branch 0
    const int32_t* members   # SUBSET and GROUPED
    Py_ssize_t n_members
    int32_t missing          # SHARED, or a branch; for MULTIWAY, that branch's category
    bint by_class            # fill missing values within their class instead


cdef struct Split:
    SplitRule rule
    double gain        # weighted, as in criterion.pxd; for C4.5, less its penalty
    double info        # the node's weight times the split information; only for gain ratio
    Py_ssize_t n_cuts  # admissible thresholds; only where they are counted
    double cut         # of a threshold that was drawn at random
    double middle      # on a constrained feature: the value that parts its branches' bounds
    # What the search may have at hand, to spare the grower from reading the rows again; or NULL.
    const uint32_t* codes     # of the node's rows, none of them missing
    const int32_t* left_sums  # of branch 0, by slot


cdef inline int32_t branch_for(const SplitRule* rule, uint32_t code) noexcept nogil:
    """What `missing` must be for missing values to go with a known one."""
    cdef Py_ssize_t i, n_listed = rule.n_members // 2 if rule.kind == GROUPED else rule.n_members
    if rule.kind == CUT:
        return code >= rule.bound
    if rule.kind == MULTIWAY:
        return code
    for i in range(n_listed):
        if <uint32_t>rule.members[i] == code:
            return rule.members[n_listed + i] if rule.kind == GROUPED else 0
    return rule.members[2 * n_listed] - 1 if rule.kind == GROUPED else 1


cdef inline int32_t heavier_branch(double left_weight, double total) noexcept nogil:
    return 2 * left_weight < total * (1 - TIE)
