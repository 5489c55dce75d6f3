"""Spreads a workflow's work over the cores."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from testcarve.workflows.progress import Progress

T = TypeVar("T")
R = TypeVar("R")


_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_lanes: ContextVar[int] = ContextVar("lanes", default=0)


def cores() -> int:
    """Those that this process may use. A container may see all of its host's, and have time on only a few."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # there is no such file, or the quota is "max"
        quota, period = map(int, _QUOTA.read_text().split())
        return min(seen, math.ceil(quota / period))
    return seen


@contextmanager
def widened(lanes: int) -> Iterator[None]:
    """For work that other machines do."""
    token = _lanes.set(lanes)
    try:
        yield
    finally:
        _lanes.reset(token)


def in_parallel(stage: str, work: Callable[[T], R], items: Sequence[T], progress: Progress, most: int = 0) -> list[R]:
    """Results come in the order of `items`. On an interrupt it does not wait: leaving the sandbox ends the threads."""
    threads = ThreadPoolExecutor(most or _lanes.get() or cores() + 1)
    try:
        progress(stage, 0, len(items))
        results = []
        for result in threads.map(work, items):
            results.append(result)
            progress(stage, len(results), len(items))
        return results
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
