"""The table of what each feature offered at a node, and why the others lost."""

import collections
import dataclasses
import math
from typing import Any

import numpy as np
import pandas as pd

from .._core.grow.node_scores import LIMITS
from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF, KIND_SUBSET
from .._util import check_integer, counted, name_some, option
from ..models.branches import Bound, Clause
from ..models.multi_output import MultiOutput
from ..models.phrases import show, show_threshold
from ..models.tree import Tree
from ..models.wording.paths import path_through
from ..training.grower import row_count
from ..training.settings import GrowthSettings
from .node_rows import ArrivingRows, draws_at_random, is_choice, rows_at_node

Test = dict[str, Any]  # as `NodeScores.best_test` gives it

_COLUMNS = ["gain", "split_info", "gain_ratio", "threshold", "chosen"]
_COLUMNS += ["penalty", "raised", "test", "reason"]
_TOO_SMALL = "would leave too few rows in a branch"
# What is said of a test that appears only when this one of the `LIMITS` is lifted.
_HELD_BACK = {
    "significance": "fails the chi-square test",
    "monotonic": "would break a monotonic constraint",
    "shrinkage": "its categories differ no more than by chance",
    "minimum": _TOO_SMALL,
    "c45": _TOO_SMALL,
}
_RAISED = "moved here by subtree raising; it was chosen lower down, on fewer rows"
_MOST_VALUES = 8


def split_report(
    settings: GrowthSettings,
    tree: Tree | MultiOutput,
    X: Any,
    y: Any,
    sample_weight: Any,
    node: int,
    feature: str | int | None,
) -> pd.DataFrame:
    """See the estimators' method. The frame's `attrs` describe the node."""
    if isinstance(tree, MultiOutput):
        raise ValueError("split_report explains the splits of one output, and this tree has more.")
    j = None if feature is None else _find_numeric(tree, feature)
    candidates = NodeCandidates(
        settings, tree, rows_at_node(settings, tree, X, y, sample_weight, node)
    )
    if j is None:
        index = pd.Index(tree.schema.feature_names, name="feature")
        report = pd.DataFrame(list(map(candidates.feature_row, range(len(index)))), index, _COLUMNS)
    else:
        report = pd.DataFrame(candidates.cut_rows(j), columns=_COLUMNS).rename_axis("cut")
    types = dict.fromkeys([*_COLUMNS[:4], "penalty"], float) | {"chosen": bool, "raised": bool}
    report = report.astype(types)
    report.attrs = {
        "node": int(node),
        "path": path_through(tree, candidates.arriving.steps),
        "weight": candidates.weight,
        "ranked_by": candidates.measure,
        "average_gain": candidates.average if candidates.needs_average else None,
    }
    return report


def _find_numeric(tree: Tree, feature: str | int) -> int:
    names = tree.schema.feature_names
    if not isinstance(feature, str) and check_integer("feature", feature, 0) < len(names):
        feature = names[feature]
    if feature not in names:
        raise ValueError(f"There is no feature {feature!r}. The tree has {name_some(names)}.")
    if tree.schema.kinds[names.index(feature)] == "nominal":
        raise ValueError(f"{feature!r} has categories, and only numbers and times have cuts.")
    return names.index(feature)


