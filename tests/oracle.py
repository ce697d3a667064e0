"""A slow, obvious tree learner that shares no code with sapwood: it tries every split afresh.

A row is (values, label, weight, part). Values are floats, a category being its index and missing
NaN. `part` is how much of the row has come down to the node.
"""

import math
from dataclasses import dataclass

TIE = 1e-12


@dataclass
class Options:
    nominal: list
    n_classes: int
    criterion: str
    missing: str
    nominal_splits: str
    min_samples_leaf: int = 1
    max_depth: int | None = None
    min_weight_fraction_leaf: float = 0
    total_weight: float = 0


@dataclass
class Candidate:
    feature: int
    test: object  # a cut, a set for the first branch, or a list of each branch's category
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


def divisions(known, feature, options):
    """Every test of the known rows, in the order that breaks ties."""
    values = sorted({row[0][feature] for row in known})
    if len(values) < 2:
        return
    groups = {value: [row for row in known if row[0][feature] == value] for value in values}
    if options.nominal[feature] and options.nominal_splits == "multiway":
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


def best_of_feature(rows, feature, options):
    known = [row for row in rows if not math.isnan(row[0][feature])]
    missing = [row for row in rows if math.isnan(row[0][feature])]
    placing = missing and options.missing == "best_side"
    candidates = []
    for test, branches in divisions(known, feature, options):
        if not placing:
            candidates.append(Candidate(feature, test, branches, None))
            continue
        for side in range(len(branches)) if isinstance(test, list) else (1, 0):
            joined = [rows + missing * (b == side) for b, rows in enumerate(branches)]
            candidates.append(Candidate(feature, test, joined, side))
    if placing and known:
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
    return first_best(candidates, lambda c: c.gain) if candidates else None


def best_split(rows, options):
    present = sorted({row[1] for row in rows})
    options.ordering_classes = present[:1] if len(present) == 2 else present
    found = [best_of_feature(rows, feature, options) for feature in range(len(options.nominal))]
    found = [candidate for candidate in found if candidate]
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
    for branch in split.branches:
        share = weight(branch) / sum(map(weight, split.branches))
        if options.missing == "fractional":
            branch = branch + [(x, y, w * share, part * share) for x, y, w, part in shared]
        children.append(grow(branch, options, depth + 1))
    return counts(rows, options.n_classes), split, children


def predict(nodes, values, node=0, source=0):
    """A row's probabilities, by the documented meaning of a tree's `nodes`."""
    source = node if nodes.weight[node] > 0 else source
    if nodes.kind[node] == "leaf":
        return nodes.counts[source] / nodes.weight[source]
    value, first = values[nodes.feature[node]], nodes.first_child[node]
    if math.isnan(value) and nodes.missing_branch[node] < 0:
        return sum(
            nodes.weight[child] / nodes.weight[node] * predict(nodes, values, child, source)
            for child in range(first, first + nodes.n_children[node])
        )
    if math.isnan(value):
        branch = nodes.missing_branch[node]
    elif nodes.kind[node] == "cut":
        branch = int(value > nodes.cut[node])
    else:
        branch = int(value if nodes.kind[node] == "multiway" else value not in nodes.listed(node))
    return predict(nodes, values, first + branch, source)
