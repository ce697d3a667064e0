"""The core's packages import one way. import-linter cannot see `cimport`."""

import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "src" / "sapwood" / "_core"
# A package may use only those before it.
LAYERS = (
    "vector",
    "util",
    "table",
    "criteria",
    "tree",
    "read",
    "search",
    "split",
    "grow",
    "predict",
    "prune",
    "rules",
    "id5r",
)
SUFFIXES = {".py", ".pyi", ".pyx", ".pxd"}
IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?c?import +(\([^)]*\)|.+)", re.MULTILINE)


def sources(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)


def packages_used(text, package):
    """The core's packages that a module of `package` imports or cimports."""
    used = set()
    for origin, names in IMPORT.findall(re.sub(r"#.*|\\\n", "", text)):
        for name in re.findall(r"([\w.*]+)(?: +as +\w+)?", names):
            if origin:
                name = f"{resolve_name(origin, f'sapwood._core.{package}')}.{name}"
            if name.startswith("sapwood._core."):
                used.add(name.split(".")[2])
    return used


def test_every_source_is_in_a_layer():
    found = {path.relative_to(CORE).parts[0] for path in sources(CORE)}
    assert found - {"__init__.py", "_cyutility.pyi"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_uses_no_later_one(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    faults = []
    for path in sources(CORE / layer):
        package = ".".join(path.relative_to(CORE).parent.parts)
        used = packages_used(path.read_text("utf-8"), package)
        faults += [f"{layer}/{path.name} uses {other}" for other in sorted(used & later)]
    assert faults == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from ..grow.grower cimport Grower", {"grow"}),
        ("from .flat_tree cimport Node", {"tree"}),
        ("from .. cimport (\n    grow,  # or (rules)\n    prune as rules,\n)", {"grow", "prune"}),
        ("from .. import grow, \\\n    prune", {"grow", "prune"}),
        ("def f():\n    from sapwood._core.grow import grower", {"grow"}),
        ("cimport cython, sapwood._core.grow.grower as grower", {"grow"}),
        ("from libc.stdlib cimport free\n# from ..grow cimport grower", set()),
    ],
)
def test_every_form_of_import_is_seen(text, expected):
    assert packages_used(text, "tree") == expected
