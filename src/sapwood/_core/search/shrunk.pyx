"""Two sets of categories, chosen by the part of each category's effect that is likely to be real.

A group's "effect" is its share of each slot less the node's: in regression, its centred mean. The
one-way random-effects model estimates the variance of the true effects ("between") and that of a
row about its group ("within"), both summed over the slots. Their ratio gives each group a factor
by which its effect shrinks. docs/algorithms.md has the formulas, with the same letters.

Call `tally_categories`, `estimate_ratio`, `set_factors`, `order_by_effect` and `sweep_shrunk`. Most
searches end at the second step, and with two slots nothing has been sorted by then, nor a group
made. The time follows the groups' cells, but for entropy's sweep, which takes groups times classes.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from ..criteria.criterion cimport REGRESSION, impurity, term
from ..criteria.gini cimport Gini
from ..criteria.tolerances cimport NEGLIGIBLE, TIE
from ..util.sorting cimport bit_length, key_code, key_index, make_key, sort_keys, sort_values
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


cdef int make_shrinkage(Shrinkage* shrinkage, Columns table, Py_ssize_t n_classes,
                        Scratch scratch) except -1:
    cdef Py_ssize_t n = table.max_categories + 1
    shrinkage.tallies = <Tally*>scratch.take_aligned(n, sizeof(Tally))
    shrinkage.sums_by_code = <double*>scratch.take(n, sizeof(double))
    shrinkage.present = <uint32_t*>scratch.take(n + 1, sizeof(uint32_t))
    shrinkage.factor = <double*>scratch.take(n, sizeof(double))
    shrinkage.strength = shrinkage.prefix = <double*>scratch.take(n, sizeof(double))  # in turn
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


cdef void tally_categories(Shrinkage* shrinkage, const FeatureSlice* feature,
                           const weight_t* weights) noexcept nogil:
    """Take up a slice that has a code for each row."""
    cdef FeatureSlice rows = feature[0]  # a copy, which no store below can change
    cdef const weight_t* total = <const weight_t*>rows.total
    cdef uint32_t* present = shrinkage.present
    cdef Tally* tallies = shrinkage.tallies
    cdef Tally* tally
    cdef uint32_t code
    cdef double own, weight = 0
    cdef Py_ssize_t i, n_before, n_present = 0
    for code in present[:shrinkage.n_present]:
        memset(&tallies[code], 0, sizeof(Tally))
    for i in range(rows.n_classes):
        weight += total[i]
    for i in range(rows.n_classes):
        shrinkage.share[i] = total[i] / weight
    cdef double second, scale = 1 / weight
    for i in range(rows.n):
        code, own = rows.codes[i], weights[i]
        tally = &tallies[code]
        n_before = tally.n_rows
        if weight_t is double and rows.task == REGRESSION:
            second = rows.weighted_targets[i]
            tally.sums[0] += own - second
            tally.sums[1] += second
        else:
            tally.sums[rows.labels[i] if rows.n_classes == 2 else 0] += own
        tally.squares += (own * scale) * (own * scale)
        tally.n_rows, present[n_present] = n_before + 1, code
        n_present += n_before == 0
    shrinkage.column, shrinkage.n_present, shrinkage.weight = rows.column, n_present, weight


cdef inline double weight_of(const Tally* tally) noexcept nogil:
    return tally.sums[0] + tally.sums[1]


cdef inline double sampling_of(const Tally* tally, double scale) noexcept nogil:
    """q / w^2: the variance of a category's mean, for a row's variance of 1. `scale` is 1 / W."""
    cdef double part = weight_of(tally) * scale
    # A sliver's square may underflow. It then counts as one row.
    return tally.squares / (part * part) if tally.squares > 0 else 1


cdef inline double factor_of(const Shrinkage* shrinkage, uint32_t category,
                             double scale) noexcept nogil:
    return shrinkage.ratio / (shrinkage.ratio + sampling_of(&shrinkage.tallies[category], scale))


cdef inline double squared_effect(const Shrinkage* shrinkage, const Groups* groups, Py_ssize_t g,
                                  const weight_t* cell_weight, double node_purity) noexcept nogil:
    cdef double share, squared = node_purity
    cdef Py_ssize_t cell
    for cell in range(groups.group[g].start, groups.group[g + 1].start):
        share = cell_weight[cell] / groups.group[g].weight
        squared += share * (share - 2 * shrinkage.share[groups.cell_label[cell]])
    return squared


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
    cdef double chance, deviation
    if tests_effects:
        # Without effects, the share of the variance that groups explain has a beta distribution.
        chance = (design.e - design.u) / (1 - design.u)
        deviation = sqrt(2 * chance * (1 - chance) * design.u / (1 + design.u))
        if explained / variance < chance + SIGNIFICANT * deviation:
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


cdef Spread tame_spread(const FeatureSlice* feature, const weight_t* weights,
                        Spread spread) noexcept nogil:
    """Of the targets that are not wild, given that of them all. Its variance is 0 if none is wild.

    Targets far from the mean are wild for as long as leaving them out halves the variance.
    """
    cdef double reach = WILD * sqrt(spread.variance)
    cdef bint has_wild = False
    cdef Spread kept
    if max(spread.mean, 1 - spread.mean) <= reach:  # every target is from 0 to 1
        return Spread(0, 0)
    while reach > TIE:  # and what is less is rounding
        kept = spread_within(feature, weights, spread.mean, reach)
        if 2 * kept.variance > spread.variance:
            break
        spread, reach, has_wild = kept, WILD * sqrt(kept.variance), True
    return spread if has_wild and reach > TIE else Spread(0, 0)


cdef double clipped_signal_to_noise(Shrinkage* shrinkage, const FeatureSlice* feature,
                                    const weight_t* weights, Design design) noexcept nogil:
    """`signal_to_noise` once wild targets are clipped. A few of those can swamp `within`, and hide
    effects that all the other rows show."""
    cdef double* sums = shrinkage.sums_by_code
    cdef double reach = WILD * sqrt(shrinkage.tame.variance), weight = shrinkage.weight
    cdef double clipped, part, mean = 0, variance = 0, explained = 0
    cdef uint32_t code
    cdef Py_ssize_t i
    for i in range(feature.n):
        clipped = (feature.weighted_targets[i] / weights[i] - shrinkage.tame.mean) / reach
        clipped, part = min(max(clipped, -1.0), 1.0), weights[i] / weight
        sums[feature.codes[i]] += part * clipped
        mean += part * clipped
        variance += part * clipped * clipped
    for code in shrinkage.present[:shrinkage.n_present]:
        part = weight_of(&shrinkage.tallies[code]) / weight
        explained += sums[code] * (sums[code] / part)
        sums[code] = 0
    return signal_to_noise(design, variance - mean * mean, explained - mean * mean, True)


cdef inline Design weigh_categories(Shrinkage* shrinkage, const Groups* groups,
                                    const weight_t* cell_weight,
                                    Py_ssize_t n_classes) noexcept nogil:
    """Set each category's `strength`, and their sum `full_gain`."""
    cdef double node_purity = dot(shrinkage.share, shrinkage.share, n_classes)
    cdef double weight, part, effect, strength, gain = 0, scale = 1 / shrinkage.weight
    cdef Design design = Design(0, 0, 0)
    cdef const Tally* tally
    cdef Py_ssize_t g
    for g in range(shrinkage.n_present):
        if n_classes > 2:
            shrinkage.present[g] = groups.group[g].category
        tally = &shrinkage.tallies[shrinkage.present[g]]
        weight = weight_of(tally)
        if n_classes > 2:
            strength = weight * squared_effect(shrinkage, groups, g, cell_weight, node_purity)
        else:
            effect = tally.sums[1] / weight - shrinkage.share[1]
            strength = 2 * weight * effect * effect
        shrinkage.strength[g], gain, part = strength, gain + strength, weight * scale
        design.e += sampling_of(tally, scale) * part
        design.u += tally.squares
        design.sum_w2 += part * part
    shrinkage.full_gain = gain
    return design


