"""The web page, in a real browser."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import require
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from tables import AWKWARD, awkward_table, play_tennis, random_table

from sapwood import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
    Tree,
    prune,
)
from sapwood.export import to_html
from sapwood.models.stored_tree import StoredTree

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

# Fills in the fields as a user would, for many rows in one call.
TRY_ROWS = """
return arguments[0].map((row) => {
  for (const field of document.querySelectorAll("#values [id]")) {
    const text = row[field.id.slice(6)];
    const option = [...(field.options ?? [])].find((own) => own.text === text);
    field.value = field.options ? option?.value ?? "" : text;
  }
  document.getElementById("values").dispatchEvent(new Event("input"));
  const answer = document.getElementById("answer");
  const lit = [...document.querySelectorAll(".lit")].map((own) => Number(own.dataset.node));
  return [answer.dataset.outputs, answer.querySelector("strong").textContent, lit];
});
"""


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    require(program and driver, "needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for argument in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,800"):
        options.add_argument(f"--{argument}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def opened(browser, tmp_path):
    def open_page(model, **options):
        (tmp_path / "tree.html").write_text(to_html(model, **options), "utf-8")
        browser.get((tmp_path / "tree.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(elements):
    return [element.get_attribute("textContent") for element in elements]


def check_answers(browser, tree, X):
    typed = X.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
    found = browser.execute_script(TRY_ROWS, typed.to_numpy().tolist())
    is_regression = tree.schema.task == "regression"
    expected = tree.predict(X)[:, None] if is_regression else tree.predict_proba(X)
    np.testing.assert_allclose([json.loads(own[0]) for own in found], expected, rtol=1e-12)
    if not is_regression:
        assert [own[1].rsplit(" (")[0] for own in found] == list(map(str, tree.predict(X)))
    tested = sorted(set(tree.nodes.feature) - {-1})
    for row, (*_, lit) in enumerate(found):
        if X.iloc[row, tested].notna().any() and tree.n_nodes < 150:
            assert set(lit) == {0}.union(*tree.explain(X.iloc[row : row + 1]).node_ids) or (
                tree.nodes.missing_branch[max(lit)] == -2
            )


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(),
        C45Classifier(nominal_splits="grouped", pruner=None),
        ID3Classifier(max_depth=3),
        ID3Classifier(missing="separate", max_depth=3),
        DecisionTreeClassifier(max_depth=6),
        DecisionTreeRegressor(max_depth=5, missing="fractional"),
        DecisionTreeRegressor(max_depth=4, criterion="absolute_error"),
        ID3Classifier(max_depth=3, shrinkage=8),
        DecisionTreeRegressor(max_depth=4, shrinkage=8),
    ],
    ids=str,
)
def test_typed_values_get_the_answer_of_predict(opened, browser, learner):
    for seed in (1, 4):
        X, y = random_table(seed, 200)
        y = y.cat.codes * 1.5 if isinstance(learner, DecisionTreeRegressor) else y
        tree = learner.fit(X[:160], y[:160]).model_
        opened(tree)
        rows = X[160:]
        check_answers(browser, tree, rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2))


def test_times_and_constraints(opened, browser):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("1969-12-20")
            + pd.to_timedelta(rng.integers(9**6, size=60), "min"),
            "wait": pd.to_timedelta(rng.integers(-(9**9), 9**9, 60), "ms"),
            "size": rng.normal(size=60),
        }
    )
    learner = DecisionTreeClassifier(monotonic_cst={"size": 1}).fit(X, rng.random(60) < 0.5)
    opened(learner)
    assert set(learner.model_.nodes.feature) == {-1, 0, 1, 2}
    typed = X.assign(wait=[str(own.to_pytimedelta()) for own in X.wait]).astype(str)
    found = browser.execute_script(TRY_ROWS, typed.to_numpy().tolist())
    assert [json.loads(own[0]) for own in found] == learner.predict_proba(X).tolist()


def test_typing_folding_and_searching_by_keyboard(opened):
    find = opened(C45Classifier().fit(*play_tennis(numeric=True)))
    (tree,), (search,), (humidity,) = find("#tree"), find("#search"), find("input#value-2")

    def shown():
        return [int(row.get_attribute("data-node")) for row in find(".row")]

    assert shown() == [0, 1, 4, 5, 2, 3, 6, 7]
    tree.send_keys(Keys.DOWN, Keys.LEFT)
    assert shown() == [0, 1, 2, 3, 6, 7]
    tree.send_keys(Keys.RIGHT, Keys.RIGHT, Keys.DOWN)
    assert texts(find("#details h2, #details li, #details td")) == [
        "Node 5: 3 rows",
        *("no", "3", "100%"),
        *("if outlook = sunny", "and humidity > 75", "then play is no (100%)"),
    ]
    find("#fold")[0].send_keys(Keys.ENTER)
    assert shown() == [0, 1, 2, 3]
    search.send_keys("WIND", Keys.ENTER)
    assert texts(find("#found, [aria-selected=true] .condition")) == ["2 of 2", "wind = strong"]
    Select(find("#value-0")[0]).select_by_visible_text("sunny")
    humidity.send_keys("75")
    assert texts(find(".lit .condition")) == ["all rows", "outlook = sunny", "humidity <= 75"]
    assert texts(find("#answer")) == ["play: yes (100%)"]
    humidity.send_keys(",5")
    assert texts(find("#answer, .lit")) == ["Write humidity like 12.5, or leave it empty."]


@pytest.mark.parametrize("pruner", [prune.PEP(), prune.EBP()], ids=str)
def test_what_pruning_cut(opened, browser, pruner):
    X, y = random_table(4, 150)
    grown = DecisionTreeClassifier(missing="fractional", min_samples_leaf=3).fit(X, y).model_
    pruned = pruner.prune(grown, X, y)
    find = opened(grown, pruned=pruned)
    check_answers(browser, pruned, X[:20])
    find("#cuts")[0].send_keys(" ")
    find("#unfold")[0].click()
    assert len(find(".row")) == grown.n_nodes > pruned.n_nodes == len(find(".row:not(.gone)"))


def test_names_and_values_stay_text(opened, browser):
    X, y = awkward_table()
    marks = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "$title \u2028"]
    X, y = X.rename(columns={X.columns[0]: marks[0]}), y.rename("</title>" + marks[1])
    find = opened(ID3Classifier().fit(X, y))
    find("#unfold")[0].click()
    page = find("body")[0].text + " ".join(texts(find("option")))
    assert all(text in page or repr(text) in page for text in [*AWKWARD, marks[0]])
    assert browser.title == "A tree that predicts </title><!--<script>"
    find = opened(ID3Classifier().fit(pd.DataFrame({"a": marks}), marks))
    assert texts(find("option"))[1:] == [repr(marks[2]), marks[1], marks[0]]
    assert (len(find("script")), find("img")) == (2, [])


def test_a_tree_of_20000_nodes_and_one_of_10000_levels(opened):
    rng = np.random.default_rng(0)
    for X in rng.random((45_000, 4)), np.arange(10_001)[:, None]:
        tree = DecisionTreeClassifier().fit(X, np.arange(len(X)) % 2).model_
        assert tree.n_nodes > 20_000
        find = opened(tree)
        find("#unfold")[0].click()
        assert 20 < len(find(".row")) < 500
        find("#search")[0].send_keys(f"#{tree.n_nodes - 1}")
        assert find("[aria-selected=true]")[0].is_displayed()
        assert len(find("#details li")) == tree.depth + 1


def test_refusals():
    X, y = play_tennis()
    with pytest.raises(ValueError, match="one of its trees"):
        to_html(RandomForestClassifier(2).fit(X, y))
    with pytest.raises(ValueError, match="not a pruning"):
        to_html(ID3Classifier(max_depth=1).fit(X, y), pruned=ID3Classifier().fit(X, y))


@pytest.mark.parametrize("missing", ["separate", "most_common", "fractional"])
def test_folded_empty_branches_answer_as_predict_does(opened, browser, monkeypatch, missing):
    monkeypatch.setattr(StoredTree, "_folds_empty_branches", True)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcdefghijklmnop"), (200, 3)), columns=list("xyz"))
    X = X.mask(rng.random(X.shape) < 0.1)
    tree = ID3Classifier(missing=missing).fit(X[:100], rng.integers(3, size=100)).model_
    find = opened(tree)
    assert tree.n_nodes > 150
    check_answers(browser, tree, X)
    find("#search")[0].send_keys(f"#{(node := np.flatnonzero(tree.nodes.weight)[-1])}")
    assert texts(find("#details h2"))[0].startswith(f"Node {node}:")
    find("#unfold")[0].click()
    assert any(text.endswith(" more") for text in texts(find(".number")))


def test_a_rare_class_is_not_none(opened):
    find = opened(Tree.from_counts("([99960,70] [99960,40] [0,30])"))
    assert texts(find(".verdict")) == ["0 (99.93%)", "0 (99.96%)", "1 (100%)"]
    assert texts(find("#details td"))[-1] == "0.07%"


def test_a_column_that_no_node_tests_is_not_named(opened, browser):
    X = pd.DataFrame({"secret": [f"patient {k % 7}" for k in range(40)], "x": np.arange(40) // 20})
    tree = DecisionTreeClassifier().fit(X, X.x).model_
    schema = dataclasses.replace(tree.schema, categories=((), None))
    for own in (tree, Tree._of(schema, tree._flat, "gini")):
        assert "patient" not in to_html(own, pruned=prune.PEP().prune(own))
        opened(own)
        check_answers(browser, own, X)


def test_a_number_that_marks_a_missing_value_is_read_as_predict_reads_it(opened, browser):
    X = pd.DataFrame({"x": [1, 2, 8, 9, None, None]})
    tree = DecisionTreeClassifier().fit(X, list("aabbbb")).model_
    schema = dataclasses.replace(tree.schema, missing_values=("-999", "?"))
    tree = Tree._of(schema, tree._flat, "gini")
    opened(tree)
    found = browser.execute_script(TRY_ROWS, [["-999"], ["-998"]])
    assert [json.loads(own[0]) for own in found] == tree.predict_proba([[-999], [-998]]).tolist()
