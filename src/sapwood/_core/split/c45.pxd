# C4.5's corrections to a feature's best test, with the constants and comparisons of Weka's J48.
# Where J48 counts rows, these sum their weights, so that a weight is the same as repeated rows.

from libc.math cimport fabs, log2

from ..criteria.tolerances cimport J48_EPSILON
from ..search.scan cimport Scan
from ..table.columns cimport Column
from .feature_search cimport FeatureSearch
from .split_rule cimport Split

cdef extern from *:
    const double J48_GAIN_MARGIN "1e-3"  # a gain this far below the average still counts as average
    const double MANY_VALUES "0.3"       # categories per training row that make them "many"
    const double SIDE_SHARE "0.1"        # of the weight per class, needed on each side of a cut
    const double MAX_SIDE "25"           # but never more weight than this


cdef inline bint has_many_values(const Column* column, double total_weight) noexcept nogil:
    return column.nominal and MANY_VALUES * total_weight - column.n_values < J48_EPSILON


cdef inline bint limit_cuts(FeatureSearch* search) noexcept nogil:
    """Raise the weight that each side of a threshold needs. Return whether a cut can have it."""
    cdef Scan* scan = &search.scan
    cdef double side = SIDE_SHARE * search.known_weight / search.summary.n_declared
    if side - scan.min_weight >= J48_EPSILON:
        scan.min_weight = MAX_SIDE if side - MAX_SIDE > J48_EPSILON else side
    scan.limit = scan.ceiling = search.base - scan.slack
    return 2 * scan.min_weight - search.known_weight <= 2 * J48_EPSILON


cdef inline bint charge_threshold(const FeatureSearch* search, Split* split) noexcept nogil:
    """Charge a cut for the choice among all cuts (Quinlan 1996). Return whether it still gains."""
    if split.gain * search.known_weight / search.summary.total < J48_EPSILON:
        return False
    split.gain -= log2(search.scan.n_cuts)
    return split.gain >= search.scan.slack


cdef inline void round_gain(const FeatureSearch* search, Split* split) noexcept nogil:
    """A nominal test that gains next to nothing gains nothing."""
    if fabs(split.gain * search.known_weight / search.summary.total) < J48_EPSILON:
        split.gain = 0