cdef bint estimate_ratio(Shrinkage* shrinkage, const FeatureSlice* feature, const weight_t* weights,
                         const Groups* groups, const NodeSummary* summary,
                         double to_beat) noexcept nogil:
    """Set the ratio. Return False if the effects seem to be all noise, or if by Gini not even a
    branch for each category would gain more than `to_beat` from them.

    With more than two slots, the groups must have been made.
    """
    cdef const weight_t* cell_weight = <const weight_t*>groups.cell_weight
    cdef Design design
    shrinkage.has_wild, shrinkage.full_gain = False, INFINITY
    if shrinkage.n_present == feature.n:
        return False
    if feature.n_classes == 2:
        design = weigh_categories(shrinkage, groups, cell_weight, 2)
    else:
        design = weigh_categories(shrinkage, groups, cell_weight, feature.n_classes)
    if shrinkage.full_gain <= to_beat or 1 - design.e <= NEGLIGIBLE or 1 - design.sum_w2 <= 0:
        return False

    cdef double variance = 1 - dot(shrinkage.share, shrinkage.share, feature.n_classes)
    if feature.task == REGRESSION:
        variance = target_variance(feature, weights, summary, shrinkage.weight)
    cdef double ratio = signal_to_noise(design, variance, shrinkage.full_gain / shrinkage.weight,
                                        shrinkage.tests_effects)
    cdef bint has_all_rows = feature.weighted_targets == summary.weighted_targets
    if feature.task == REGRESSION and variance > 0:
        if not (has_all_rows and shrinkage.tamed == summary):
            shrinkage.tame = tame_spread(feature, weights, Spread(shrinkage.share[1], variance / 2))
            shrinkage.tamed = summary if has_all_rows else NULL
        shrinkage.has_wild = shrinkage.tame.variance > 0
        if shrinkage.has_wild:
            ratio = max(ratio, clipped_signal_to_noise(shrinkage, feature, weights, design))
    if ratio == 0:
        return False
    shrinkage.ratio = ratio

    cdef double factor, gain = 0, scale = 1 / shrinkage.weight
    cdef Py_ssize_t g
    if to_beat < 0:
        return True
    for g in range(shrinkage.n_present):
        factor = factor_of(shrinkage, shrinkage.present[g], scale)
        gain += factor * factor * shrinkage.strength[g]
    return gain > to_beat


