"""How a workflow reports progress, and spreads its work over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# The stage, how much of it is done, and of how much (0 if unknown). To cancel the workflow, raise from it.
Progress: TypeAlias = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Reports nothing."""


def in_parallel(stage: str, work: Callable[[T], R], items: Sequence[T], progress: Progress) -> list[R]:
    """Results come in the order of `items`. On an interrupt it does not wait: leaving the sandbox ends the threads."""
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8) + 1)
    try:
        progress(stage, 0, len(items))
        results = []
        for result in threads.map(work, items):
            results.append(result)
            progress(stage, len(results), len(items))
        return results
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
