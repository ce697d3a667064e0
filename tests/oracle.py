"""A slow, obvious tree learner that shares no code with sapwood: it tries every split afresh.

A row is (values, label, weight, part). Values are floats, a category being its index and missing
NaN. `part` is how much of the row has come down to the node.
"""

import itertools
import math
from dataclasses import dataclass

from scipy.stats import chi2_contingency

TIE = 1e-12
AS_CATEGORY = math.inf  # what a missing value becomes where it is a category


@dataclass
class Options:
    nominal: list  # each feature's number of categories; 0 where numeric
    n_classes: int
    criterion: str
    missing: str
    nominal_splits: str
    min_samples_leaf: int = 1
    max_depth: int | None = None
    min_weight_fraction_leaf: float = 0
    feature_costs: list | None = None
    cost_rule: str = "tan"
    cost_weight: float = 1
    chi2_alpha: float | None = None
    chi2_correction: bool = False
    split_missing: bool = False
    min_row_share: float = 0
    total_weight: float = 0
    mean_weight: float = 1


@dataclass
class Candidate:
    feature: int
    test: object  # a cut, a set for the first branch, a list of categories or a tuple of groups
    branches: list
    missing_branch: int | None  # None where missing rows are shared, or there are none
    gain: float = 0.0


def weight(rows):
    return sum(row[2] for row in rows)


def counts(rows, n_classes):
    return [weight([row for row in rows if row[1] == c]) for c in range(n_classes)]


def entropy(weights):
    return -sum(w / sum(weights) * math.log2(w / sum(weights)) for w in weights if w > 0)


def impurity(rows, options):
    """Weighted by the rows' weight."""
    found = counts(rows, options.n_classes)
    if options.criterion == "gini":
        return sum(found) * (1 - sum((n / sum(found)) ** 2 for n in found))
    return sum(found) * entropy(found)


def first_best(items, score):
    top = max(map(score, items))
    return next(item for item in items if score(item) >= top - TIE)


def value_groups(groups, node_weight, options):
    """C4.5's merging, with every score worked out anew."""

    def rows_of(values):
        return [row for value in values for row in groups[value]]

    def scores(clusters):
        parts = [rows_of(values) for values in clusters + pool]
        gain = impurity(rows_of(groups), options) - sum(impurity(p, options) for p in parts)
        sizes = [*map(weight, parts), node_weight - weight(rows_of(groups))]
        return gain / node_weight, gain / node_weight / (entropy(sizes) or math.inf)

    light = [v for v in groups if weight(groups[v]) <= (0.5 + TIE) * options.mean_weight]
    pool, by_purity = [light] if light else [], {}
    for value in [v for v in groups if v not in light]:
        found = counts(groups[value], options.n_classes)
        pure = sum(found) - max(found) <= (0.1 + TIE) * options.mean_weight
        by_purity.setdefault(found.index(max(found)) if pure else (value,), []).append(value)
    clusters = list(by_purity.values())
    first_gain = scores(clusters)[0]
    while len(clusters) > 2:
        pairs = sorted(itertools.combinations(range(len(clusters)), 2), key=lambda pair: pair[::-1])
        merges = [
            [c + clusters[b] * (i == a) for i, c in enumerate(clusters) if i != b] for a, b in pairs
        ]
        keeping = [merged for merged in merges if scores(merged)[0] >= first_gain / 2 - TIE]
        best = first_best(keeping or merges, lambda merged: scores(merged)[1])
        if scores(best)[1] < scores(clusters)[1] + 1e-5:
            break
        clusters = best
    return tuple(clusters + pool), [rows_of(values) for values in clusters + pool]


def divisions(known, feature, node_weight, options):
    """Every test of the known rows, in the order that breaks ties."""
    values = sorted({row[0][feature] for row in known})
    if len(values) < 2:
        return
    groups = {value: [row for row in known if row[0][feature] == value] for value in values}
    if options.nominal[feature] > 2 and options.nominal_splits == "grouped":
        test, branches = value_groups(groups, node_weight, options)
        yield from [(test, branches)] * (len(test) > 1)
        return
    if options.nominal[feature] and options.nominal_splits != "binary":
        yield values, list(groups.values())
        return
    for order in orders(groups, feature, options):
        for size in range(1, len(order)):
            test = set(order[:size]) if options.nominal[feature] else sum(order[size - 1 :][:2]) / 2
            sides = (order[:size], order[size:])
            yield test, [[row for value in side for row in groups[value]] for side in sides]


def orders(groups, feature, options):
    if not options.nominal[feature]:
        return [list(groups)]

    def share(value, label):
        return counts(groups[value], options.n_classes)[label] / weight(groups[value])

    return [sorted(groups, key=lambda value: share(value, c)) for c in options.ordering_classes]


def usual_value(rows, feature, options):
    """The heaviest category or the lower median; None if no value is known."""
    known = [row for row in rows if not math.isnan(row[0][feature])]
    values = sorted({row[0][feature] for row in known})
    if values and options.nominal[feature]:
        return first_best(values, lambda v: weight([r for r in known if r[0][feature] == v]))
    reached = (
        v for v in values if 2 * weight([r for r in known if r[0][feature] <= v]) >= weight(known)
    )
    return next(reached, None)


def best_with_fills(rows, feature, options):
    """Fill the missing values, for this node only."""
    blind = AS_CATEGORY if options.missing == "separate" else usual_value(rows, feature, options)
    if blind is None:
        return None
    fills = [None] * options.n_classes
    if options.missing == "most_common_in_class":
        fills = [
            usual_value([r for r in rows if r[1] == c], feature, options) for c in range(len(fills))
        ]
    filled = []
    for row in rows:
        values, fill = list(row[0]), blind if fills[row[1]] is None else fills[row[1]]
        values[feature] = fill if math.isnan(values[feature]) else values[feature]
        filled.append((values, *row[1:], row))
    found = best_of_feature(filled, feature, options)
    if found:
        holds = [any(row[0][feature] == blind for row in branch) for branch in found.branches]
        found.missing_branch = holds.index(True) if any(holds) else None
        found.branches = [[row[4] for row in branch] for branch in found.branches]
    return found


