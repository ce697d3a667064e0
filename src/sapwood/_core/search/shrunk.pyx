"""Two sets of categories, chosen by the part of each category's effect that is likely to be real.

A group's "effect" is its share of each slot less the node's: in regression, its centred mean. The
one-way random-effects model estimates the variance of the true effects ("between") and that of a
row about its group ("within"), both summed over the slots. Their ratio gives each group a factor
by which its effect shrinks. docs/algorithms.md has the formulas, with the same letters.

Call `estimate_factors` or `keep_effects`, then `order_by_effect`, then `sweep_shrunk`. Their time
follows the groups' cells, but for entropy's sweep, which takes groups times classes.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from ..criteria.criterion cimport REGRESSION, impurity, term
from ..criteria.gini cimport Gini
from ..criteria.tolerances cimport NEGLIGIBLE, TIE
from ..util.sorting cimport key_index, sort_values
from .nominal cimport Group, is_tried, left_is_lighter
from .scan cimport admits, offer

cdef enum:
    POWER_STEPS = 8  # toward the first principal component; a near miss orders as well
    # "Within" starts from the node's variance, as if from this many rows. Otherwise one pair of
    # like rows among single ones would make it 0, and every effect would seem real.
    PRIOR_ROWS = 10
    SIGNIFICANT = 3  # standard deviations by which effects must beat chance, where they are tested
    WILD = 3         # standard deviations from the mean, past which a target may be wild


cdef struct Design:
    # How a slice's rows fall into groups, for W = 1.
    double e, u, sum_w2


cdef struct Spread:
    # Of the targets within some bounds.
    double mean, variance


cdef int make_shrinkage(Shrinkage* shrinkage, Columns table, Py_ssize_t n_classes,
                        Scratch scratch) except -1:
    cdef Py_ssize_t n = table.max_categories + 1
    shrinkage.squares_by_code = <double*>scratch.take(n, sizeof(double))
    shrinkage.sums_by_code = <double*>scratch.take(n, sizeof(double))
    shrinkage.sampling = <double*>scratch.take(n, sizeof(double))
    shrinkage.factor = <double*>scratch.take(n, sizeof(double))
    shrinkage.prefix = <double*>scratch.take(n, sizeof(double))
    shrinkage.suffix = <double*>scratch.take(n, sizeof(double))
    shrinkage.share = <double*>scratch.take(n_classes, sizeof(double))
    shrinkage.axis = <double*>scratch.take(n_classes, sizeof(double))
    shrinkage.sums = <double*>scratch.take(n_classes, sizeof(double))
    return 0


cdef inline double dot(const double* one, const double* other, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += one[i] * other[i]
    return total


cdef inline double target_variance(const FeatureSlice* feature, const weight_t* weights,
                                   const NodeSummary* summary, double weight) noexcept nogil:
    """The variance of a regression slice's targets, summed over its two slots."""
    cdef double mean = (<const double*>feature.total)[1] / weight, squares = summary.squares
    cdef Py_ssize_t i
    if feature.weighted_targets != summary.weighted_targets:  # it lacks the missing rows
        squares = 0
        for i in range(feature.n):
            squares += feature.weighted_targets[i] * (feature.weighted_targets[i] / weights[i])
    return 2 * (squares / weight - mean * mean)


cdef double keep_effects(Shrinkage* shrinkage, const FeatureSlice* feature, const Groups* groups,
                         weight_t unit) noexcept nogil:
    """Set the slots' shares, and every group's factor to 1. Return the slice's weight."""
    cdef const weight_t* total = <const weight_t*>feature.total
    cdef double weight = 0
    cdef Py_ssize_t i
    for i in range(feature.n_classes):
        weight += total[i]
    for i in range(feature.n_classes):
        shrinkage.share[i] = total[i] / weight
    for i in range(groups.n):
        shrinkage.factor[i] = 1
    return weight


