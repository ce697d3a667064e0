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
