"""A model as one SELECT, in stages: code the columns, add up the votes, choose the class."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .._core.tree.flat_tree import KIND_LEAF
from .._util import Array, check_flag
from ..models.calibration import offset
from ..models.forest import Forest
from ..models.rule_list import RuleList
from ..models.tree import Tree
from ._binary import leaf_outputs
from ._cases import MOST_OPERANDS, TreeCases, too_large
from ._common import Exportable, check_unknown, find_model, refuse_sharing, wants_heaviest
from ._dialects import Dialect
from ._sql_columns import coded
from ._sql_size import Size

_MOST_STAGES, _MOST_COLUMNS = 100, 1600
_TOO_MANY_TERMS = f"it adds up over {_MOST_STAGES * MOST_OPERANDS:,} trees or leaves"
# These keep a database from working out a stage's columns anew at each mention.
_FENCES = {"sqlite": " LIMIT -1 OFFSET 0", "duckdb": "", "postgresql": " OFFSET 0"}
# PostgreSQL compiles a query that it expects to be costly, and on a long one that takes minutes and
# cannot be cancelled. It guesses that each limit it cannot read keeps a tenth of the rows.
_MOST_TO_COMPILE = 50_000
_SEEM_FEW = "/* These limits drop no row. They keep the JIT compiler off. */"
_UNKNOWN_LIMIT = " LIMIT (SELECT NULL::bigint)) AS t"


def to_sql(
    model: Exportable,
    *,
    table: str | Sequence[str] = "data",
    dialect: str = "sqlite",
    probabilities: bool = False,
    keep: Sequence[str] = (),
    missing: str = "exact",
) -> str:
    """A SELECT with a row for each of the table's, whose first column is the `prediction`.

    Parameters
    ----------
    table : str or sequence of str
        A name, taken as written; or its parts, such as `("sales", "orders")`.
    dialect : {"sqlite", "duckdb", "postgresql"}
    probabilities : bool
        Add a column `p(class)` for each class.
    keep : sequence of str
        Columns of the table to add at the end, such as its key. SQL promises no order of rows.
    missing : {"exact", "heaviest"}
        Where the model shares a missing value among branches, "heaviest" sends it down that one
        alone. The query is much shorter, but can differ from `predict` on such rows.
    """
    found = find_model(model, "to_sql")
    check_unknown(found, "SQL")
    query = _Query(Dialect(dialect, found.schema), [keep] if isinstance(keep, str) else list(keep))
    wanted, heaviest = check_flag("probabilities", probabilities), wants_heaviest(missing)
    if wanted and found.schema._regression:
        raise ValueError("A regression model has no probabilities.")
    columns: Iterable[str]
    if isinstance(found, RuleList):
        columns = _of_rules(found, query.dialect)
    elif isinstance(found, Tree) and (heaviest or not found._shares_missing):
        columns = _of_tree(found, query, wanted)
    else:
        columns = _of_sums(found, query, heaviest, wanted)
    names = ["prediction", *(f"p({label})" for label in found.schema.classes.tolist() if wanted)]
    selected = list(zip(names, map(query.size.add, columns), strict=False))
    return query.write(selected, [table] if isinstance(table, str) else list(table))


class _Query:
    def __init__(self, dialect: Dialect, keep: list[str]) -> None:
        self.dialect, self.keep, self.size = dialect, keep, Size()
        self.stages: list[dict[str, str]] = []  # the columns that each works out

    def write(self, selected: list[tuple[str, str]], table: list[str]) -> str:
        dialect, name = self.dialect, self.dialect.name
        features = {dialect.alias(j): coded(dialect, j) for j in sorted(dialect.used)}
        kept = {f"sapwood_kept_{k}": f"t.{name(column)}" for k, column in enumerate(self.keep)}
        selected += zip(self.keep, kept, strict=True)
        first = features | kept or {"sapwood_row": "1"}
        carried = [*first, *(self.stages[0] if self.stages else ())]
        dialect.check_distinct(carried)
        if max(len(carried), len(selected)) > _MOST_COLUMNS or len(features) > 4 * MOST_OPERANDS:
            raise too_large("it needs too many columns")
        if len(self.stages) > _MOST_STAGES:
            raise too_large(_TOO_MANY_TERMS)
        source, steps = ".".join(map(name, table or [""])) + " AS t", []
        size = self.size.written + sum(map(len, features.values()))
        if dialect.kind == "postgresql" and size > _MOST_TO_COMPILE:
            source = f"{_SEEM_FEW}\n  {'(SELECT * FROM ' * 8}{source}{_UNKNOWN_LIMIT * 8}"
        for number, stage in enumerate([first, *self.stages]):
            passed = [name(column) for column in first if number]
            columns = ",\n  ".join(passed + [f"{sql} AS {name(c)}" for c, sql in stage.items()])
            steps.append(
                f"sapwood_{number} AS (SELECT\n  {columns}\nFROM {source}{_FENCES[dialect.kind]})"
            )
            source = f"sapwood_{number}"
        columns = ",\n  ".join(f"{sql} AS {name(column)}" for column, sql in selected)
        return "WITH " + ",\n".join(steps) + f"\nSELECT\n  {columns}\nFROM {source}"


def _of_rules(model: RuleList, dialect: Dialect) -> Iterator[str]:
    premises = [" AND ".join(map(dialect.holds, premise)) for premise in model._premises]
    for results in [model._answers(model._shares), *model._shares.T]:
        *thens, default = map(dialect.value, results.tolist())
        whens = [f"WHEN {when} THEN {then}" for when, then in zip(premises, thens, strict=True)]
        yield "\n    ".join(["CASE", *whens, f"ELSE {default}\n  END"]) if whens else default


def _of_tree(tree: Tree, query: _Query, probabilities: bool) -> Iterator[str]:
    dialect, outputs = query.dialect, tree._outputs(np.arange(tree._flat.n_nodes))
    query.size.expect(tree, outputs if tree.schema._regression else tree._choose(outputs)[:, None])
    if probabilities:
        query.size.expect(tree, outputs)
    cases = TreeCases(tree, dialect, True)
    for results in [tree._answers(outputs), *outputs.T]:
        yield cases.case(list(map(dialect.value, results.tolist())))


def _votes(tree: Tree, hard: bool) -> Array:
    return leaf_outputs(tree, np.arange(tree._flat.n_nodes), hard)


def _foresee(model: Tree | Forest, size: Size, heaviest: bool) -> None:
    """Refuse sums that are sure to be too long, before any is written."""
    n_terms = np.zeros(len(model.schema.classes) or 1, int)
    for tree in model._members():
        votes = _votes(tree, model._hard)
        if heaviest or not tree._shares_missing:
            size.expect(tree, votes)
            n_terms += 1
        elif model._hard:
            raise refuse_sharing("SQL with hard voting")
        else:
            n_terms += np.count_nonzero(votes[tree._flat.nodes["kind"] == KIND_LEAF], axis=0)
        if n_terms.max() > _MOST_STAGES * MOST_OPERANDS:
            raise too_large(_TOO_MANY_TERMS)


def _terms(tree: Tree, dialect: Dialect, hard: bool, heaviest: bool) -> Iterator[tuple[int, str]]:
    """What the tree adds to each class's sum, in order."""
    cases, zero = TreeCases(tree, dialect, heaviest), dialect.real(0.0)
    outputs = _votes(tree, hard)
    if heaviest or not tree._shares_missing:
        for label, results in enumerate(outputs.T.tolist()):
            yield label, cases.case(list(map(dialect.real, results)))
        return
    for reaches, factors, output in cases.terms(outputs):
        for label in np.flatnonzero(output).tolist():
            share = factors + dialect.real(float(output[label]))
            yield label, f"CASE WHEN {reaches} THEN {share} ELSE {zero} END"


