"""Slow, obvious shrunk category splits, from the formulas in docs/algorithms.md.

It shares no code with sapwood. It scores every split of a node afresh and does not break ties, so a
test can ask whether the split that a tree took is as good as any. Only categories may be missing.
"""

import math
from dataclasses import dataclass

import numpy as np
from oracle import AS_CATEGORY, entropy
from scipy.stats import chi2_contingency

CLOSE = 1e-9


@dataclass
class Options:
    nominal: list  # each feature's number of categories; 0 where numeric
    criterion: str
    missing: str
    in_forest: bool = False
    min_samples_leaf: int = 1
    feature_costs: list | None = None
    chi2_alpha: float | None = None

    @property
    def ranks_by_gain(self):
        return self.criterion != "gain_ratio" and not self.feature_costs


@dataclass
class Rows:
    values: np.ndarray  # a category is its index, and missing NaN
    targets: np.ndarray  # a column for each class's indicator, or one of numbers
    weights: np.ndarray
    parts: np.ndarray  # how much of each row has come down to the node

    def take(self, shares):
        kept = shares > 0
        weights, parts = self.weights * shares, self.parts * shares
        return Rows(self.values[kept], self.targets[kept], weights[kept], parts[kept])


@dataclass
class Cut:
    feature: int
    sides: np.ndarray  # for each row 0 or 1, or -1 if it is shared
    gain: float  # times the weight
    is_certain: bool = True  # not between tied effects, which rounding may order either way
    side_of_zero: int | None = None  # unless 0 is on the cut
    is_rescue: bool = False


def signal_to_noise(groups, targets, weights, must_be_significant=False, prior_rows=10):
    """`between` over `within`, or 0."""
    W = weights.sum()
    centred = targets - np.average(targets, 0, weights)
    w = np.array([weights[group].sum() for group in groups])
    q = np.array([(weights[group] ** 2).sum() for group in groups])
    m = np.array([np.average(centred[group], 0, weights[group]) for group in groups])
    SS, B, e = weights @ (centred**2).sum(1), w @ (m**2).sum(1), (q / w).sum()
    if W - e <= CLOSE * W:
        return 0
    u = q.sum() / W
    within = (SS - B + prior_rows * u * SS / (W - u)) / (W - e + prior_rows * u)
    excess, chance = B - within * (e - u), (e - u) / (W - u)
    bar = chance + 3 * math.sqrt(2 * chance * (1 - chance) * u / (W + u))
    if excess <= CLOSE * SS or (must_be_significant and bar * SS > B):
        return 0
    return excess / (W - (w**2).sum() / W) / within


def clipped(targets, weights):
    """A regression's targets with the wild ones clipped; None if it has none."""

    def spread(kept):
        mean = np.average(targets[kept], weights=weights[kept])
        return mean, np.average((targets[kept] - mean) ** 2, weights=weights[kept])

    whole = mean, variance = spread(slice(None))
    while variance > 1e-20:
        inner = spread(abs(targets - mean) <= 3 * math.sqrt(variance))
        if 2 * inner[1] > variance:
            reach = 3 * math.sqrt(variance)
            return None if variance == whole[1] else targets.clip(mean - reach, mean + reach)
        mean, variance = inner
    return None


def shrunk_effects(groups, targets, weights, is_regression=False, prior_rows=10):
    """A row of `b` for each group, which is a mask of rows. None if `between` is 0."""
    ratio = signal_to_noise(groups, targets, weights, prior_rows=prior_rows)
    if is_regression and (tame := clipped(targets[:, 0], weights)) is not None:
        ratio = max(ratio, signal_to_noise(groups, tame[:, None], weights, True, prior_rows))
    if not ratio:
        return None
    centred = targets - np.average(targets, 0, weights)
    m = np.array([np.average(centred[group], 0, weights[group]) for group in groups])
    sampling = np.array([(weights[g] ** 2).sum() / weights[g].sum() ** 2 for g in groups])
    return m * (ratio / (ratio + sampling))[:, None]


def positions(effects, w):
    """Along the first principal component, as eight power steps find it."""
    strength = w * (effects**2).sum(1)
    axis = effects[np.argmax(strength >= strength.max() * (1 - CLOSE))]
    scatter = effects.T @ (w[:, None] * effects)
    for _ in range(8):
        axis = scatter @ (axis / (np.linalg.norm(axis) or 1))
    return effects @ axis / (np.linalg.norm(axis) or 1)


def cost(sums, weight, criterion):
    """The weighted impurity; in regression, less the squared targets, which no split changes."""
    if criterion == "squared_error":
        return -(sums[0] ** 2) / weight
    if criterion == "gini":
        return weight - (sums**2).sum() / weight
    return weight * entropy(sums.tolist())


def gain(sums, weights, left, criterion):
    whole, *sides = (
        cost(sums[part].sum(0), weights[part].sum(), criterion)
        for part in (left | ~left, left, ~left)
    )
    return whole - sum(sides)


def heaviest(column, weights):
    values = np.unique(column[~np.isnan(column)])
    totals = np.array([weights[column == value].sum() for value in values])
    return values[np.argmax(totals >= totals.max() * (1 - CLOSE))] if len(values) else math.nan


