"""Follows Django's tests in the process that runs them: manage.py itself, or a worker of `--parallel`."""

from __future__ import annotations

import multiprocessing
import multiprocessing.util
import signal
import sys
from collections.abc import Callable
from functools import cache, partial
from types import MethodType
from typing import Any

from testcarve_runtime.suite import session
from testcarve_runtime.suite.django_files import follow_files
from testcarve_runtime.suite.unittest_collecting import mark_the_runner
from testcarve_runtime.suite.unittest_running import Follower

DATABASE = "fixture:the test database"

follower = Follower()


def has_database(test: Any) -> bool:
    """Only a SimpleTestCase is kept from it."""
    return not isinstance(test, sys.modules["django.test"].SimpleTestCase) or bool(test.databases)


@cache
def start_following() -> None:
    follower.needs = lambda test: [f"context:{DATABASE}"] if has_database(test) else []
    follower.install()
    follow_files()


def follow_workers(suite: Any) -> None:
    # Django hands the pool the `__func__` of this method.
    suite.init_worker = MethodType(partial(_start_worker, suite.init_worker.__func__), suite)
    usual = suite.run
    suite.run = lambda result: usual(_Watchful(result)) and result


def _start_worker(usual: Callable[..., None], *args: Any) -> None:
    session.current.tracker.lead()
    mark_the_runner()
    follower.start_afresh()
    signal.signal(signal.SIGTERM, _on_being_stopped)
    multiprocessing.util.Finalize(None, session.current.finish, exitpriority=0)
    usual(*args)
    start_following()


def _on_being_stopped(number: int, _: object) -> None:
    """That is how the pool ends early, as for --failfast. It is not the running test that broke."""
    if session.current.tracker.leads:
        follower.cancel()
        session.current.tracker.journal.write("stopped")  # the signal may have come as a test was beginning or ending
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


class _Watchful:
    """A result that stops the run when a worker dies. Django would wait for that worker's tests for ever."""

    def __init__(self, result: Any) -> None:
        self._result = result
        self._workers: set[Any] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    @property
    def shouldStop(self) -> bool:
        self._workers.update(each for each in multiprocessing.active_children() if "PoolWorker" in each.name)
        return bool(self._result.shouldStop) or any(worker.exitcode is not None for worker in self._workers)