def _of_sums(model: Tree | Forest, query: _Query, heaviest: bool, probabilities: bool) -> list[str]:
    dialect, trees = query.dialect, model._members()
    labels = model.schema.classes.tolist() or [None]
    _foresee(model, query.size, heaviest)
    terms: list[list[str]] = [[] for _ in labels]
    for tree in trees:
        for label, term in _terms(tree, dialect, model._hard, heaviest):
            terms[label].append(query.size.add(term))
    sums = [f"sapwood_sum_{label}" for label in range(len(labels))]
    for start in range(0, max(map(len, terms)), MOST_OPERANDS):
        parts = (
            [name if start else dialect.real(0.0), *own[start : start + MOST_OPERANDS]]
            for name, own in zip(sums, terms, strict=True)
        )
        query.stages.append(dict(zip(sums, map("\n  + ".join, parts), strict=True)))
    if len(trees) > 1:
        query.stages.append({name: f"{name} / {dialect.real(float(len(trees)))}" for name in sums})
    if model.schema._regression:
        return sums
    tolerance = model._tolerance if isinstance(model, Tree) else 0.0
    order = model.schema.class_order if tolerance else range(len(labels))
    best, limit = dialect.greatest(sums), dialect.real(tolerance)
    whens = (f"WHEN {best} - {sums[c]} <= {limit} THEN {dialect.value(labels[c])}" for c in order)
    prediction = "\n    ".join(itertools.chain(["CASE"], whens)) + "\n  END"
    if probabilities and isinstance(model, Forest) and model.power is not None:
        return [prediction, *_calibrated(sums, model.power, query)]
    return [prediction, *sums]


def _calibrated(means: list[str], power: float, query: _Query) -> list[str]:
    if len(means) > 4 * MOST_OPERANDS:
        raise too_large("it calibrates too many classes")
    real = query.dialect.real
    raised = [f"POWER({name} + {real(offset(len(means)))}, {real(power)})" for name in means]
    query.stages.append({name: name for name in means} | {"sapwood_total": "\n  + ".join(raised)})
    return [f"{own} / sapwood_total" for own in raised]
