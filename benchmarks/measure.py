"""What the benchmarks share: side-by-side timing and one way to print a result."""

import statistics
import time
from collections.abc import Callable, Mapping


def seconds_each(jobs: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """Median wall time of each job. Rounds are interleaved, so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def report(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (target: {target})", flush=True)
