"""Runs code in a fresh process, and finds its time and memory. Linux only."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path

SCRIPT = """
import json, sys, time
import numpy as np, pandas, sapwood, sapwood.estimators.forests
from sapwood.benchmarking import memory
{setup}
before, start = memory.reset_peak(), time.perf_counter()
{work}
seconds, peak = time.perf_counter() - start, memory.peak()
found = {{"time": seconds, "peak": peak, "added": peak - before}}
found["held"] = memory.reset_peak() - before
print(json.dumps(found))
"""


def resident(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096


def measured(setup, work, cap=None):
    """The `time` of the work, the process's `peak`, and what was `added` at most and is `held`.

    The process is killed if it is ever seen to hold more than the `cap`.
    """
    script = SCRIPT.format(setup=textwrap.dedent(setup), work=textwrap.dedent(work))
    options = {"cwd": Path(__file__).parent, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        while cap is not None and process.poll() is None:
            if resident(process) > cap:
                process.kill()
            time.sleep(0.01)
        printed = process.communicate()[0]
    assert process.returncode == 0
    return json.loads(printed.splitlines()[-1])