class NodeCandidates:
    """The features at one node. The `winner` is the one that growth would choose there, or -1."""

    def __init__(self, settings: GrowthSettings, tree: Tree, arriving: ArrivingRows) -> None:
        self.settings, self.tree = settings, tree
        self.arriving, self.scores = arriving, arriving.scores
        self.node = tree._flat.nodes[arriving.stored]
        self.tested = -1 if self.node["kind"] == KIND_LEAF else int(self.node["feature"])
        self.weight = float(self.scores.rows()[1].sum())
        self.winner, self.average, self.margin = self.scores.choose()
        self.best = self.scores.best_test(self.winner) if self.winner >= 0 else None
        self.is_usual = is_choice(tree, arriving.stored, self.scores)
        self.has_costs = settings.feature_costs is not None
        self.measure = "gain ratio" if settings.criterion == "gain_ratio" else "gain"
        self.needs_average = not self.has_costs and (settings.is_c45 or self.measure != "gain")
        if self.has_costs:
            self.measure = "gain for its cost"
        self.wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)

    def feature_row(self, j: int) -> dict[str, Any]:
        if j == self.tested and not self.is_usual:
            return self._row(j, self._own_test(), self._why_unusual(), chosen=True)
        if (test := self.scores.best_test(j)) is None:
            return self._row(j, *self._held_back(j))
        if j == self.tested:
            return self._row(j, test, self._why_chosen(), chosen=True)
        if j == self.winner:
            return self._row(j, test, f"the best here, but {self._why_not_taken()}")
        return self._row(j, test, self._why_lost(j, test) + self._better_test(j, test))

    def cut_rows(self, j: int) -> list[dict[str, Any]]:
        best, allowed, n_cuts = self.scores.best_test(j), self._cuts(j, 0), self._count_cuts(j)
        monotonic = self._cuts(j, LIMITS.index("monotonic") + 1)
        cuts, rows = self._cuts(j, len(LIMITS)) | allowed, []
        if best is not None:
            cuts[best["cut"]] = allowed[best["cut"]] = best
        lower = [cut for cut, test in cuts.items() if test["left"] <= self.node["cut"]]
        own = max(lower, default=None) if j == self.tested else None
        for cut, test in sorted(cuts.items()):
            chosen, reason = cut == own, ""
            if cut not in allowed:
                held_by = "c45" if self.settings.is_c45 else "minimum"
                reason = self._why_barred("monotonic" if cut in monotonic else held_by)
            elif best is not None and cut == best["cut"]:
                reason = "the best cut of this feature"
            if chosen and self.is_usual:
                reason = "chosen"
            elif chosen:
                test, reason = self._own_test() or test, self._why_unusual()
            rows.append(self._row(j, self._charged(test, n_cuts), reason, chosen=chosen))
        return rows

    def _cuts(self, j: int, n_lifted: int) -> dict[float, Test]:
        """By their stored cut, each with its better side for missing values."""
        found: dict[float, Test] = {}
        for test in self.scores.all_cuts(j, n_lifted):
            if test["cut"] not in found or test["gain"] > found[test["cut"]]["gain"] + 1e-12:
                found[test["cut"]] = test
        return found

    def _count_cuts(self, j: int) -> int:
        """The admissible ones, with missing values on whichever side admits more."""
        sides = collections.Counter(test["missing"] for test in self.scores.all_cuts(j))
        return max(sides.values(), default=0)

    def _charged(self, test: Test, n_cuts: int) -> Test:
        """One of `all_cuts`, less C4.5's penalty for the choice among `n_cuts`."""
        if not self.settings.is_c45 or "n_cuts" in test:
            return test
        charged = test | {"n_cuts": n_cuts}
        return charged | {"gain": test["gain"] - self._penalty(charged)}

    def _penalty(self, test: Test) -> float:
        is_threshold = test["kind"] == KIND_CUT and test["cut"] < math.inf
        return math.log2(test.get("n_cuts") or 1) / self.weight if is_threshold else 0.0

    def _split_info(self, test: Test) -> float:
        """Rows that are shared among the branches count as one more."""
        shares = np.array([*test["weights"], self.weight - sum(test["weights"])]) / self.weight
        shares = shares[shares > 1e-12]
        return float(-(shares * np.log2(shares)).sum()) + 0.0

    def _row(self, j: int, test: Test | None, reason: str, chosen: bool = False) -> dict[str, Any]:
        row = {"chosen": chosen, "raised": chosen and self.arriving.is_raised, "reason": reason}
        if test is None:
            return row | {"gain": 0.0, "split_info": 0.0, "penalty": 0.0, "test": ""}
        split_info = self._split_info(test)
        return row | {
            "gain": test["gain"],
            "split_info": split_info,
            "gain_ratio": test["gain"] / split_info if split_info else math.nan,
            "threshold": test.get("threshold", math.nan),
            "penalty": self._penalty(test),
            "test": self._in_words(j, test),
        }

    def _in_words(self, j: int, test: Test) -> str:
        """What the first branch asks, or how many branches have rows."""
        if test["kind"] == KIND_SUBSET:
            clause = Clause(j, categories=tuple(test["members"]))
        elif test["kind"] != KIND_CUT:
            return counted(sum(map(bool, test["weights"])), "branch", "branches")
        elif test["cut"] == math.inf:
            clause = Clause(j)
        else:
            clause = Clause(j, high=Bound(test["cut"], test["gap"]))
        return self.wording.predicate(clause._replace(missing=test["missing"] == 0))

    def _held_back(self, j: int) -> tuple[Test | None, str]:
        """Of a feature that offered no test: the one it would have, and what was in the way."""
        if self.tree.schema.categories[j] == ():
            return None, "is an identifier, or has no values"
        for n_lifted, limit in enumerate(LIMITS, 1):
            is_numeric = self.tree.schema.kinds[j] != "nominal"
            is_charged = self.settings.is_c45 and is_numeric and limit == "minimum"
            if is_charged and (cuts := self.scores.all_cuts(j)):
                n_cuts = self._count_cuts(j)
                best = self._charged(max(cuts, key=lambda test: test["gain"]), n_cuts)
                return best, f"gains no more than the penalty for trying {counted(n_cuts, 'cut')}"
            if (test := self.scores.best_test(j, n_lifted)) is not None:
                return test, self._why_barred(limit)
        return None, "the node is pure" if self._is_pure() else "does not divide these rows"

    def _why_barred(self, limit: str) -> str:
        if limit == "c45" and self.settings.min_gap:
            return f"{_TOO_SMALL}, or part values within {self.settings.min_gap:g}"
        return _HELD_BACK[limit]

    def _is_pure(self) -> bool:
        counts = self.tree._stats.counts(np.array([self.arriving.stored]))[0]
        return bool(counts[2] == 0 if self.tree.schema._regression else (counts > 0).sum() == 1)

    def _own_test(self) -> Test | None:
        """The tree's test, where that is not the winner. For a set, the best of its feature."""
        j, cut = self.tested, float(self.node["cut"])
        if self.node["kind"] == KIND_CUT and cut < math.inf:
            # A cut that was made on other rows need not lie midway between these rows' values.
            lower = [own for own in self._cuts(j, len(LIMITS)).values() if own["left"] <= cut]
            if lower:
                gap, threshold = int(self.node["gap"]), cut
                if self.tree._c45:
                    threshold = float(show_threshold(cut, gap, "numeric", self.tree._tolerance))
                stored = {"cut": cut, "gap": gap, "threshold": threshold}
                own = max(lower, key=lambda test: test["left"]) | stored
                return self._charged(own, self._count_cuts(j))
        return self.scores.best_test(j) or self._held_back(j)[0]

    def _why_chosen(self) -> str:
        among = " among those of at least average gain" if self.measure == "gain ratio" else ""
        return f"the highest {self.measure}{among}"

    def _why_unusual(self) -> str:
        if self.arriving.is_raised:
            return _RAISED
        if draws_at_random(self.settings):
            return "the best of the features, cuts or rows that were drawn at random"
        return "the tree's test, though these rows and settings would give another"

    def _why_not_taken(self) -> str:
        settings, rows = self.settings, self.scores.rows()[0]
        if self.tested >= 0:
            if self.arriving.is_raised:
                return "subtree raising moved another test here"
            return "it was not drawn" if draws_at_random(settings) else "the tree has another test"
        if len(self.arriving.steps) == settings.max_depth:
            return f"growth stops at {option('max_depth', settings.max_depth)}"
        least = row_count(settings.min_samples_split, 2, self.tree._n_rows)
        if len(rows) < least:
            return "the node has fewer rows than min_samples_split"
        share = self.weight / self.tree._weights[0]
        if self.best is not None and self.best["gain"] * share < settings.min_impurity_decrease:
            return "it gains less than min_impurity_decrease"
        if settings.max_leaf_nodes is not None:
            return f"the node was pruned, or growth had reached {option('max_leaf_nodes')}"
        return "the node was pruned" + (", or its split saved no errors" if settings.is_c45 else "")

    def _why_lost(self, j: int, test: Test) -> str:
        if self.needs_average and test["gain"] < self.average - self.margin:
            return f"its gain is below the average, {self.average:.4f}"
        if self.best is None:
            if math.isnan(self.average):
                return "C4.5 does not split where all the features left have so many values"
            return "gains nothing"
        rival = show(self.tree.schema.feature_names[self.winner])
        if self.has_costs and test["gain"] > self.best["gain"] + 1e-12:
            return f"gains more than {rival}, but costs too much"
        own, theirs = test["gain"], self.best["gain"]
        if self.has_costs:
            return f"no more gain for its cost than {rival}"
        if self.measure == "gain ratio":
            own, theirs = own / self._split_info(test), theirs / self._split_info(self.best)
        if math.isclose(own, theirs, rel_tol=1e-9, abs_tol=self.tree._tolerance):
            return f"ties with {rival}, which comes first"
        return f"lower {self.measure} than {rival}"

    def _better_test(self, j: int, test: Test) -> str:
        """A remark, if a minimum or a constraint barred a test that gains more than the winner."""
        to_beat = max(test["gain"], self.best["gain"] if self.best else 0) * (1 + 1e-9) + 1e-12
        for limit in ("monotonic", "minimum"):
            if limit == "minimum" and self.scores.is_shrunk(j):
                break  # the gains would no longer be shrunk ones
            freer = self.scores.best_test(j, LIMITS.index(limit) + 1)
            if freer is not None and freer["gain"] > to_beat:
                words = self._in_words(j, freer)
                return f"; {words} gains {freer['gain']:.4g}, but {_HELD_BACK[limit]}"
        return ""
