"""Uses an installed sapwood as a user would, in a scratch folder, and checks what it ships.

Prints a hash of the models, which must be the same for every build.
"""

import hashlib
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pandas as pd

import sapwood


def command(*arguments):
    program = Path(sys.executable).with_name("sapwood")
    return subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE).stdout


package = Path(sapwood.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists()
kernels = {
    path.name.partition(".")[0] for path in package.glob(f"_core/**/*{EXTENSION_SUFFIXES[0]}")
}
stubs = {path.stem for path in package.glob("_core/**/*.pyi")}
assert "scheduler" in stubs
assert kernels == stubs
assert "LICENSE" in {file.name for file in importlib.metadata.files("sapwood")}

table = pd.DataFrame(np.random.RandomState(0).randint(1000, size=(20_000, 6)) / 8).add_prefix("x")
table["x5"] = np.array(list("abcde"))[table.x5.astype(int) % 5]
table["y"] = np.where((table.x0 + table.x1 > 125) ^ (table.x5 == "c"), "in", "out")
digest, start = hashlib.sha256(), os.getcwd()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    table[:15_000].to_csv("train.csv", index=False)
    table[15_000:].to_parquet("new.parquet")
    for options in (["--pruner", "pep"], ["--model", "forest", "--trees", "30"]):
        command("train", "train.csv", "-o", "model", *options)
        answers = command("predict", "model", "new.parquet").decode().split()[1:]
        assert answers == sapwood.load("model").predict(table[15_000:]).tolist()
        assert (table.y[15_000:] == answers).mean() > 0.95
        digest.update(Path("model").read_bytes())
    os.chdir(start)
print(digest.hexdigest())