cdef inline double signal_to_noise(Design design, double variance, double explained,
                                   bint tests_effects) noexcept nogil:
    """`between` over `within`, or 0 if the effects seem to be all noise. `explained` is B."""
    if variance <= TIE:  # the known rows are alike, and what is left is rounding
        return 0
    cdef double prior = PRIOR_ROWS * design.u
    cdef double within = ((variance - explained + prior * variance / (1 - design.u))
                          / (1 - design.e + prior))
    cdef double excess = explained - within * (design.e - design.u)
    if excess <= NEGLIGIBLE * variance:
        return 0
    # Without effects, the share of the variance that groups explain has a beta distribution.
    cdef double chance = (design.e - design.u) / (1 - design.u)
    cdef double deviation = sqrt(2 * chance * (1 - chance) * design.u / (1 + design.u))
    if tests_effects and explained / variance < chance + SIGNIFICANT * deviation:
        return 0
    return excess / (1 - design.sum_w2) / within


cdef inline Spread spread_within(const FeatureSlice* feature, const weight_t* weights,
                                 double centre, double reach) noexcept nogil:
    """Of the targets that are no further than `reach` from `centre`."""
    cdef double deviation, kept, weight = 0, total = 0, squares = 0
    cdef Py_ssize_t i
    for i in range(feature.n):
        deviation = feature.weighted_targets[i] / weights[i] - centre
        kept = weights[i] * (fabs(deviation) <= reach)
        weight += kept
        total += kept * deviation
    if not weight:
        return Spread(centre, INFINITY)
    # A second pass, since the variance of these may be far smaller than their distance from centre.
    cdef double target, mean = centre + total / weight
    for i in range(feature.n):
        target = feature.weighted_targets[i] / weights[i]
        squares += weights[i] * (fabs(target - centre) <= reach) * (target - mean) * (target - mean)
    return Spread(mean, squares / weight)


cdef double clipped_signal_to_noise(Shrinkage* shrinkage, const FeatureSlice* feature,
                                    const weight_t* weights, const Groups* groups, Design design,
                                    Spread spread, double weight) noexcept nogil:
    """The same once wild targets are clipped, or 0 if there are none. `spread` is of them all.

    A few of those can swamp `within`, and hide effects that all the other rows show. Targets far
    from the mean are wild for as long as leaving them out halves the variance.
    """
    cdef double reach = WILD * sqrt(spread.variance)
    cdef bint has_wild = False
    cdef Spread kept
    if max(spread.mean, 1 - spread.mean) <= reach:  # every target is from 0 to 1
        return 0
    while reach > TIE:  # and what is less is rounding
        kept = spread_within(feature, weights, spread.mean, reach)
        if 2 * kept.variance > spread.variance:
            break
        spread, reach, has_wild = kept, WILD * sqrt(kept.variance), True
    if not has_wild or reach <= TIE:
        return 0
    shrinkage.has_wild = True

    cdef double* sums = shrinkage.sums_by_code
    cdef double clipped, part, mean = 0, variance = 0, explained = 0
    cdef const Group* group
    cdef Py_ssize_t i
    for i in range(feature.n):
        clipped = (feature.weighted_targets[i] / weights[i] - spread.mean) / reach
        clipped, part = min(max(clipped, -1.0), 1.0), weights[i] / weight
        sums[feature.codes[i]] += part * clipped
        mean += part * clipped
        variance += part * clipped * clipped
    for i in range(groups.n):
        group = &groups.group[i]
        explained += sums[group.category] * sums[group.category] * (weight / group.weight)
        sums[group.category] = 0
    return signal_to_noise(design, variance - mean * mean, explained - mean * mean, True)


