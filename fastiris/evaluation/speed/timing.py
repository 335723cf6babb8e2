"""Time calls in rounds, so that a result carries its own noise."""

import platform
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastiris import kernels
from fastiris.evaluation.bootstrap import Figure
from fastiris.threads import get_num_threads

ROUNDS = 8


@dataclass(frozen=True)
class Job:
    """A function to call on the arguments in turn. Each call does `per` of the things whose time is wanted."""

    function: Callable[[Any], Any]
    arguments: Sequence[Any]
    per: int = 1

    def time_ms(self, turn: int) -> float:
        """Time one call, on the argument whose turn it is."""
        argument = self.arguments[turn % len(self.arguments)]
        start = time.perf_counter()
        self.function(argument)
        return (time.perf_counter() - start) * 1e3 / self.per


def timed(jobs: Mapping[str, Job], calls: int) -> dict[str, Figure]:
    """Each job's median and 99th percentile, and its median in each round of so many calls.

    The jobs take turns, so a slow spell of the machine spoils one round of each, and not all of one.
    """
    times: dict[str, list[list[float]]] = {name: [] for name in jobs}
    for first in range(0, ROUNDS * calls, calls):
        for name, job in jobs.items():
            job.time_ms(first - 1)  # to warm the caches
            times[name].append([job.time_ms(turn) for turn in range(first, first + calls)])
    return {
        name: {
            "median_ms": float(np.median(rounds)),
            "p99_ms": float(np.quantile(rounds, 0.99)),
            "rounds_ms": np.median(rounds, axis=1).tolist(),
        }
        for name, rounds in times.items()
    }


def slowdown(now_ms: Sequence[float], earlier_ms: Sequence[float]) -> float:
    """The share by which the quick rounds of now exceed the slow ones of earlier; 0 if noise can explain the change."""
    quick_now = np.quantile(now_ms, 0.25)
    slow_earlier = np.quantile(earlier_ms, 0.75)
    return max(float(quick_now / slow_earlier) - 1, 0.0)


def machine() -> Figure:
    """The processor, the tier and the number of threads."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cpu = names[0] if names else platform.processor() or platform.machine()
    return {"cpu": cpu, "tier": kernels.active_tier(), "threads": get_num_threads()}
