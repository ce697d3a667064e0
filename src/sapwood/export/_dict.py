import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.tree.flat_tree import KIND_LEAF
from ..models.branches import EMPTY, branches
from ..models.conditions import Condition
from ..models.forest import Forest
from ..models.rule_list import RuleList
from ..models.tree import Tree
from ._common import Exportable, find_model


def to_dict(model: Exportable) -> dict[str, Any]:
    """The model as plain values that are valid JSON. docs/exports.md describes them."""
    found = find_model(model, "to_dict")
    schema = found.schema
    features = []
    for j, (name, kind) in enumerate(zip(schema.feature_names, schema.kinds, strict=True)):
        # The values of a column that nothing tests are of no use, and may be private.
        known = () if kind == "nominal" and j not in found._tested else schema.categories[j]
        features.append({"name": name, "kind": kind, "categories": _listed(known)})
    shared = {"features": features, "target": schema.target, "classes": schema.classes.tolist()}
    if isinstance(found, RuleList):
        return {"type": "rules", **shared, "rules": _rules(found)}
    if isinstance(found, Forest):
        trees = [{"nodes": _nodes(tree)} for tree in found.trees]
        power = {} if found.power is None else {"power": found.power}
        return {"type": "forest", **shared, "voting": found.voting, **power, "trees": trees}
    return {"type": "tree", **shared, "nodes": _nodes(found)}


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {math.inf: "Infinity", -math.inf: "-Infinity"}.get(value)
    return value


def _listed(values: Sequence[Any] | None) -> list[Any] | None:
    return None if values is None else list(map(_plain, values))


def _condition(condition: Condition) -> dict[str, Any]:
    return {
        "feature": condition.feature,
        "low": _plain(condition.low),
        "high": _plain(condition.high),
        "categories": _listed(condition.categories),
        "missing": condition.missing,
        "text": str(condition),
    }


def _nodes(tree: Tree) -> list[dict[str, Any]]:
    stored, nodes = np.arange(tree._flat.n_nodes), list[dict[str, Any]]()
    outputs = tree._outputs(stored)
    columns = tree._weights, tree._answers(outputs), outputs, tree._numbering[0]
    for weight, answer, output, number in zip(*(own.tolist() for own in columns), strict=True):
        shares = None if tree.schema._regression else output
        figures = {"weight": weight, "prediction": answer, "probabilities": shares}
        nodes.append(figures | {"branches": [], "id": number})
    for index in stored[tree._flat.nodes["kind"] != KIND_LEAF].tolist():
        options = branches(tree._flat, index, exact=True)
        is_shared = not any(clause.missing for clause, _ in options)
        for clause, child in options:
            share = 0.0 if child == EMPTY else float(tree._fractions[child])
            branch = _condition(tree._wording.condition(clause))
            branch["missing_share"] = share if is_shared else float(clause.missing)
            nodes[index]["branches"].append(branch | {"node": None if child == EMPTY else child})
    return nodes


def _rules(model: RuleList) -> list[dict[str, Any]]:
    figures = ("prediction", "coverage", "confidence", "estimated_error")
    rules: list[dict[str, Any]] = [
        {"conditions": list(map(_condition, rule.conditions))}
        | {name: _plain(getattr(rule, name)) for name in figures}
        for rule in model.rules()
    ]
    rules.append({"conditions": [], "prediction": model.default})
    return [r | {"probabilities": p} for r, p in zip(rules, model._shares.tolist(), strict=True)]
