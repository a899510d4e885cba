"""How many processors this process may use. Libraries count the host's, which a container may not have."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def thread_limit() -> int | None:
    """Return OMP_NUM_THREADS, or else the CPU quota or affinity. Return None if the whole machine may be used."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    whole = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else whole
    usable = min([allowed, *_quotas()])
    return usable if usable < whole else None


def _quotas() -> Iterator[int]:
    """Yield the CPU quotas of this process's control groups and of those above them, in both versions of cgroups."""
    groups = {Path()}
    with suppress(OSError):
        groups |= {Path(line.split(":", 2)[-1].lstrip("/")) for line in OWN_CGROUPS.read_text().splitlines()}
    for group in {each for own in groups for each in (own, *own.parents)}:
        version_1 = [CGROUPS / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
        for files in ([CGROUPS / group / "cpu.max"], version_1):
            with suppress(OSError, ValueError):  # no such controller, or a quota of "max"
                quota, period = (int(number) for file in files for number in file.read_text().split())
                if quota > 0:
                    yield ceil(quota / period)
