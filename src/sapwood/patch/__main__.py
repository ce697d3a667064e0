"""`python -m sapwood.patch script.py` runs a script patched; `-m name` runs a module."""

import os
import runpy
import sys

from . import patch_sklearn


def run(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit("usage: python -m sapwood.patch (SCRIPT | -m MODULE) [ARGUMENT...]")
    patch_sklearn()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    run(sys.argv[1:])
