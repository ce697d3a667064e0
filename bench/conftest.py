"""Each benchmark times sapwood and its peers in turn; the summary sets them side by side."""

import os
from pathlib import Path

import pytest
from chart import draw

FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--chart", metavar="FILE", help="draw the comparison here")
    parser.addoption("--rounds", type=int, default=3, help="runs to take the median of")


@pytest.fixture
def measure(benchmark, request):
    """Time a call. A work's first entry is the one that the others are compared with."""

    def run(work, who, call, least_rounds=1):
        benchmark.group = work
        benchmark.extra_info["who"] = who
        benchmark.pedantic(call, rounds=max(request.config.getoption("rounds"), least_rounds))
        return benchmark.extra_info

    return run


@pytest.fixture
def data():
    folder = Path(os.environ.get("SAPWOOD_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets; set SAPWOOD_DATA")
    return folder


@pytest.fixture
def record():
    """Note a figure that is not the time of one call."""
    return FIGURES.append


def pytest_terminal_summary(terminalreporter, config):
    works = {}
    for run in config._benchmarksession.benchmarks:
        works.setdefault(run.group, []).append({"time": run.stats.median, **run.extra_info})
        if "timed_elsewhere" in run.extra_info:
            works[run.group].append(run.extra_info["timed_elsewhere"])
    for work, entries in works.items():
        for entry in entries:
            entry["ratio"] = entry["time"] / entries[0]["time"]
            line = f"{work:46}{entry['who']:14}{entry['time']:10.4g} s{entry['ratio']:8.2f}x"
            if "accuracy" in entry:
                line += f"  accuracy {entry['accuracy']:.2%}"
            terminalreporter.write_line(
                line + (f"  {entry['nodes']:,} nodes" if entry.get("nodes") else "")
            )
    for figure in FIGURES:
        terminalreporter.write_line(figure)
    if path := config.getoption("chart"):
        draw(works, path)
