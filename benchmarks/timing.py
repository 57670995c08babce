"""Wall time of calls, and time and peak memory of whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "DVC_TEST": "true",
}
# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
if subprocess.call(sys.argv[1:], stdout=sys.stderr):
    sys.exit(1)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def timed(*command: object, cwd: Path | None = None, repeats: int = 1) -> Cost:
    """The quickest of some runs of a program."""
    costs, measuring = [], [sys.executable, "-c", MEASURE, *map(str, command)]
    for _ in range(repeats):
        done = subprocess.run(measuring, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