cdef inline void groups_from_tallies(const Shrinkage* shrinkage, Groups* groups,
                                     weight_t* cell_weight, Buffers* buffers) noexcept nogil:
    """Each gets both cells, even an empty one, so that loops over cells are easy to predict."""
    cdef uint64_t* keys = buffers.keys
    cdef const Tally* tally
    cdef uint32_t any_bits = 0
    cdef Py_ssize_t g, n = shrinkage.n_present
    for g in range(n):
        keys[g] = make_key(shrinkage.present[g], 0)
        any_bits |= shrinkage.present[g]
    keys = sort_keys(keys, buffers.spare, n, bit_length(any_bits))
    for g in range(n):
        tally = &shrinkage.tallies[key_code(keys[g])]
        groups.group[g] = Group(key_code(keys[g]), tally.n_rows, 2 * g, weight_of(tally))
        groups.cell_label[2 * g], cell_weight[2 * g] = 0, <weight_t>tally.sums[0]
        groups.cell_label[2 * g + 1], cell_weight[2 * g + 1] = 1, <weight_t>tally.sums[1]
    groups.n, groups.group[n].start = n, 2 * n


cdef void set_factors(Shrinkage* shrinkage, Groups* groups, weight_t* cell_weight,
                      Py_ssize_t n_classes, Buffers* buffers) noexcept nogil:
    """With two slots, this makes the groups first."""
    cdef double scale = 1 / shrinkage.weight
    cdef Py_ssize_t g
    if n_classes == 2:
        groups_from_tallies(shrinkage, groups, cell_weight, buffers)
    for g in range(groups.n):
        shrinkage.factor[g] = 1
        if shrinkage.ratio < INFINITY:
            shrinkage.factor[g] = factor_of(shrinkage, groups.group[g].category, scale)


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
    cdef double strength, most = 0
    cdef double node_purity = dot(shrinkage.share, shrinkage.share, n_classes)
    cdef Py_ssize_t g, strongest = 0
    for g in range(groups.n):
        strength = squared_effect(shrinkage, groups, g, cell_weight, node_purity)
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
    By Gini, two slots need just the sum of the effects: the rest of the impurity cancels in a gain.
    """
    cdef double* sums = shrinkage.sums
    cdef const double* share = shrinkage.share
    cdef double node_purity = dot(share, share, n_classes)
    cdef double kept, terms, weight = 0, effects = 0, pooled = 0, squares = 0, overlap = 0
    cdef Py_ssize_t i, place, g, cell, slot
    memset(sums, 0, n_classes * sizeof(double))
    for i in range(groups.n):
        place = groups.n - 1 - i if backward else i
        g = key_index(keys[place])
        weight += groups.group[g].weight
        if criterion_t is Gini and n_classes == 2:
            effects += groups.group[g].weight * groups.sort_ratios[g]
            out[place] = -2 * effects * (effects / weight)
            continue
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
