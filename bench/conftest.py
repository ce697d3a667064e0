def pytest_terminal_summary(terminalreporter, config):
    """Print each library's time as a multiple of sapwood's, with its accuracy and size."""
    runs = config._benchmarksession.benchmarks
    ours = {run.group: run.stats.median for run in runs if run.extra_info["library"] == "sapwood"}
    for run in runs:
        info = run.extra_info
        terminalreporter.write_line(
            f"{run.group:24}{info['library']:14}{run.stats.median:8.2f} s"
            f"{run.stats.median / ours[run.group]:7.1f}x  accuracy {info['accuracy']:.2%}"
            f"{info['nodes']:11,} nodes"
        )
