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


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert "as_subtree" in capsys.readouterr().out


def test_command_examples():
    commands = blocks("docs/cli.md", "sh")[0].splitlines()
    assert [main(shlex.split(command)[1:]) for command in commands] == [0, 0, 0]
