import numbers
import statistics

from .._core.prune import count_based
from .._core.tree.flat_tree import KIND_LEAF
from .._util import check_flag
from ..models.tree import Tree
from ._base import Assessment, Evidence, Pruner
from ._rows import check_grown_on, send_down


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

    Examples
    --------
    >>> from sapwood import Tree
    >>> from sapwood.prune import EBP
    >>> tree = Tree.from_counts("([15,1] [6,0] [9,0] [0,1])")  # class counts
    >>> EBP(subtree_raising=False).prune(tree).n_leaves
    1
    """

    def __init__(self, confidence: float = 0.25, subtree_raising: bool = True) -> None:
        self.confidence = confidence
        self.subtree_raising = subtree_raising

    def _needs_rows(self, tree: Tree) -> bool:
        return self.subtree_raising

    def _check_parameters(self) -> None:
        check_flag("subtree_raising", self.subtree_raising)
        if not isinstance(self.confidence, numbers.Real) or not 0 < self.confidence <= 0.5:
            raise ValueError(
                f"confidence must be above 0 and at most 0.5, not {self.confidence!r}."
            )

    def _confidence(self) -> dict[str, float]:
        level = float(self.confidence)
        return {"level": level, "z": -statistics.NormalDist().inv_cdf(level)}

    def _estimate(self, tree: Tree) -> float:
        """The pessimistic number of errors of the tree as it stands."""
        as_leaf = count_based.error_based(tree._stats, self._confidence())[0][0]
        return float(as_leaf[tree._flat.nodes["kind"] == KIND_LEAF].sum())

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        confidence, rows = self._confidence(), evidence.training
        if not self.subtree_raising:
            (as_leaf, as_subtree), decisions = count_based.error_based(tree._stats, confidence)
            return Assessment({"as_leaf": as_leaf, "as_subtree": as_subtree}, decisions)
        if tree._flat.values is not None:
            raise ValueError(
                "Subtree raising would undo the tree's monotonic constraints. Use "
                "EBP(subtree_raising=False)."
            )
        if rows is None:
            raise ValueError(
                "Subtree raising needs the training rows: pass X and y, or use "
                "EBP(subtree_raising=False)."
            )
        check_grown_on(tree, rows)
        pruned, estimates, decisions = send_down(tree, rows, confidence)
        names = ("as_leaf", "as_subtree", "as_branch")
        return Assessment(dict(zip(names, estimates, strict=True)), decisions, pruned)
