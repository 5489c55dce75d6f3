"""Spreads a workflow's work over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from testcarve.workflows.progress import Progress

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return min(os.cpu_count() or 1, 8)


def in_parallel(stage: str, work: Callable[[T], R], items: Sequence[T], progress: Progress, most: int = 0) -> list[R]:
    """Results come in the order of `items`. On an interrupt it does not wait: leaving the sandbox ends the threads."""
    threads = ThreadPoolExecutor(most or cores() + 1)
    try:
        progress(stage, 0, len(items))
        results = []
        for result in threads.map(work, items):
            results.append(result)
            progress(stage, len(results), len(items))
        return results
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
