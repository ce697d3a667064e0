# Cuts drawn at random, for extremely randomized trees (Geurts, Ernst and Wehenkel 2006).
#
# A feature's draws follow from the node's seed and the feature's number, so every way of scoring
# the feature meets the same cut.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..criteria.criterion cimport criterion_t
from ..criteria.sweep cimport Sides, sides_cost, sides_of
from ..read.feature_slice cimport FeatureSlice, add_row
from ..table.columns cimport Column, value_of
from ..util.memory cimport weight_t
from ..util.random cimport STREAM_STEP, next_fraction, substream
from ..util.sorting cimport bit_length, key_index, sort_values
from .nominal cimport Groups
from .scan cimport Buffers, Scan, admits, offer, start_left


cdef struct RandomCut:
    double cut
    uint32_t bound  # of the rows at hand, those with a lower code are at most the cut


cdef inline double draw_fraction(uint64_t seed, Py_ssize_t index) noexcept nogil:
    """From a stream that no child of the node has."""
    cdef uint64_t state = ~seed ^ ((index + 1) * STREAM_STEP)
    return next_fraction(&state)


cdef inline double cut_between(const Column* column, uint32_t low, uint32_t high,
                               double fraction) noexcept nogil:
    """`fraction` of the way from one known code's value to another's. An infinite value is cut off
    alone."""
    cdef double least = value_of(column, low), most = value_of(column, high)
    cdef double cut = least * (1 - fraction) + most * fraction
    if (least <= cut) & (cut < most) | (low == high):
        return cut
    return value_of(column, high - 1) if most == INFINITY else least


cdef inline RandomCut draw_cut(const Column* column, uint32_t low, uint32_t high, double fraction,
                               const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    """That cut, with its bound. `codes` are those of the rows, or NULL if some are missing."""
    cdef double least = value_of(column, low), most = value_of(column, high)
    cdef RandomCut drawn = RandomCut(cut_between(column, low, high, fraction), high)
    cdef uint32_t half, size = high - low
    cdef Py_ssize_t i
    # Where the values are evenly spaced, as counts are, the code is as far along as the cut.
    cdef uint32_t guess = low + min(<uint32_t>(fraction * size), size - 1)
    if most - least == size and (value_of(column, guess) <= drawn.cut) & (
            drawn.cut < value_of(column, guess + 1)):
        drawn.bound = guess + 1
        return drawn
    if codes != NULL and n < 6 * bit_length(size):  # these loads need not wait for each other
        for i in range(n):
            drawn.bound = min(drawn.bound,
                              codes[i] | -<uint32_t>(value_of(column, codes[i]) <= drawn.cut))
        return drawn
    while size > 1:
        half = size >> 1
        low += half & -<uint32_t>(value_of(column, low + half) <= drawn.cut)
        size -= half
    drawn.bound = low + 1
    return drawn


cdef inline void try_cut(criterion_t criterion, Scan* scan, const FeatureSlice* feature,
                         const weight_t* weights, uint32_t bound, weight_t* left) noexcept nogil:
    """Offer one cut of a slice that has a code for each row, with missing values on either side."""
    cdef Py_ssize_t i, side, left_rows
    cdef double cost
    cdef Sides sides
    for side in range(scan.n_sides):
        scan.missing_left = side
        left_rows = start_left(scan, feature, left)
        if feature.column.zero < bound:
            left_rows += feature.n_folded
        for i in range(feature.n):
            if feature.codes[i] < bound:
                add_row(left, feature, weights, i)
                left_rows += 1
        sides = sides_of(criterion, left, <const weight_t*>feature.total, feature.n_classes)
        cost = sides_cost(criterion, &sides, left[0])
        if cost < scan.limit and admits(scan, left_rows, sides.left):
            offer(scan, cost, bound - 1 - feature.low, sides.left)


cdef inline void shuffle_groups(Groups* groups, uint64_t seed, Py_ssize_t feature,
                                Buffers* buffers) noexcept nogil:
    """Leave the groups in the keys in a random order, with `sort_ratios` to match."""
    cdef Py_ssize_t g
    seed = substream(~seed, feature)
    for g in range(groups.n):
        groups.sort_ratios[g] = draw_fraction(seed, groups.group[g].category)
    sort_values(groups.sort_ratios, groups.n, buffers.keys, buffers.spare)


cdef inline int32_t draw_place(const Groups* groups, const uint64_t* keys,
                               double fraction) noexcept nogil:
    """The last place on the left of a cut `fraction` of the way through the `sort_ratios`."""
    cdef const double* ratios = groups.sort_ratios
    cdef double cut = (ratios[key_index(keys[0])] * (1 - fraction)
                       + ratios[key_index(keys[groups.n - 1])] * fraction)
    cdef int32_t place = 0
    while place + 2 < groups.n and ratios[key_index(keys[place + 1])] <= cut:
        place += 1
    return place
