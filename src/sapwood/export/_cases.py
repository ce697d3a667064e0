"""A tree as SQL expressions: one CASE or, where it shares missing values, a term for each leaf."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._core.tree.flat_tree import KIND_LEAF
from .._util import Array
from ..models.branches import EMPTY, Branch, Clause, joined, merged
from ..models.tree import Tree
from ._dialects import Dialect

MOST_OPERANDS = 200
# SQLite's parser before 3.46 holds 100 open constructs, and a CASE opens six.
_MOST_NESTING = {"sqlite": 12, "duckdb": 40, "postgresql": 40}


def too_large(reason: str) -> ValueError:
    return ValueError(
        f"This model is too large for SQL: {reason}. Prune it, limit its depth or trees, or use "
        "to_onnx."
    )


class _Case(NamedTuple):
    """`whens` are in reverse, so that a parent can add its own to them."""

    whens: list[tuple[Clause, "_Case"]]
    otherwise: str
    nesting: int = 0


class TreeCases:
    def __init__(self, tree: Tree, dialect: Dialect, heaviest: bool) -> None:
        self.tree, self.dialect = tree, dialect
        tests = np.flatnonzero(tree._flat.nodes["kind"] != KIND_LEAF).tolist()
        self._branches = {index: _tidy(tree._branches(index, heaviest)) for index in tests}

    def case(self, results: Sequence[str], indent: str = "  ") -> str:
        """What is in `results` for the node that a row ends at, where no missing value is shared.

        The branch that nests deepest goes last, where it needs no CASE of its own. So nesting grows
        with the logarithm of the leaves, however deep the tree.
        """
        cases: dict[int, _Case] = {}
        for index, options in reversed(self._branches.items()):
            below = [
                (clause, cases.pop(k, _Case([], results[index if k == EMPTY else k])))
                for clause, k in options
            ]
            last = max(reversed(below), key=lambda pair: pair[1].nesting)[1]
            others = [
                pair for pair in below if pair[1] is not last and (pair[1].whens or pair[1] != last)
            ]
            last.whens.extend(reversed(others))
            nesting = max([last.nesting, *(case.nesting + 1 for _, case in others)])
            cases[index] = _Case(last.whens, last.otherwise, nesting)
        root = cases.get(0) or _Case([], results[0])
        if root.nesting > _MOST_NESTING[self.dialect.kind]:
            raise too_large(f"{self.dialect.kind} cannot nest CASE {root.nesting} deep")
        return self._write(root, indent)

    def _write(self, case: _Case, indent: str) -> str:
        if not case.whens:
            return case.otherwise
        inner = indent + "  "
        lines = [
            f"WHEN {self.dialect.holds(clause)} THEN {self._write(then, inner)}"
            for clause, then in reversed(case.whens)
        ]
        return f"\n{inner}".join(["CASE", *lines, f"ELSE {case.otherwise}"]) + f"\n{indent}END"

    def terms(self, outputs: Array) -> Iterator[tuple[str, str, Array]]:
        """For each leaf: whether a row reaches it, the factors of its weight, and its outputs.

        Leaves and factors are in the order that `predict` takes them, which gives the same bits.
        """
        dialect, one = self.dialect, self.dialect.real(1.0)
        waiting: list[tuple[int, int, tuple[Clause, ...], tuple[str, ...]]] = [(0, 0, (), ())]
        while waiting:
            index, parent, clauses, factors = waiting.pop()
            if len(factors) > MOST_OPERANDS:
                raise too_large(f"a missing value can be shared at over {MOST_OPERANDS} levels")
            if index not in self._branches:
                reaches = " AND ".join(map(dialect.holds, clauses)) or "TRUE"
                yield reaches, "".join(factors), outputs[parent if index == EMPTY else index]
                continue
            is_shared = not any(clause.missing for clause, _ in self._branches[index])
            for clause, child in self._branches[index]:
                factor = ""
                if is_shared and child != EMPTY and (share := float(self.tree._fractions[child])):
                    clause, column = clause._replace(missing=True), dialect.column(clause.feature)
                    factor = (
                        f"CASE WHEN {column} IS NULL THEN {dialect.real(share)} ELSE {one} END * "
                    )
                waiting.append((child, index, merged([*clauses, clause]), (*factors, factor)))


def _tidy(options: list[Branch]) -> list[Branch]:
    """With the empty branches as one."""
    empty = [branch for branch in options if branch.child == EMPTY]
    kept = [branch for branch in options if branch.child != EMPTY]
    return [*kept, Branch(joined(empty), EMPTY)] if empty else kept