def is_significant(candidate, n_cuts, options):
    table = [counts(branch, options.n_classes) for branch in candidate.branches]
    table = [column for column in zip(*table, strict=True) if any(column)]
    p = chi2_contingency(table, correction=False).pvalue
    return p * (max(n_cuts, 1) if options.chi2_correction else 1) <= options.chi2_alpha


def best_of_feature(rows, feature, options):
    known = [row for row in rows if not math.isnan(row[0][feature])]
    missing = [row for row in rows if math.isnan(row[0][feature])]
    placing = missing and options.missing != "fractional"
    candidates = []
    for test, branches in divisions(known, feature, weight(rows), options):
        if not placing:
            candidates.append(Candidate(feature, test, branches, None))
            continue
        sides = range(len(branches)) if isinstance(test, list | tuple) else (1, 0)
        for side in (1,) if options.missing == "separate" else sides:
            joined = [rows + missing * (b == side) for b, rows in enumerate(branches)]
            candidates.append(Candidate(feature, test, joined, side))
    if placing and known and (options.missing == "best_side" or options.split_missing):
        candidates.append(Candidate(feature, math.inf, [known, missing], 1))
    candidates = [c for c in candidates if min(map(len, c.branches)) >= options.min_samples_leaf]
    least = options.min_weight_fraction_leaf * options.total_weight
    if not placing:
        least *= weight(known) / weight(rows)
    candidates = [c for c in candidates if min(map(weight, c.branches)) >= least - 1e-9]
    for candidate in candidates:
        before = impurity(rows if placing else known, options)
        after = sum(impurity(branch, options) for branch in candidate.branches)
        candidate.gain = (before - after) / weight(rows)
    best = first_best(candidates, lambda c: c.gain) if candidates else None
    n_cuts = len({c.test for c in candidates if isinstance(c.test, float)} - {math.inf})
    return (
        best if best and (not options.chi2_alpha or is_significant(best, n_cuts, options)) else None
    )


def best_by_policy(rows, feature, options):
    fills = options.missing.startswith("most") or (
        options.missing == "separate" and options.nominal[feature]
    )
    return (best_with_fills if fills else best_of_feature)(rows, feature, options)


def worth(candidate, options):
    cost, gain = options.feature_costs[candidate.feature], candidate.gain
    if options.cost_rule == "tan":
        return gain**2 / cost
    return (2**gain - 1) / (cost + 1) ** options.cost_weight


def best_split(rows, options):
    present = sorted({row[1] for row in rows})
    options.ordering_classes = present[:1] if len(present) == 2 else present
    found = [best_by_policy(rows, feature, options) for feature in range(len(options.nominal))]
    found = [candidate for candidate in found if candidate]
    if found and options.feature_costs:
        return first_best(found, lambda c: worth(c, options))
    if not found or options.criterion != "gain_ratio":
        return first_best(found, lambda c: c.gain) if found else None

    def ratio(candidate):
        sizes = [weight(branch) for branch in candidate.branches]
        return candidate.gain / entropy([*sizes, weight(rows) - sum(sizes)])

    average = sum(c.gain for c in found) / len(found)
    return first_best([c for c in found if c.gain >= average - TIE], ratio)


def grow(rows, options, depth=0):
    """Nested (counts, split, children); a leaf has neither of the last two."""
    split = None
    if len({row[1] for row in rows}) > 1 and depth != options.max_depth:
        split = best_split(rows, options) if sum(row[3] for row in rows) > 2 - 1e-9 else None
    if split is None:
        return counts(rows, options.n_classes), None, []
    shared = [row for row in rows if math.isnan(row[0][split.feature])]
    children = []
    shares = [weight(branch) / sum(map(weight, split.branches)) for branch in split.branches]
    whole = [row for row in shared if row[3] * min(shares) < options.min_row_share - TIE]
    shared = [row for row in shared if row[3] * min(shares) >= options.min_row_share - TIE]
    heaviest = first_best(split.branches, weight)
    for branch, share in zip(split.branches, shares, strict=True):
        if options.missing == "fractional":
            branch = branch + whole * (branch is heaviest)
            branch = branch + [(x, y, w * share, part * share) for x, y, w, part in shared]
        children.append(grow(branch, options, depth + 1))
    return counts(rows, options.n_classes), split, children


def predict(nodes, values, node=0, source=0):
    """A row's probabilities, by the documented meaning of a tree's `nodes`."""
    source = node if nodes.weight[node] > 0 else source
    if nodes.kind[node] == "leaf":
        return nodes.counts[source] / nodes.weight[source]
    value, first = values[nodes.feature[node]], nodes.first_child[node]
    if math.isnan(value) and nodes.missing_branch[node] == -2:
        return nodes.counts[source] / nodes.weight[source]
    if math.isnan(value) and nodes.missing_branch[node] == -1:
        return sum(
            nodes.weight[child] / nodes.weight[node] * predict(nodes, values, child, source)
            for child in range(first, first + nodes.n_children[node])
        )
    if math.isnan(value):
        branch = nodes.missing_branch[node]
    elif nodes.kind[node] == "cut":
        branch = int(value > nodes.cut[node])
    elif nodes.kind[node] == "grouped":
        branch = nodes.branches(node)[int(value)]
    else:
        branch = int(value if nodes.kind[node] == "multiway" else value not in nodes.listed(node))
    return predict(nodes, values, first + branch, source)
