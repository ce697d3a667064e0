import numbers
import statistics

import numpy as np

from .._core import pruning
from .._core.raising import Raising
from .._core.team import Team
from .._util import check_flag
from ..data.dataset import Dataset
from ..models.tree import Tree
from ._base import Assessment, Pruner

_BRIEF_ROW_LEVELS = 50_000


class EBP(Pruner):
    """C4.5's error-based pruning (Quinlan 1993), as Weka's J48 does it.

    From the leaves up, a subtree gives way to a leaf, or to its own heaviest branch, if that
    has about as few errors by an upper confidence limit.

    Parameters
    ----------
    confidence : float, default=0.25
        Above 0 and at most 0.5; less prunes more.
    subtree_raising : bool, default=True
        Also try the heaviest branch. This needs the training rows.
    """

    def __init__(self, confidence: float = 0.25, subtree_raising: bool = True) -> None:
        self.confidence = confidence
        self.subtree_raising = subtree_raising

    def _needs_rows(self) -> bool:
        return self.subtree_raising

    def _check_parameters(self) -> None:
        check_flag("subtree_raising", self.subtree_raising)
        if not isinstance(self.confidence, numbers.Real) or not 0 < self.confidence <= 0.5:
            raise ValueError(
                f"confidence must be above 0 and at most 0.5, not {self.confidence!r}."
            )

    def _assess(self, tree: Tree, rows: Dataset | None) -> Assessment:
        level = float(self.confidence)
        confidence = {"level": level, "z": -statistics.NormalDist().inv_cdf(level)}
        if not self.subtree_raising:
            (as_leaf, as_subtree), decisions = pruning.error_based(tree._totals, confidence)
            return Assessment({"as_leaf": as_leaf, "as_subtree": as_subtree}, decisions)
        if rows is None:
            raise ValueError(
                "Subtree raising needs the training rows: pass X and y, or use "
                "EBP(subtree_raising=False)."
            )
        grown_on = tree._totals.counts(np.zeros(1, np.intp))[0]
        given = np.bincount(rows._labels, rows._weights, len(grown_on))
        # C4.5 drops shares under a millionth, so its counts can fall a little short.
        if not np.allclose(given, grown_on, rtol=1e-4, atol=0):
            raise ValueError(
                "These are not the rows that the tree was grown on: their class weights differ. "
                "If training used sample_weight or class_weight, pass both as sample_weight."
            )
        team = Team(1, brief=len(rows._labels) * tree.depth <= _BRIEF_ROW_LEVELS)
        raising = Raising(
            tree._flat, rows._columns, rows._labels, rows._weights, confidence, team.stop
        )
        team.run(raising.run, 1)
        pruned, estimates, decisions = raising.result()
        names = ("as_leaf", "as_subtree", "as_branch")
        return Assessment(dict(zip(names, estimates, strict=True)), decisions, pruned)