cdef bint estimate_factors(Shrinkage* shrinkage, const FeatureSlice* feature,
                           const weight_t* weights, const Groups* groups,
                           const NodeSummary* summary) noexcept nogil:
    """Set the groups' factors, or return False if the effects seem to be all noise.

    The slice must have a code for each row. Weights are taken as parts of its own, so that W is 1.
    """
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef double* squares = shrinkage.squares_by_code
    cdef const Group* group
    cdef Py_ssize_t i, g
    cdef double weight = keep_effects(shrinkage, feature, groups, weights[0])
    cdef double part, q, purity, scale = 1 / weight
    shrinkage.has_wild = False
    for i in range(feature.n):
        part = weights[i] * scale
        squares[feature.codes[i]] += part * part

    cdef double node_purity = dot(shrinkage.share, shrinkage.share, feature.n_classes)
    cdef double explained = -node_purity, e = 0, sum_q = 0, sum_w2 = 0, inverse
    for g in range(groups.n):
        group, purity = &groups.group[g], 0
        q, squares[group.category] = squares[group.category], 0
        inverse, part = 1 / group.weight, group.weight * scale
        for i in range(group.start, group[1].start):
            purity += (cell_weight[i] * inverse) * (cell_weight[i] * inverse)
        explained += part * purity
        # A sliver's square may underflow. It then counts as one row.
        shrinkage.sampling[g] = q / (part * part) if q > 0 else 1
        e += shrinkage.sampling[g] * part
        sum_q += q
        sum_w2 += part * part
    if 1 - e <= NEGLIGIBLE or 1 - sum_w2 <= 0:
        return False

    cdef double variance = 1 - node_purity
    if feature.task == REGRESSION:
        variance = target_variance(feature, weights, summary, weight)
    cdef Design design = Design(e, sum_q, sum_w2)
    cdef double ratio = signal_to_noise(design, variance, explained, shrinkage.tests_effects)
    if feature.task == REGRESSION and variance > 0:
        ratio = max(ratio, clipped_signal_to_noise(
            shrinkage, feature, weights, groups, design, Spread(shrinkage.share[1], variance / 2),
            weight,
        ))
    if ratio == 0:
        return False
    for g in range(groups.n):
        shrinkage.factor[g] = ratio / (ratio + shrinkage.sampling[g])
    return True


cdef inline void project(const Shrinkage* shrinkage, Groups* groups, const weight_t* cell_weight,
                         Py_ssize_t n_classes) noexcept nogil:
    """Set each group's `sort_ratios` to its shrunk effect along the axis."""
    cdef double along, centre = dot(shrinkage.share, shrinkage.axis, n_classes)
    cdef Py_ssize_t g, cell
    for g in range(groups.n):
        along = 0
        for cell in range(groups.group[g].start, groups.group[g + 1].start):
            along += cell_weight[cell] * shrinkage.axis[groups.cell_label[cell]]
        groups.sort_ratios[g] = shrinkage.factor[g] * (along / groups.group[g].weight - centre)


cdef inline void turn_axis(Shrinkage* shrinkage, const Groups* groups, const weight_t* cell_weight,
                           Py_ssize_t n_classes) noexcept nogil:
    """Make the axis the weighted sum of the shrunk effects, each times its `sort_ratios`."""
    cdef double* axis = shrinkage.axis
    cdef double pull, pulled = 0, largest = 0
    cdef Py_ssize_t g, cell, slot
    memset(axis, 0, n_classes * sizeof(double))
    for g in range(groups.n):
        pull = shrinkage.factor[g] * groups.sort_ratios[g]
        pulled += pull * groups.group[g].weight
        for cell in range(groups.group[g].start, groups.group[g + 1].start):
            axis[groups.cell_label[cell]] += pull * cell_weight[cell]
    for slot in range(n_classes):
        axis[slot] -= pulled * shrinkage.share[slot]
        largest = max(largest, fabs(axis[slot]))
    if largest > 0:
        for slot in range(n_classes):
            axis[slot] /= largest


cdef inline Py_ssize_t strongest_group(const Shrinkage* shrinkage, const Groups* groups,
                                       const weight_t* cell_weight,
                                       Py_ssize_t n_classes) noexcept nogil:
    """The first group with the most weight times squared shrunk effect."""
    cdef double share, strength, most = 0
    cdef double node_purity = dot(shrinkage.share, shrinkage.share, n_classes)
    cdef Py_ssize_t g, cell, strongest = 0
    for g in range(groups.n):
        strength = node_purity
        for cell in range(groups.group[g].start, groups.group[g + 1].start):
            share = cell_weight[cell] / groups.group[g].weight
            strength += share * (share - 2 * shrinkage.share[groups.cell_label[cell]])
        strength *= groups.group[g].weight * shrinkage.factor[g] * shrinkage.factor[g]
        if strength > most * (1 + NEGLIGIBLE):
            most, strongest = strength, g
    return strongest


