"""The manual's examples print what it says, its links lead somewhere, and its terms are spelt out.

A `python` block is followed by a `text` block with its output, and a `console` block has each
command's output under it. In both, "..." stands for anything. A page's examples run in order.
"""

import contextlib
import doctest
import inspect
import io
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from conftest import require

import sapwood
import sapwood.dask
from sapwood.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md"))),
]
BLOCK = re.compile(r"```(python|console)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (sapwood, sapwood.prune, sapwood.export, sapwood.dask)
    for name in module.__all__
}
ABBREVIATIONS = {
    "ARFF": "attribute-relation file format",
    "AUC": "area under the",
    "CART": "classification and regression trees",
    "CCP": "cost-complexity pruning",
    "CI": "continuous integration",
    "EBP": "error-based pruning",
    "GIL": "global interpreter lock",
    "ID3": "iterative dichotomiser 3",
    "ID5R": "incremental",
    "MDL": "minimum description length",
    "MEP": "minimum error pruning",
    "ONNX": "open neural network exchange",
    "PEP": "pessimistic error pruning",
    "REP": "reduced-error pruning",
    "ROC": "receiver operating characteristic",
    "YDF": "yggdrasil decision forests",
    "oneDAL": "data analytics library",
}


def examples(page):
    """Pairs of Python code or a command's arguments, and what it should print."""
    for language, block, output in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if language == "python":
            yield block, output
        else:
            for part in block.split("$ sapwood ")[1:]:
                command, _, output = part.partition("\n")
                yield shlex.split(command), output


def run(example, names):
    """What it prints; of a command, with its messages."""
    out, is_code = (
        io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True),
        isinstance(example, str),
    )
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(io.StringIO() if is_code else out),
    ):
        status = exec(example, names) if is_code else main(example)
    printed = out.buffer.getvalue().decode()
    assert not status, printed
    return re.sub(r" +$", "", printed, flags=re.MULTILINE)


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:::shap")
@pytest.mark.usefixtures("in_a_clone")
@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))])
def test_examples(page):
    require(page != "docs/pictures.md" or shutil.which("dot"), "needs Graphviz")
    names = {}
    for example, expected in examples(page):
        pattern = ".*".join(map(re.escape, expected.strip().split("...")))
        printed = run(example, names).strip()
        assert re.fullmatch(pattern.replace(".*\\\n", ".*"), printed, re.DOTALL), printed


@pytest.mark.usefixtures("in_a_clone")
@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isclass(PUBLIC[name])])
def test_each_class_has_an_example(name):
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted > failed == 0


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: (.*)", (ROOT / "docs/reference.md").read_text("utf-8"), re.MULTILINE)
    others = {"sapwood.export", "sapwood.prune", "sapwood.compare_pruners"}
    assert PUBLIC.keys() - set(listed) == others


@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/reference.md"])
def test_abbreviations_are_spelt_out(page):
    text = " ".join((ROOT / page).read_text("utf-8").split())
    used = [short for short in ABBREVIATIONS if re.search(rf"\b{short}\b", text)]
    assert [short for short in used if ABBREVIATIONS[short] not in text.lower()] == []


def test_links():
    for page in (ROOT / page for page in PAGES):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page, anchor)
