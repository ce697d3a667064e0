"""The manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from sapwood.cli import main

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def pages_with(examples):
    pages = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
    return [page for page in pages if examples(page)]


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("sapwood ")]


@pytest.mark.parametrize("page", pages_with(lambda page: blocks(page, "python")))
def test_python_examples(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with(commands))
def test_command_examples(page):
    assert {main(command) for command in commands(page)} == {0}
