"""Prints the lowest version of each dependency that pyproject.toml allows, as pip's constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())
extras = project["project"]["optional-dependencies"]
needed = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
for requirement in [*needed, *extras["dask"], *extras["onnx"], *extras["plot"]]:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
