"""Each benchmark times sapwood and its peers in turn; the summary sets them side by side."""

import statistics
import time

import pytest
from chart import draw
from real_tables import DATA, existing

FIGURES = []
COMPARISONS = {}  # by work, table and library: a time, its ratio to the first library's, a score


def pytest_addoption(parser):
    parser.addoption("--chart", metavar="FILE", help="draw the comparison here")
    parser.addoption("--other-build", metavar="FOLDER", help="has a sapwood to time beside this")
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
def compare(request):
    """Time `call` on each library's object by turns, so that the machine's moods hit all alike."""

    def run(work, table, objects, call, least_rounds=1):
        times = {who: [] for who in objects}
        for _ in range(max(request.config.getoption("rounds"), least_rounds)):
            for who, own in objects.items():
                start = time.perf_counter()
                call(own)
                times[who].append(time.perf_counter() - start)
        medians = {who: statistics.median(own) for who, own in times.items()}
        first = next(iter(medians.values()))
        entries = {who: {"time": own, "ratio": own / first} for who, own in medians.items()}
        COMPARISONS.setdefault(work, {})[table] = entries
        return entries

    return run


@pytest.fixture
def data():
    return existing(DATA, "the public data sets; set SAPWOOD_DATA")


@pytest.fixture
def record():
    """Note a figure that is not the time of one call."""
    return FIGURES.append


def comparison_lines(work, tables):
    for table, entries in tables.items():
        for who, entry in entries.items():
            line = f"{f'{table}, {work}':46}{who:16}{entry['time']:8.4g} s{entry['ratio']:8.2f}x"
            yield line + (f"  score {entry['score']:.4f}" if "score" in entry else "")
    for who in next(iter(tables.values())):
        own = [entries[who] for entries in tables.values()]
        mean = statistics.geometric_mean(entry["ratio"] for entry in own)
        line = f"{f'mean of {len(own)}, {work}':46}{who:26}{mean:8.2f}x"
        if scores := [entry["score"] for entry in own if "score" in entry]:
            line += f"  score {statistics.mean(scores):.4f}"
        yield line


def pytest_terminal_summary(terminalreporter, config):
    for work, tables in COMPARISONS.items():
        for line in comparison_lines(work, tables):
            terminalreporter.write_line(line)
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
        draw(COMPARISONS, path)
