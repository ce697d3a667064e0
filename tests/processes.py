"""Runs code in a process of its own, or in this one under a cap on memory and time."""

import contextlib
import faulthandler
import gc
import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")
# AddressSanitizer maps terabytes ahead, and keeps what is freed.
CAN_MEASURE = sys.platform == "linux" and "asan" not in os.environ.get("LD_PRELOAD", "")
measures_memory = pytest.mark.skipif(not CAN_MEASURE, reason="needs Linux's own allocator")


def run(script, **environment):
    prelude = "import os, sys, numpy as np, sapwood\nrng = np.random.default_rng(0)\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
        cwd=Path(__file__).parent,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.contextmanager
def memory_cap(n_bytes):
    """Allows this much beyond what the process has mapped."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def bytes_kept(work):
    """What Python and NumPy still hold of the memory that `work` took, once its result is gone."""
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@contextlib.contextmanager
def capped():
    """A kernel that hangs cannot be interrupted, so a minute ends the process with a traceback."""
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    try:
        with memory_cap(1 << 30) if CAN_MEASURE else contextlib.nullcontext():
            yield
    finally:
        faulthandler.cancel_dump_traceback_later()
