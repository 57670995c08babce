"""Using every core for work that Arrow, numpy or a kernel does without the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Each thread holds a task's temporaries, so more would cost memory for little gain.
THREADS = min(CORES, 8)


def in_threads(work: Callable[[Any], Result], tasks: Iterable[Any]) -> list[Result]:
    """Like `map`, in order."""
    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(work, tasks))
