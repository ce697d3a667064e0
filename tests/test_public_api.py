"""The names that the released manual shows stay. Any others may change."""

import argparse
import inspect
import operator
import re
from pathlib import Path

import pytest

import sapwood
import sapwood.dask
from sapwood.cli._main import _parser
from sapwood.models.conditions import Condition
from sapwood.models.explanation import Explanation, Route, Step
from sapwood.models.rules import Rule, Rules, TreeRules

ROOT = Path(__file__).parents[1]
# What the public functions return, and the package does not name.
RETURNED = {own.__name__: own for own in (Condition, Explanation, Route, Rule, Rules, Step)}
RETURNED |= {"TreeRules": TreeRules, "Nodes": sapwood.Tree.from_counts([1]).nodes}
(COMMANDS,) = (a.choices for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))


def paragraphs():
    text = re.sub(r"#.*", "", Path(__file__).with_name("manual_names.txt").read_text("utf-8"))
    return [[part.split() for part in own.split(":")] for own in text.strip().split("\n\n")]


def flags_of(command):
    return {flag for action in COMMANDS[command]._actions for flag in action.option_strings}


def names_of(owner):
    if owner in COMMANDS:
        return flags_of(owner)
    value = RETURNED.get(owner) or operator.attrgetter(owner)(sapwood)
    names = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
    if callable(value) and value is not sapwood.DataWarning:
        names |= {f"{name}=" for name in inspect.signature(value).parameters}
    return names


@pytest.mark.parametrize("owner", sorted({owner for owners, _ in paragraphs() for owner in owners}))
def test_what_the_released_manual_shows_is_still_there(owner):
    shown = {name for owners, names in paragraphs() if owner in owners for name in names}
    assert shown - names_of(owner) == set()


def test_every_flag_in_the_manual_is_some_commands():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    shown = set(re.findall(r"(?<![\w-])--[a-z][a-z\d-]*", pages))
    assert len(shown) > 50
    assert shown - {"--version"}.union(*map(flags_of, COMMANDS)) == set()
