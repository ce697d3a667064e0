"""scikit-learn's own tests of its trees and forests, from the installed package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

MODULES = ["tree.tests.test_tree", "tree.tests.test_monotonic_tree", "tree.tests.test_export"]
MODULES += ["ensemble.tests.test_forest"]


@pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."), reason="the expected failures are those of 1.9"
)
def test_all_pass_but_the_listed_ones(tmp_path):
    paths = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "swap_classes", "--pyargs"]
    done = subprocess.run(
        [*command, *(f"sklearn.{name}" for name in MODULES)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-20_000:]
    assert int(re.search(r"Trees and forests: (\d+)", done.stdout)[1]) >= 500
