"""Prints what pyproject.toml requires to `build`, `run` or `lint` sapwood, one on each line.

`lowest` prints the lowest version that it allows of each, as pip's constraints.
"""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())
build, run = project["build-system"]["requires"], project["project"]["dependencies"]
extras = project["project"]["optional-dependencies"]
optional = [*extras["dask"], *extras["onnx"], *extras["plot"]]
linters = [name for name in extras["lint"] if not name.startswith("sapwood[")]
lint = [*linters, *extras["docs"], *optional]
lowest = [re.sub(r"(\[.*\])?>=", "==", name) for name in [*build, *run, *optional]]
print(*{"build": build, "run": run, "lint": lint, "lowest": lowest}[sys.argv[1]], sep="\n")
