"""The limits that Linux's control groups, of version 1 or 2, put on this process."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence

_ROOT, _MEMBERSHIP = "/sys/fs/cgroup", "/proc/self/cgroup"


def cpu_quota(cgroup: str = _ROOT, membership: str = _MEMBERSHIP) -> int | None:
    """The CPUs that the process may use: the least quota from its own cgroup up to the root."""
    files = {1: ["cpu.cfs_quota_us", "cpu.cfs_period_us"], 2: ["cpu.max"]}
    quotas = []
    for version, folder in _folders("cpu", cgroup, membership):
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = _read_numbers(folder, files[version])
            if quota > 0 and period > 0:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def memory_limit(cgroup: str = _ROOT, membership: str = _MEMBERSHIP) -> int | None:
    """The bytes that the process may use, likewise. Version 1 gives a huge number for no limit."""
    files = {1: ["memory.limit_in_bytes"], 2: ["memory.max"]}
    limits = []
    for version, folder in _folders("memory", cgroup, membership):
        with contextlib.suppress(OSError, ValueError):
            (limit,) = _read_numbers(folder, files[version])
            if limit > 0:
                limits.append(limit)
    return min(limits, default=None)


def _folders(controller: str, cgroup: str, membership: str) -> Iterator[tuple[int, str]]:
    """The version and folder of each cgroup that holds the process.

    A container may see its own cgroup as the root, so some of the folders need not exist.
    """
    try:
        lines = os.fsdecode(_read(membership)).splitlines()
    except OSError:
        lines = ["0::/", f"1:{controller}:/"]
    for line in lines:
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers:
            version, mounts = 2, {cgroup}
        elif controller in controllers.split(","):
            version, mounts = 1, {f"{cgroup}/{controller}", f"{cgroup}/{controllers}"}
        else:
            continue
        parts = [part for part in path.split("/") if part]
        for mount in mounts:
            for depth in range(1 if ".." in parts else len(parts) + 1):
                yield version, "/".join([mount, *parts[:depth]])


def _read_numbers(folder: str, names: Sequence[str]) -> list[int]:
    return [int(word) for name in names for word in _read(f"{folder}/{name}").split()]


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
