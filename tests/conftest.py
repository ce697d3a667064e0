import os
import shutil
from pathlib import Path

import pytest

from sapwood.cli import main
from sapwood.estimators import settings


def require(available, reason):
    """Skip for someone who lacks a reference, but never in CI."""
    if not available:
        (pytest.fail if os.environ.get("SAPWOOD_REQUIRE_REFERENCES") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SAPWOOD_DATA", default))
    require((folder / "reference").is_dir(), "needs the reference data sets; set SAPWOOD_DATA")
    return folder


@pytest.fixture(scope="session")
def weka_jar():
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    require(jar.exists() and shutil.which("javac"), "needs a JDK and Weka 3.6.14; set WEKA_JAR")
    return jar


@pytest.fixture(params=["auto", "count", "sort", "bucket", "compare", "histogram"])
def strategy(request, monkeypatch):
    """Forces each way of finding a split in turn."""
    monkeypatch.setattr(settings, "STRATEGY", request.param)


@pytest.fixture
def sapwood(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    return run
