"""What each branch of a test asks of a row. Text, rules, pictures and exports all start here."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_MULTIWAY, MISSING_NO_BRANCH, FlatTree
from .all_but import AllBut
from .nodes import category_branches

EMPTY = -1  # in place of a child that is not stored, and predicts as its parent


class Bound(NamedTuple):
    cut: float
    gap: int  # the training values around it are at least 2^gap apart


class Clause(NamedTuple):
    """A condition on one coded feature: `low < x <= high`, or one of `categories`, or missing."""

    feature: int
    low: Bound | None = None
    high: Bound | None = None
    categories: Sequence[int] | None = None  # empty, on any feature, if no known value will do
    missing: bool = False

    def holds(self, value: float) -> bool:
        if math.isnan(value):
            return self.missing
        if self.categories is not None:
            return int(value) in self.categories
        return (not self.low or value > self.low.cut) and (not self.high or value <= self.high.cut)

    def meet(self, other: "Clause") -> "Clause":
        """Both at once, for two clauses on one feature."""
        missing = self.missing and other.missing
        if sets := [set(c.categories) for c in (self, other) if c.categories is not None]:
            return Clause(self.feature, None, None, tuple(sorted(sets[0] & sets[-1])), missing)
        low = max(filter(None, (self.low, other.low)), default=None)
        high = min(filter(None, (self.high, other.high)), default=None)
        if low and high and low.cut >= high.cut:
            return Clause(self.feature, None, None, (), missing)
        return Clause(self.feature, low, high, None, missing)

    @property
    def possible(self) -> bool:
        return self.missing or self.categories != ()


Premise = tuple[Clause, ...]  # of a rule: all must hold


class Branch(NamedTuple):
    clause: Clause
    child: int


def merged(clauses: Iterable[Clause]) -> tuple[Clause, ...]:
    """One clause for each feature, in the order of their first mention."""
    found: dict[int, Clause] = {}
    for clause in clauses:
        earlier = found.get(clause.feature)
        found[clause.feature] = clause if earlier is None else earlier.meet(clause)
    return tuple(found.values())


def branches(tree: FlatTree, index: int, *, exact: bool) -> list[Branch]:
    """The branches of a stored test, empty ones included.

    If `exact`, they say where any missing value goes, unless it is shared. Otherwise they mention
    it only where training saw one.
    """
    node = tree.nodes[index]
    feature, child, missing = int(node["feature"]), int(node["child"]), int(node["missing"])
    children = list(range(child, child + int(node["n_children"])))
    if node["kind"] == KIND_CUT and node["cut"] == math.inf:
        clauses, exact = [Clause(feature), Clause(feature, categories=())], True
    elif node["kind"] == KIND_CUT:
        bound = Bound(float(node["cut"]), int(node["gap"]))
        clauses = [Clause(feature, high=bound), Clause(feature, low=bound)]
    elif node["kind"] == KIND_MULTIWAY:
        listed = tree.members[node["start"] : node["start"] + node["size"]].tolist()
        stored, n = dict(zip(listed, children, strict=True)), int(tree.n_categories[feature])
        clauses = [Clause(feature, categories=(category,)) for category in range(n)]
        if n in stored or (exact and missing == MISSING_NO_BRANCH):
            clauses.append(Clause(feature, categories=(), missing=True))
        children = [stored.get(branch, EMPTY) for branch in range(len(clauses))]
    else:
        taken = category_branches(tree, index)
        sets = (np.flatnonzero(taken == branch).tolist() for branch in range(len(children)))
        clauses = [Clause(feature, categories=tuple(chosen)) for chosen in sets]
    if missing >= 0:
        branch = children.index(child + missing)
        if exact or node["saw_missing"] or not clauses[branch].possible:
            clauses[branch] = clauses[branch]._replace(missing=True)
    return list(map(Branch, clauses, children))


def folded_branches(tree: FlatTree, index: int, *, exact: bool) -> dict[int, Branch]:
    """As `branches`, by number, but one stands for all the categories whose branches are empty.

    It has the number of the first of them. So the work follows the stored nodes alone.
    """
    node = tree.nodes[index]
    if node["kind"] != KIND_MULTIWAY:
        return dict(enumerate(branches(tree, index, exact=exact)))
    feature, missing = int(node["feature"]), int(node["missing"])
    listed = tree.members[node["start"] : node["start"] + node["size"]].tolist()
    n, found = int(tree.n_categories[feature]), {}
    for place, number in enumerate(listed):
        takes_missing = number == n or (place == missing and (exact or bool(node["saw_missing"])))
        clause = Clause(feature, None, None, (number,) if number < n else (), takes_missing)
        found[number] = Branch(clause, int(node["child"]) + place)
    if n not in found and exact and missing == MISSING_NO_BRANCH:
        found[n] = Branch(Clause(feature, categories=(), missing=True), EMPTY)
    if empty := AllBut(range(n), tuple(number for number in listed if number < n)):
        categories = empty if len(empty) > 1 else (empty[0],)
        found[empty[0]] = Branch(Clause(feature, categories=categories), EMPTY)
    return dict(sorted(found.items()))


def joined(group: list[Branch]) -> Clause:
    """Any one of some branches of a multiway test."""
    sets = [branch.clause.categories or () for branch in group]
    listed = {c for own in sets if not isinstance(own, AllBut) for c in own}
    categories: Sequence[int] = tuple(sorted(listed))
    for own in sets:
        if isinstance(own, AllBut):
            categories = AllBut(own.items, tuple(c for c in own.absent if c not in listed))
    missing = any(branch.clause.missing for branch in group)
    return Clause(group[0].clause.feature, None, None, categories, missing)