cdef void order_by_effect(Shrinkage* shrinkage, Groups* groups, const weight_t* cell_weight,
                          Py_ssize_t n_classes, Buffers* buffers) noexcept nogil:
    """Leave in the keys the groups by rising shrunk effect, which `sort_ratios` then holds.

    With more than two classes, that is along the effects' first principal component, found by
    power iteration from the strongest group's effect.
    """
    if n_classes == 2:
        shrinkage.axis[0], shrinkage.axis[1] = 0, 1
    else:
        memset(groups.sort_ratios, 0, groups.n * sizeof(double))
        groups.sort_ratios[strongest_group(shrinkage, groups, cell_weight, n_classes)] = 1
        turn_axis(shrinkage, groups, cell_weight, n_classes)
        if groups.n > 2:  # two groups' effects lie on one line
            for _ in range(POWER_STEPS):
                project(shrinkage, groups, cell_weight, n_classes)
                turn_axis(shrinkage, groups, cell_weight, n_classes)
    project(shrinkage, groups, cell_weight, n_classes)
    sort_values(groups.sort_ratios, groups.n, buffers.keys, buffers.spare)


cdef inline void accumulate(criterion_t criterion, Shrinkage* shrinkage, const Groups* groups,
                            const weight_t* cell_weight, Py_ssize_t n_classes, const uint64_t* keys,
                            bint backward, double* out) noexcept nogil:
    """Add up the groups' shrunk sums in order, and write the impurity reached at each place.

    Those sums are `sums` plus `pooled` times the node's shares, so only `sums` has cells to update.
    """
    cdef double* sums = shrinkage.sums
    cdef const double* share = shrinkage.share
    cdef double node_purity = dot(share, share, n_classes)
    cdef double kept, terms, weight = 0, pooled = 0, squares = 0, overlap = 0
    cdef Py_ssize_t i, place, g, cell, slot
    memset(sums, 0, n_classes * sizeof(double))
    for i in range(groups.n):
        place = groups.n - 1 - i if backward else i
        g = key_index(keys[place])
        weight += groups.group[g].weight
        pooled += (1 - shrinkage.factor[g]) * groups.group[g].weight
        for cell in range(groups.group[g].start, groups.group[g + 1].start):
            slot, kept = groups.cell_label[cell], shrinkage.factor[g] * cell_weight[cell]
            squares += kept * (2 * sums[slot] + kept)
            overlap += kept * share[slot]
            sums[slot] += kept
        if criterion_t is Gini:
            terms = squares + pooled * (2 * overlap + pooled * node_purity)
        else:
            terms = 0
            for slot in range(n_classes):
                terms += term(criterion, slot, sums[slot] + pooled * share[slot])
        out[place] = impurity(criterion, weight, terms)


cdef void sweep_shrunk(criterion_t criterion, Scan* scan, Shrinkage* shrinkage,
                       const Groups* groups, const weight_t* cell_weight, Py_ssize_t n_classes,
                       const uint64_t* keys, double base) noexcept nogil:
    """Offer each cut of the order, at the cost of `base` less its gain on the shrunk sums."""
    cdef Py_ssize_t i, left_rows = 0
    cdef double cost, left_weight = 0
    accumulate(criterion, shrinkage, groups, cell_weight, n_classes, keys, False, shrinkage.prefix)
    accumulate(criterion, shrinkage, groups, cell_weight, n_classes, keys, True, shrinkage.suffix)
    for i in range(groups.n - 1):
        left_rows += groups.group[key_index(keys[i])].n_rows
        left_weight += groups.group[key_index(keys[i])].weight
        if scan.has_constraints and not admits(scan, left_rows, left_weight):
            continue
        cost = base - (shrinkage.suffix[0] - shrinkage.prefix[i] - shrinkage.suffix[i + 1])
        if cost < scan.limit and is_tried(groups, i):
            offer(scan, cost, i, left_weight)


cdef bint zero_goes_left(const Scan* scan, const Groups* groups,
                         const uint64_t* keys) noexcept nogil:
    """The side of the best cut that an effect of 0 is on; the heavier one if it is on the cut."""
    cdef double below = groups.sort_ratios[key_index(keys[scan.place])]
    cdef double above = groups.sort_ratios[key_index(keys[scan.place + 1])]
    if fabs(below + above) <= NEGLIGIBLE * (above - below):
        return not left_is_lighter(scan)
    return below + above > 0
