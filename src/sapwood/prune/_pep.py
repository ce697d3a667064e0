from .._core.prune import count_based
from .._util import check_flag
from ..models.tree import Tree
from ._base import Assessment, Evidence, Pruner


class PEP(Pruner):
    """Pessimistic error pruning (Quinlan 1987; Esposito, Malerba and Semeraro 1997).

    From the root down, a subtree becomes a leaf if that leaf's errors are within one standard
    error of the subtree's, each leaf being charged half an error more than it makes.

    Parameters
    ----------
    strict : bool, default=False
        Keep the subtree on a tie (Quinlan's `<`), rather than prune it (Esposito's `<=`).

    Examples
    --------
    >>> from sapwood import Tree
    >>> from sapwood.prune import PEP
    >>> tree = Tree.from_counts("([8,4] [7,1] [1,3])")  # class counts
    >>> PEP().report(tree).loc[[0], "as_leaf":"decision"].to_dict("records")
    [{'as_leaf': 4.5, 'as_subtree': 3.0, 'standard_error': 1.5, 'decision': 'prune'}]
    """

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict

    def _check_parameters(self) -> None:
        check_flag("strict", self.strict)

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        estimates, decisions = count_based.pessimistic_error(tree._stats, self.strict)
        return Assessment(
            dict(zip(("as_leaf", "as_subtree", "standard_error"), estimates, strict=True)),
            decisions,
            unvisited=count_based.below_pruned(tree._stats, decisions),
        )
