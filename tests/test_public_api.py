"""The public names, signatures and flags. A line of public_api.txt may gain, but never lose."""

import argparse
import dataclasses
import inspect
import re
from pathlib import Path

import sapwood
import sapwood.dask
from sapwood.cli._main import _parser
from sapwood.models.conditions import Condition
from sapwood.models.explanation import Explanation, Route, Step
from sapwood.models.nodes import Nodes
from sapwood.models.rules import Rule, Rules, TreeRules

RETURNED = [Condition, Explanation, Nodes, Route, Rule, Rules, Step, TreeRules]


def signature(function):
    whole = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in whole.parameters.values()]
    text = str(inspect.Signature([p for p in parameters if p.name not in ("self", "cls")]))
    return text.replace("'", '"')


def members(name, kind):
    """Methods, properties and fields, but not scikit-learn's own, which depend on its version."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("sapwood")]
    names = {n for base in own for n, value in vars(base).items() if hasattr(value, "__get__")}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    for member in sorted(names):
        if member[0] != "_" and not re.fullmatch(r"set_\w+_request", member):
            value = getattr(kind, member, None)
            yield f"{name}.{member}{signature(value) if callable(value) else ''}"


def surface():
    for module in (sapwood, sapwood.prune, sapwood.export, sapwood.dask):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            has_signature = callable(value) and value is not sapwood.DataWarning
            yield name + (signature(value) if has_signature else "")
            yield from members(name, value) if inspect.isclass(value) else ()
    for kind in RETURNED:
        yield from members(kind.__name__, kind)
    yield from (
        f"Nodes.{name}" for name in vars(sapwood.Tree.from_counts([1]).nodes) if name[0] != "_"
    )
    (commands,) = (a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        for action in command._actions:
            choices = f" {{{' '.join(action.choices)}}}" if action.choices else ""
            yield f"sapwood {name} {' '.join(action.option_strings) or action.metavar}{choices}"


def test_the_public_surface_is_the_listed_one():
    listed = Path(__file__).with_name("public_api.txt").read_text("utf-8").splitlines()
    assert sorted(surface()) == listed
