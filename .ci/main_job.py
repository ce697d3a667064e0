"""Uses an installed sapwood as a user would, in a scratch folder, and checks what it ships."""

import contextlib
import importlib.metadata
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sapwood

# Windows gives a module for the stable ABI no tag.
ABI3_SUFFIX = ".pyd" if sys.platform == "win32" else ".abi3.so"


def command(*arguments: str) -> str:
    program = Path(sysconfig.get_path("scripts"), "sapwood")
    return subprocess.check_output([program, *arguments], text=True)


def check_contents() -> None:
    package = Path(sapwood.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve()), package
    assert (package / "py.typed").exists()

    distribution = importlib.metadata.distribution("sapwood")
    assert "Tag: cp311-abi3-" in distribution.read_text("WHEEL")
    files = distribution.files
    assert "LICENSE" in {file.name for file in files}
    compiled = {file.name for file in files if file.suffix in (".so", ".pyd")}
    stubs = {file.stem for file in files if file.suffix == ".pyi" and "_core" in file.parts}
    assert "scheduler" in stubs
    assert compiled == {stub + ABI3_SUFFIX for stub in stubs}, compiled
    generated = [file for file in files if file.suffix == ".c" and not file.match("for_*.c")]
    assert not generated, generated


def train_and_predict() -> None:
    numbers = np.random.RandomState(0).randint(1000, size=(20_000, 6))
    table = pd.DataFrame(numbers / 8).add_prefix("x")
    table["x5"] = np.array(list("abcde"))[table.x5.astype(int) % 5]
    table["y"] = np.where((table.x0 + table.x1 > 125) ^ (table.x5 == "c"), "in", "out")
    table[:15_000].to_csv("train.csv", index=False)
    table[15_000:].to_parquet("new.parquet")
    for options in (["--pruner", "pep"], ["--model", "forest", "--trees", "30"]):
        command("train", "train.csv", "-o", "model", *options)
        answers = command("predict", "model", "new.parquet").split()[1:]
        assert answers == sapwood.load("model").predict(table[15_000:]).tolist()
        assert (table.y[15_000:] == answers).mean() > 0.95


check_contents()
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    train_and_predict()
print(f"{command('--version').strip()} did the main job on Python {platform.python_version()}")
