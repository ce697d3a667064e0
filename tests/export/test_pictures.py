"""Pictures are drawn by the real Graphviz, and read back as XML."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import require
from tables import AWKWARD, awkward_table, play_tennis, random_table

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
)
from sapwood.export import plot, to_dot
from sapwood.prune import EBP, PEP

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def drawn(tmp_path):
    require(shutil.which("dot"), "needs Graphviz")

    def draw(model, kind="node", **options):
        """The words of each node or edge, and whether it is dashed."""
        plot(model, tmp_path / "tree.svg", **options)
        root = ElementTree.parse(tmp_path / "tree.svg").getroot()
        assert not list(root.iter(f"{SVG}script"))
        return [
            (
                " ".join(" ".join(text.text for text in group.iter(f"{SVG}text")).split()),
                any(part.get("stroke-dasharray") for part in group),
            )
            for group in root.iter(f"{SVG}g")
            if group.get("class") == kind
        ]

    return draw


def test_play_tennis(drawn, tmp_path):
    tree = C45Classifier().fit(*play_tennis(numeric=True))
    assert drawn(tree)[0][0] == "outlook ■ yes 64% ■ no 36% 14 rows"
    edges = {text for text, _ in drawn(tree, "edge")}
    assert edges == {"sunny", "overcast", "rain", "<= 75", "> 75", "weak", "strong"}
    assert ["more below" in text for text, _ in drawn(tree, max_depth=1)] == [
        False,
        True,
        False,
        True,
    ]
    plot(tree, tmp_path / "tree.png")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in tree.model_._repr_svg_()


def test_names_and_values_stay_text(drawn):
    tree = ID3Classifier().fit(*awkward_table())
    edges = {text for text, _ in drawn(tree, "edge", max_depth=None)}
    nodes = " ".join(text for text, _ in drawn(tree, max_depth=None))
    for text in AWKWARD:
        assert text in edges or repr(text) in edges
        assert text in nodes or repr(text) in nodes


def test_a_large_tree_is_cut_short(drawn):
    tree = DecisionTreeClassifier().fit(np.arange(6000)[:, None], np.arange(6000) % 2).model_
    assert 30 < len(drawn(tree)) <= 60
    assert "more below" in tree._repr_svg_()
    with pytest.raises(ValueError, match="Set max_depth"):
        drawn(tree, max_depth=None)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("pruner", [EBP(), PEP()])
def test_what_is_not_dashed_is_the_pruned_tree(drawn, pruner, seed):
    X, y = random_table(seed, 150)
    grown = C45Classifier(pruner=None, nominal_splits="binary").fit(X, y).model_
    pruned = pruner.prune(grown, X, y)
    nodes = drawn(grown, max_depth=None, pruned=pruned)
    assert len(nodes) == grown.n_nodes
    tests = [text.split()[0] for text, dashed in nodes if not dashed and "pruned to" not in text]
    expected = [pruned.schema.feature_names[j] for j in pruned.nodes.feature if j >= 0]
    assert sorted(name for name in tests if name[0] == "f") == sorted(expected)
    assert sum(not dashed for _, dashed in nodes) == pruned.n_nodes


def test_refusals(tmp_path):
    X, y = play_tennis()
    stump, tree = ID3Classifier(max_depth=1).fit(X, y), ID3Classifier().fit(X, y)
    with pytest.raises(ValueError, match="not a pruning"):
        to_dot(stump, pruned=tree)
    with pytest.raises(ValueError, match="one of its trees"):
        to_dot(RandomForestClassifier(2).fit(X, y))
    with pytest.raises(ValueError, match="suffix"):
        plot(tree, tmp_path / "tree.bmp")


def words_outside_nodes(svg):
    (graph,) = ElementTree.fromstring(svg).iter(f"{SVG}svg")
    return [text.text.strip() for text in graph[0].findall(f"{SVG}text") if text.text.strip()]


def test_the_legend_has_the_target_and_its_classes_or_its_scale(drawn):
    X, y = play_tennis()
    assert words_outside_nodes(plot(ID3Classifier().fit(X, y))._repr_svg_()) == [
        "play",
        "no",
        "yes",
    ]
    tree = DecisionTreeRegressor().fit([[0], [1], [2]], pd.Series([1.5, 2, 40], name="<price>"))
    assert words_outside_nodes(str(plot(tree))) == ["<price>", "1.5", "40"]
    fills = re.findall(r'(\d[\d.]*)</B>.*rounded.*fillcolor="#(\w+)"', to_dot(tree))
    lightness = [sum(bytes.fromhex(fill)) for _, fill in sorted(fills, key=lambda f: float(f[0]))]
    assert len(lightness) == 3
    assert lightness == sorted(set(lightness), reverse=True)


def test_no_two_classes_share_a_colour(drawn):
    y = np.repeat(np.arange(12), np.arange(1, 13))
    tree = DecisionTreeClassifier().fit(y[:, None], y)
    assert words_outside_nodes(str(plot(tree)))[1:] == [*map(str, range(3, 12)), "3 others"]
    assert len(set(re.findall(r'BGCOLOR="(#\w+)" WIDTH="12"></TD><TD ALIGN', to_dot(tree)))) == 10


def test_nodes_show_their_numbers_on_request(drawn):
    X, y = random_table(3, 120)
    tree = ID3Classifier(max_depth=3).fit(X, y).model_
    for text, _ in drawn(tree, max_depth=None, node_ids=True):
        numbers = list(map(int, re.match(r"node ((\d+, )*\d+)", text)[1].split(", ")))
        weight = re.search(r"([\d.]+|no) rows?$", text)[1].replace("no", "0")
        if "..." not in text:
            assert tree.nodes.weight[numbers].sum() == pytest.approx(float(weight), abs=0.006)
    assert "node" not in drawn(tree)[0][0]


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
def test_a_root_of_thousands_of_branches_shows_the_heaviest(drawn):
    codes = np.arange(12_000) // 2
    tree = ID3Classifier().fit(
        pd.DataFrame({"a": codes.astype(str), "b": np.arange(12_000) % 2}),
        np.arange(12_000) % 2 + codes % 50 * 2,
    )
    assert "5,977 other branches" in [text for text, _ in drawn(tree, "edge")]