def categories(rows, feature, options):
    """Each row's, once the policy for missing values is applied."""
    column = rows.values[:, feature]
    fills = np.full(len(column), math.nan if options.missing == "fractional" else AS_CATEGORY)
    if options.missing.startswith("most_common"):
        fills[:] = heaviest(column, rows.weights)
    if options.missing == "most_common_in_class":
        for in_class in rows.targets.T == 1:
            if not math.isnan(usual := heaviest(column[in_class], rows.weights[in_class])):
                fills[in_class] = usual
    return np.where(np.isnan(column), fills, column)


def subsets(rows, feature, options, shrinks=True):
    column = categories(rows, feature, options)
    known = ~np.isnan(column)
    values, index = np.unique(column[known], return_inverse=True)
    if len(values) < 2:
        return
    targets, weights = rows.targets[known], rows.weights[known]
    groups, mean = [index == g for g in range(len(values))], np.average(targets, 0, weights)
    w = np.array([weights[group].sum() for group in groups])
    plain = np.array([np.average(targets[group], 0, weights[group]) for group in groups]) - mean
    is_regression = options.criterion == "squared_error"
    effects = shrunk_effects(groups, targets, weights, is_regression) if shrinks else plain
    if effects is None:
        return
    judged = effects if options.ranks_by_gain and not options.chi2_alpha else plain
    along = positions(effects, w)
    for left, is_certain in cuts_of(along):
        sides = np.full(len(column), -1)
        sides[known] = ~left[index]
        middle = along[left].max() + along[~left].min()
        found = gain(w[:, None] * (mean + judged), w, left, options.criterion)
        side_of_zero = int(middle < 0) if abs(middle) > CLOSE else None
        yield Cut(feature, sides, found, is_certain, side_of_zero, not shrinks)


def cuts_of(along):
    """Each left side that some order of the tied positions gives, and whether all give it."""
    order = np.argsort(along)
    left = np.zeros(len(along), bool)
    for tied in np.split(order, 1 + np.flatnonzero(np.diff(along[order]) > CLOSE)):
        for bits in range(1, 2 ** len(tied)):
            left[tied] = bits >> np.arange(len(tied)) & 1
            if not left.all():
                yield left.copy(), left[tied].all()


def thresholds(rows, feature, options):
    column, sums = rows.values[:, feature], rows.weights[:, None] * rows.targets
    for value in np.unique(column)[:-1]:
        found = gain(sums, rows.weights, column <= value, options.criterion)
        yield Cut(feature, (column > value).astype(int), found)


def is_significant(rows, cut, options):
    table = np.array([(rows.weights * (cut.sides == side)) @ rows.targets for side in (0, 1)])
    return chi2_contingency(table[:, table.any(0)], correction=False).pvalue <= options.chi2_alpha


def best_of(cuts, rows, options):
    """The cuts of one feature that its search could end on."""
    least = options.min_samples_leaf
    cuts = [cut for cut in cuts if min((cut.sides == 0).sum(), (cut.sides == 1).sum()) >= least]
    cuts = unbeaten(cuts, lambda cut: cut.gain / rows.weights.sum())
    return [cut for cut in cuts if not options.chi2_alpha or is_significant(rows, cut, options)]


def unbeaten(cuts, score):
    top = max((score(cut) for cut in cuts if cut.is_certain), default=-math.inf)
    return [cut for cut in cuts if score(cut) >= top - CLOSE]


def chosen(by_feature, rows, options):
    cuts, W = [cut for some in by_feature for cut in some], rows.weights.sum()
    if options.feature_costs:
        return unbeaten(cuts, lambda cut: (cut.gain / W) ** 2 / options.feature_costs[cut.feature])
    if options.ranks_by_gain or not cuts:
        return unbeaten(cuts, lambda cut: cut.gain / W)

    def ratio(cut):
        return cut.gain / W / entropy([rows.weights[cut.sides == s].sum() for s in (-1, 0, 1)])

    average = np.mean([some[0].gain for some in by_feature if some])
    return unbeaten([cut for cut in cuts if cut.gain >= average - CLOSE * W], ratio)


def merits_retry(rows, feature, options):
    column = categories(rows, feature, options)
    known = ~np.isnan(column)
    has_amounts = options.criterion == "squared_error" and known.any()
    if has_amounts and clipped(rows.targets[known, 0], rows.weights[known]) is not None:
        return True
    column = column[known]
    return len(column) >= 16 * len(set(column)) or options.nominal[feature] <= 4


def chance_gain(rows, options):
    W, sums = rows.weights.sum(), rows.weights @ rows.targets
    if options.criterion == "squared_error":
        impurity = W * (rows.targets.max() - sums[0] / W) * (sums[0] / W - rows.targets.min())
    else:
        impurity = cost(sums, W, options.criterion)
    return 12 * impurity / len(rows.weights)


def best_splits(rows, options):
    """The splits that a node may take. It may be a leaf only if none of them is certain."""
    if (rows.targets == rows.targets[0]).all() or rows.parts.sum() < 2 - CLOSE:
        return []
    features = range(len(options.nominal))
    found = [(subsets if options.nominal[j] else thresholds)(rows, j, options) for j in features]
    best = chosen([best_of(cuts, rows, options) for cuts in found], rows, options)
    chance = chance_gain(rows, options)
    if not options.in_forest or (best and (not options.ranks_by_gain or best[0].gain >= chance)):
        return best
    for j in features:
        if options.nominal[j] and merits_retry(rows, j, options):
            best += best_of(subsets(rows, j, options, shrinks=False), rows, options)
    return unbeaten(best, lambda cut: cut.gain / rows.weights.sum())
