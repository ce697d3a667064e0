"""A share that is neither none nor all never looks it, and a class is not read as a digit."""

import re
import sys

import numpy as np
import pytest

from sapwood import RandomForestClassifier, Tree
from sapwood._util import import_extra
from sapwood.cli._terminal import importance_text
from sapwood.export import to_dot
from sapwood.models.phrases import show_share


@pytest.mark.parametrize(
    ("share", "digits", "expected"),
    [
        (0, 0, "0%"),
        (1, 1, "100.0%"),
        (0.625, 1, "62.5%"),
        (0.001, 0, "0.1%"),
        (0.004, 0, "0.4%"),
        (0.006, 0, "0.6%"),
        (0.0099, 0, "1%"),
        (0.996, 0, "99.6%"),
        (0.9996, 1, "99.96%"),
        (1 - 1e-9, 2, "99.9999999%"),
        (1 - 1e-16, 1, "100.0%"),
        (-0.00002, 1, "-0.002%"),
        (float("nan"), 1, "nan%"),
    ],
)
def test_show_share(share, digits, expected):
    assert show_share(share, digits) == expected


def test_a_picture_shows_rare_classes_and_sets_numbers_apart():
    words = re.findall(
        r"&#9632;</FONT> ([^<]*)", to_dot(Tree.from_counts("([1995,5] [999,1] [996,4])"))
    )
    assert words[2:] == ["0: 99.9%", "1: 0.1%", "0: 99.6%", "1: 0.4%"]


def test_a_rule_with_few_errors_is_not_certain():
    tree = Tree.from_counts("([99960,70] [99960,40] [0,30])", tests=[(0, 1.5)])
    assert re.findall(r"confidence (.*)\)", str(tree.rules())) == ["99.96%", "100.0%"]
    lines = str(tree.explain([None])).splitlines()
    assert lines[1] == "With weight 0.9997, 0 (99.96%):"
    assert lines[2].endswith("99.97% goes this way)")
    assert lines[4].endswith("0.03% goes this way)")


def test_votes_and_small_contributions():
    y = np.arange(20_000) < 2
    forest = RandomForestClassifier(3, bootstrap=False).fit(y[:, None] * 1.0, y.astype(int))
    assert str(forest.explain([0])).splitlines()[1:] == [
        "Votes: 0: 3",
        "   99.99%  before any test",
        "   +0.01%  x0",
    ]


def test_a_small_importance():
    assert importance_text({"a": 0.9998, "b": 0.0002}).split()[-4:] == ["a", "99.98%", "b", "0.02%"]


@pytest.mark.parametrize(
    ("module", "extra", "packages"),
    [
        ("distributed", "dask", '"dask[dataframe,distributed]"'),
        ("graphviz", "plot", "graphviz matplotlib"),
        ("onnx", "onnx", "onnx"),
        ("shap", "shap", "shap"),
    ],
)
def test_a_missing_extra_names_the_real_packages(module, extra, packages, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError) as caught:
        import_extra(module, extra, "This")
    assert str(caught.value) == f"This needs {module}: pip install {packages}"
