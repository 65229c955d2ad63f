"""What the benchmarks share: timing, running a command, and one way to print a result."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

TWINLOOP = Path(sys.executable).with_name("twinloop")


def seconds_each(jobs: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """Median wall time of each job. Rounds are interleaved, so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def command(*words: object, watch: Callable[[float], None] | None = None) -> dict[str, Any]:
    """The command's JSON, with its wall time and the peak memory of all its processes."""
    began, peak, running = time.perf_counter(), 0, True
    child = psutil.Popen([TWINLOOP, *map(str, words), "--json"], stdout=subprocess.PIPE)
    while running:
        with suppress(psutil.NoSuchProcess):
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.25)
        running = child.poll() is None
        if watch:
            watch(time.perf_counter() - began)
    if child.returncode:
        sys.exit(f"twinloop {words[0]} failed.")
    return json.load(child.stdout) | {"wall": time.perf_counter() - began, "peak_gb": peak / 1e9}


def report(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (target: {target})", flush=True)
