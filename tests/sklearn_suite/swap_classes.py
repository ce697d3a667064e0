"""A pytest plugin that runs scikit-learn's own tests with sapwood's classes under their names.

Only the tests that use one of those classes are kept, as far as their names tell. A test that
expected_failures.txt lists must fail.
"""

import fnmatch
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree

import sapwood
from sapwood.training import rows

for module, kinds in {
    sklearn.tree: ["DecisionTree"],
    sklearn.ensemble: ["RandomForest", "ExtraTrees"],
}.items():
    for name in (kind + task for kind in kinds for task in ("Classifier", "Regressor")):
        setattr(module, name, getattr(sapwood, name))


def expected_failures():
    """Patterns of test names, each with the reason that stands above it."""
    reason = None
    for line in Path(__file__).with_name("expected_failures.txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line[2:]
        elif line:
            yield line.replace("[", "[[]"), reason


def short_name(item):
    return f"{item.path.stem}::{item.name}"


def pytest_collection_modifyitems(items):
    others = ("ExtraTreeC", "ExtraTreeR", "RandomTreesEmbedding")
    items[:] = [item for item in items if not any(name in item.name for name in others)]
    for pattern, reason in expected_failures():
        for item in items:
            if fnmatch.fnmatchcase(short_name(item), pattern):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.fixture(autouse=True)
def note_fits(monkeypatch, record_property):
    """Notes whether a test fits one of sapwood's estimators, for the count."""
    read, fitted = rows.read_dataset, []

    def noting(settings, *arguments, **options):
        fitted.append(settings)
        return read(settings, *arguments, **options)

    monkeypatch.setattr(rows, "read_dataset", noting)
    yield
    record_property("fits", bool(fitted))


def pytest_terminal_summary(terminalreporter):
    reports = [report for own in terminalreporter.stats.values() for report in own]
    fitting = {r.nodeid for r in reports if ("fits", True) in getattr(r, "user_properties", [])}
    passed = {report.nodeid for report in terminalreporter.stats.get("passed", [])}
    for title, is_extra in {"Trees and forests": False, "Extra trees": True}.items():
        own = {name for name in fitting if ("ExtraTrees" in name) == is_extra}
        terminalreporter.write_line(f"{title}: {len(own & passed)} of {len(own)} pass")
