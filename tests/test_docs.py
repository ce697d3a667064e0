"""The manual's examples run, a page's in order, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from sapwood.cli import main

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]


def examples(page):
    """Blocks of Python as text, and commands as lists."""
    text = (ROOT / page).read_text("utf-8")
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            yield block
        else:
            yield from map(shlex.split, re.findall(r"^sapwood (.*)", block, re.MULTILINE))


@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))])
def test_examples(page, capsys, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            assert main(example) == 0, example
    assert capsys.readouterr().out


def test_links():
    for page in (ROOT / page for page in PAGES):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor.replace("-", " ") in map(str.lower, headings), (page, anchor)
