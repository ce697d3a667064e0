"""What the processor, the compiler and the threads cost: each beside this build's best case."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import real_tables
from real_tables import CLASSES, NUMBERS

import sapwood
from sapwood._core.vector.lanes import INSTRUCTION_SETS, use_instruction_set

# Runs each line that it is given, in a process whose sapwood may be another build.
WORKER = """
import sys, real_tables, sapwood
name = sys.argv[1]
X, y, X_test, _ = real_tables.load(name)
forest = real_tables.estimator(sapwood, "RandomForest", name, n_estimators=40)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


def forest_for(name, n_jobs):
    return real_tables.estimator(sapwood, "RandomForest", name, n_estimators=40, n_jobs=n_jobs)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_instruction_sets(compare, name):
    X, y, _, _ = real_tables.load(name)

    def fit(instruction_set):
        use_instruction_set(instruction_set)
        forest_for(name, 1).fit(X, y)

    try:
        compare("forest by instruction set", name, {own: own for own in INSTRUCTION_SETS}, fit)
    finally:
        use_instruction_set(INSTRUCTION_SETS[0])


@pytest.mark.parametrize("name", ["adult", "chess", "diamonds"])
def test_short_calls(compare, name):
    X, y, _, _ = real_tables.load(name)
    forests = {"one thread": forest_for(name, 1), "two threads": forest_for(name, 2)}
    for n, rounds in ((200, 101), (1_000, 31), (20_000, 11)):
        compare(f"fit {n:,} rows", name, forests, lambda own, n=n: own.fit(X[:n], y[:n]), rounds)
    for n in (100, 1_000, 6_000):
        compare(f"predict {n:,} rows", name, forests, lambda own, n=n: own.predict(X[:n]), 101)


@contextlib.contextmanager
def worker(name, folder):
    paths = [str(Path(__file__).parent), *filter(None, [folder, os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WORKER, name], env=environment, **pipes) as child:

        def run(line):
            print(line, file=child.stdin, flush=True)
            assert child.stdout.readline()

        run("pass")
        yield run


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_other_build(compare, request, name):
    """Make one by `CC=clang pip install --no-deps --target FOLDER .`, from a clean copy."""
    if (folder := request.config.getoption("other_build")) is None:
        pytest.skip("needs --other-build")
    with worker(name, None) as this, worker(name, folder) as other:
        builds = {"this build": this, "other build": other}
        for work, line, rounds in (
            ("fit on two threads", "forest.set_params(n_jobs=2).fit(X, y)", 1),
            ("fit on one thread", "forest.set_params(n_jobs=1).fit(X, y)", 1),
            ("predict", "forest.predict(X_test)", 15),
        ):
            compare(f"builds: {work}", name, builds, lambda run, line=line: run(line), rounds)
