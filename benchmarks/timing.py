"""Timing rivals fairly on a machine whose speed drifts."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's median CPU seconds. They take turns, after one untimed run each."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            seconds[name].append(time.process_time() - start)
    return {name: statistics.median(taken[1:]) for name, taken in seconds.items()}


class Used(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str
    log: str


def whole_process(
    command: Sequence[object], environment: Mapping[str, str] | None = None, status: int = 0
) -> Used:
    """What a command takes, start-up included. It must end with this status."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        words = list(map(str, command))
        process = subprocess.Popen(words, env=environment, stdout=output, stderr=errors)
        _, ended, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if os.waitstatus_to_exitcode(ended) != status:
            raise SystemExit(f"{words} failed:\n{errors.read()}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Used(wall_s, cpu_s, usage.ru_maxrss / 1024, output.read(), errors.read())
