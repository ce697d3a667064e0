from typing import Any

import numpy as np

from .._core.prune import count_based
from .._util import Array, check_choice, check_flag, check_number, name_some
from ..models.tree import Tree
from ._base import Assessment, Evidence, Pruner


class MEP(Pruner):
    """Minimum error pruning (Niblett and Bratko 1986; Cestnik and Bratko 1991).

    From the leaves up, a subtree becomes a leaf if that leaf's expected error rate is no higher
    than the rate backed up from its children. Leaves go on predicting from their counts.

    Parameters
    ----------
    m : float, optional
        How many rows the priors are worth; more prunes more. By default the number of classes.
    priors : "uniform", "training", sequence or mapping, default="uniform"
        Class probabilities: equal, as in the training set, in the order of the tree's
        `classes`, or by class.
    strict : bool, default=False
        Keep the subtree on a tie.

    Examples
    --------
    >>> from sapwood import Tree
    >>> from sapwood.prune import MEP
    >>> tree = Tree.from_counts("([9,3] [8,1] [1,2])")  # class counts
    >>> MEP().prune(tree).n_leaves, MEP(m=50).prune(tree).n_leaves
    (2, 1)
    """

    def __init__(
        self, m: float | None = None, priors: Any = "uniform", strict: bool = False
    ) -> None:
        self.m = m
        self.priors = priors
        self.strict = strict

    def _check_parameters(self) -> None:
        check_flag("strict", self.strict)
        if self.m is not None:
            check_number("m", self.m, 0)
        if isinstance(self.priors, str):
            check_choice("priors, if text,", self.priors, ("uniform", "training"))

    def _priors(self, tree: Tree) -> Array:
        classes, given = tree.classes.tolist(), self.priors
        if isinstance(given, str):
            counts = tree._stats.counts(np.zeros(1, np.intp))[0]
            shares = counts if given == "training" else np.ones(len(classes))
            return np.asarray(shares / shares.sum())
        if hasattr(given, "keys"):  # a pandas Series too
            if set(given.keys()) != set(classes):
                raise ValueError(f"priors must have exactly the classes {name_some(classes)}.")
            given = [given[label] for label in classes]
        if not np.iterable(given) or len(given := list(given)) != len(classes):
            raise ValueError(f"priors must give a probability for each of {len(classes)} classes.")
        priors = np.array([check_number("Each of the priors", p, 0) for p in given])
        if abs(priors.sum() - 1) > 1e-6:
            raise ValueError(f"priors must add up to 1, not {priors.sum():g}.")
        return priors

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        m = len(tree.classes) if self.m is None else self.m
        (static, backed_up), decisions = count_based.minimum_error(
            tree._stats, m, self._priors(tree), self.strict
        )
        return Assessment({"as_leaf": static, "as_subtree": backed_up}, decisions)
