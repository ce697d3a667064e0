import numbers

from .._core.prune import reduced_error
from .._util import check_flag, counted
from ..models.tree import Tree
from ._base import Assessment, Evidence, Grown, Pruner, Training
from ._folds import Split, hold_out
from ._rows import validation_errors


class REP(Pruner):
    """Reduced-error pruning (Quinlan 1987).

    A subtree becomes a leaf if that makes no more errors on validation rows, which must have
    taken no part in growth. Give them as `X_val` and `y_val`; as an estimator's `pruner`, it can
    also hold some out itself. In regression, errors are squared errors.

    Parameters
    ----------
    greedy : bool, default=False
        Keep cutting the subtree that saves most errors (Mitchell 1997). The default works from
        the leaves up, and finds the smallest pruning with the fewest errors.
    validation_fraction : float, default=1/3
        The share of each class to hold out if no validation rows are given.

    Examples
    --------
    >>> from sapwood import ID3Classifier
    >>> from sapwood.prune import REP
    >>> tree = ID3Classifier().fit([[1], [2], [3], [4]], ["a", "a", "b", "a"]).model_
    >>> tree.n_leaves, REP().prune(tree, X_val=[[3]], y_val=["a"]).n_leaves
    (3, 1)
    """

    _counts_weight, _regresses = False, True

    def __init__(self, greedy: bool = False, validation_fraction: float = 1 / 3) -> None:
        self.greedy = greedy
        self.validation_fraction = validation_fraction

    def _check_parameters(self) -> None:
        check_flag("greedy", self.greedy)
        fraction = self.validation_fraction
        if not isinstance(fraction, numbers.Real) or not 0 < fraction < 1:
            raise ValueError(f"validation_fraction must be between 0 and 1, not {fraction!r}.")

    def _validates(self) -> bool:
        return True

    def _hold_out(self, training: Training) -> Split:
        return hold_out(training.dataset._strata, self.validation_fraction, training.random())

    def _fit(self, training: Training) -> Grown:
        if training.validation is not None:
            return super()._fit(training)
        labels, (kept, held) = training.dataset._strata, self._hold_out(training)
        if not len(kept) or not len(held):
            raise ValueError(
                f"REP cannot hold out {self.validation_fraction:.3g} of "
                f"{counted(len(labels), 'sample')}, and have rows both to grow on and to prune by."
            )
        grown = training.grow(kept)
        evidence = Evidence(validation=training.dataset._take(held))
        return grown._replace(tree=self._prune(grown.tree, evidence))

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        if evidence.validation is None:
            raise ValueError(
                "REP needs rows that the tree was not grown on: pass X_val and y_val, or fit an "
                "estimator with pruner='rep', which holds some out."
            )
        errors = validation_errors(tree, evidence.validation)
        as_subtree, decisions = reduced_error.reduced_error(tree._flat, errors, self.greedy)
        return Assessment({"as_leaf": errors[0], "as_subtree": as_subtree}, decisions)
