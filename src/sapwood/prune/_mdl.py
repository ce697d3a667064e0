import numpy as np

from .._core.prune import count_based
from .._core.tree.flat_tree import KIND_LEAF, KIND_MULTIWAY
from ..models.tree import Tree
from ._base import Assessment, Evidence, Pruner
from ._rows import check_grown_on, send_down


class MDL(Pruner):
    """Minimum description length pruning, after Mehta, Rissanen and Agrawal (1995).

    From the leaves up, a subtree becomes a leaf if its training labels take no more bits to write
    down in that one leaf than with the subtree's tests and leaves.

    A test's length depends on how many values it was chosen from. Single trees grown by sapwood
    record that; for any other, pass the training rows.

    Examples
    --------
    >>> from sapwood import Tree
    >>> from sapwood.prune import MDL
    >>> tree = Tree.from_counts("([8,4] [7,1] [1,3])")  # class counts
    >>> MDL().report(tree).loc[0, "decision"]
    'keep'
    """

    def _needs_rows(self, tree: Tree) -> bool:
        nodes = tree._flat.nodes
        chose_among_values = (nodes["kind"] != KIND_LEAF) & (nodes["kind"] != KIND_MULTIWAY)
        return bool(chose_among_values.any() and not nodes["n_values"][chose_among_values].any())

    def _assess(self, tree: Tree, evidence: Evidence) -> Assessment:
        nodes = tree._flat.nodes
        if self._needs_rows(tree):
            if evidence.training is None:
                raise ValueError(
                    "MDL needs the number of values that each test was chosen from, which only "
                    "sapwood's single trees record. Pass the training rows as X and y."
                )
            check_grown_on(tree, evidence.training)
            nodes = send_down(tree, evidence.training)[0].nodes
            if not np.array_equal(nodes["n_children"], tree._flat.nodes["n_children"]):
                raise ValueError("These are not the rows that the tree was grown on.")
        bits, decisions = count_based.description_length(tree._stats, nodes["n_values"].copy())
        return Assessment({"as_leaf": bits[0], "as_subtree": bits[1]}, decisions)
