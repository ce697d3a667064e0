"""Tells early that a query will be too long, which writing it would take many seconds to show."""

from collections.abc import Sequence

import numpy as np

from .._core.tree.flat_tree import KIND_CUT, KIND_LEAF
from .._util import Array
from ..models.tree import Tree
from ._cases import too_large

MOST_CHARACTERS = 20_000_000
_BARE_WHEN = len('\n    WHEN "" >  THEN ')
_SAMPLE = 200
# A projection waits for enough lines, discounts long lists, and leaves room for error.
_LEAST_LINES, _LONGEST_LINE, _CAUTION = 2000, 200, 0.85


def count_whens(tree: Tree, results: Array) -> int:
    """The fewest WHENs in a CASE for each column of `results`, which has a row for each node.

    Of two neighbouring branches that predict differently, at most one is the ELSE.
    """
    parents = tree._parents
    differs = ~np.isclose(results[2:], results[1:-1], rtol=1e-9, atol=0)
    differs &= (parents[2:] == parents[1:-1])[:, None]
    changes = (np.bincount(parents[2:][column]) for column in differs.T)
    return sum(int(((counts + 1) // 2).sum()) for counts in changes)


def least_width(tree: Tree, results: Array) -> float:
    """About the characters in a WHEN's own line, before it is indented or lists categories."""
    nodes, names = tree._flat.nodes, tree.schema.feature_names
    tests, values = _some(nodes[nodes["kind"] != KIND_LEAF]), 1.0
    if not len(tests):
        return 0.0
    cuts = np.where(tests["kind"] == KIND_CUT, tests["cut"], 0).tolist()
    conditions = _mean_length([names[j] for j in tests["feature"]]) + _mean_length(cuts)
    if tree.schema._regression:
        values = _mean_length(_some(results[nodes["kind"] == KIND_LEAF, 0]).tolist())
    return _BARE_WHEN + conditions + values


def _some(items: Array) -> Array:
    return items[:: len(items) // _SAMPLE + 1]


def _mean_length(items: Sequence[object]) -> float:
    return sum(len(str(item)) for item in items) / len(items)


class Size:
    """The characters written so far, and the WHENs that are still to come."""

    def __init__(self) -> None:
        self.written = 0
        self._least = 0.0
        self._expected_whens = self._whens = self._counted = 0

    def expect(self, tree: Tree, results: Array) -> None:
        n_whens = count_whens(tree, results)
        self._expected_whens += n_whens
        self._least += n_whens * least_width(tree, results)
        _check(self._least * _CAUTION)

    def add(self, expression: str) -> str:
        self.written += len(expression)
        _check(self.written)
        if self._expected_whens > self._whens:
            lines = expression.split("\n")
            self._whens += expression.count("WHEN ")
            self._counted += sum(min(len(line) + 1, _LONGEST_LINE) for line in lines)
            if self._whens >= _LEAST_LINES:
                to_come = (self._expected_whens - self._whens) * self._counted / self._whens
                _check(self.written + to_come * _CAUTION)
        return expression


def _check(n_characters: float) -> None:
    if n_characters > MOST_CHARACTERS:
        raise too_large(f"it takes over {MOST_CHARACTERS:,} characters")
