"""Follows a suite of unittest as it runs, whatever runner and result it is given.

As under pytest, the set-up of a class or module is a part of its first test, and the teardown a part of its last.
"""

from __future__ import annotations

import signal
import sys
import time
import unittest
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from testcarve_runtime.suite import session
from testcarve_runtime.suite.session import TimedOut
from testcarve_runtime.suite.tracker import SUITE
from testcarve_runtime.suite.unittest_collecting import around
from testcarve_runtime.suite.unittest_naming import class_context, label_of, module_context
from testcarve_runtime.suite.unittest_outcomes import Outcome, outcome_of, telling

_EVENTS = (
    *("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSubTest", "addSkip"),
    *("addExpectedFailure", "addUnexpectedSuccess"),
)


@dataclass
class _Running:
    test: Any
    id: str
    since: float
    outcomes: list[Outcome] = field(default_factory=list)
    is_in_body: bool = False  # where unittest catches any exception


class Follower:
    def __init__(self) -> None:
        self.has_run = False
        self.needs: Callable[[Any], list[str]] = lambda test: []  # further nodes
        self.preparations: dict[str, Callable[[], None]] = {}  # by test
        self._session, self._tracker = session.current, session.current.tracker
        self._clock = time.perf_counter  # freezegun replaces the names of every module
        self._result: Any = None
        self._heard_kinds: set[type] = set()
        self._running: _Running | None = None
        self._fixture: list[Outcome] | None = None  # of the one that is being set up or torn down
        self._set_up: dict[str, list[Outcome]] = {}  # by context
        self._served: dict[str, list[tuple[str, float]]] = defaultdict(list)  # the tests that passed, by context
        self._is_changing_module = False

    def install(self) -> None:
        hooks: dict[str, Callable[..., Any]] = {
            "_handleModuleFixture": self._change_module,
            "_handleClassSetUp": self._set_up_class,
            "_tearDownPreviousClass": self._tear_down_class,
            "_handleModuleTearDown": self._tear_down_module,
            "__call__": self._run_suite,
            "run": self._run_suite,
        }
        for name, hook in hooks.items():
            setattr(unittest.TestSuite, name, around(getattr(unittest.TestSuite, name), hook))

    def start_afresh(self) -> None:
        """In a worker, which may have been forked from inside the run."""
        self._result = None

    def _run_suite(self, usual: Callable[..., Any], suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        if self._result is not None:
            is_special = type(suite).run is not unittest.TestSuite.run and result is self._result
            if is_special:  # what it does before its tests is not the previous test's doing
                self._tracker.switch(SUITE)
            return usual(suite, result, *args, **options)
        self._result, self.has_run = result, True
        self._listen_to(type(result))
        try:
            return usual(suite, result, *args, **options)
        except BaseException:
            self.cancel()
            raise
        finally:
            self._end()
            self._result = None

    # Tests.

    def _begin(self, test: Any) -> None:
        self._end()
        if (label := label_of(test)) is None:
            return
        self._session.begin(label.listed.id)
        self._running = _Running(test, label.listed.id, self._clock())
        if self._session.settings["timeout"] and hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, partial(self._time_out, signal.getsignal(signal.SIGALRM)))
        fixtures = (f"context:{context}" for context in _contexts(test))
        for node in (*label.needs, *fixtures, *self.needs(test)):
            self._tracker.use(node)
        if preparation := self.preparations.pop(label.listed.id, None):
            preparation()

    def _time_out(self, usual: Any, *args: object) -> None:
        """Around a test's body, unittest and Django clean up and go on only after an `Exception`."""
        try:
            usual(*args)
        except TimedOut as error:
            if self._running is not None and self._running.is_in_body:
                _free_the_loop(self._running.test)
                raise
            raise TimeoutError(*error.args) from None

    def cancel(self) -> None:
        if self._running is not None:
            self._running.outcomes.append(Outcome("cancelled"))
        self._end()

    def _end(self) -> None:
        running, self._running = self._running, None
        if running is None:
            return
        outcome, seconds = telling(running.outcomes), self._clock() - running.since
        self._session.end(running.id, outcome.status, seconds, outcome.error, outcome.detail)
        for context in _contexts(running.test) if outcome.status == "passed" else ():
            self._served[context].append((running.id, seconds))

    # Shared fixtures. A suite calls these before each test, and they do something when its class or module is new.

    def _change_module(self, usual: Callable[..., None], suite: Any, test: Any, result: Any) -> None:
        if result is not self._result:
            return usual(suite, test, result)
        if suite._get_previous_module(result) == type(test).__module__:
            self._begin(test)
            return usual(suite, test, result)
        suite._handleModuleTearDown(result)
        self._begin(test)
        self._is_changing_module = True
        try:
            with self._within(module_context(type(test))) as self._set_up[module_context(type(test))]:
                return usual(suite, test, result)
        finally:
            self._is_changing_module = False

    def _set_up_class(self, usual: Callable[..., None], suite: Any, test: Any, result: Any) -> None:
        kind = type(test)
        if result is not self._result or kind is result._previousTestClass:
            usual(suite, test, result)
        else:
            before = dict(vars(kind))
            with self._within(class_context(kind)) as self._set_up[class_context(kind)]:
                usual(suite, test, result)
            made = [value for name, value in vars(kind).items() if before.get(name) is not value]
            self._session.survivors.look_into_fixture(class_context(kind), *made)
        if result is self._result and self._running is not None:
            self._running.outcomes += (each for context in _contexts(test) for each in self._set_up.get(context, ()))

    def _tear_down_class(self, usual: Callable[..., None], suite: Any, test: Any, result: Any) -> None:
        previous = getattr(result, "_previousTestClass", None)
        if result is not self._result or previous in (None, type(test)):
            usual(suite, test, result)
        else:
            self._tear_down(class_context(result._previousTestClass), lambda: usual(suite, test, result))

    def _tear_down_module(self, usual: Callable[..., None], suite: Any, result: Any) -> None:
        if result is not self._result or result._previousTestClass is None:
            usual(suite, result)
        elif not self._is_changing_module:  # else it has just been done
            self._tear_down(module_context(result._previousTestClass), lambda: usual(suite, result))

    def _tear_down(self, context: str, action: Callable[[], None]) -> None:
        with self._within(context) as outcomes:
            action()
        served, outcome = self._served.pop(context, []), telling(outcomes)
        if outcome.status == "failed":
            for id, seconds in served:
                self._session.report(id, "failed", seconds, outcome.error, outcome.detail)
            if self._running is not None:
                self._running.outcomes.append(outcome)

    @contextmanager
    def _within(self, context: str) -> Iterator[list[Outcome]]:
        self._fixture = []
        try:
            with self._tracker.within(context):
                yield self._fixture
        finally:
            self._fixture = None

    # Results.

    def _listen_to(self, kind: type) -> None:
        """On the class, since Django pickles the result along with a subtest."""
        if kind not in self._heard_kinds:
            self._heard_kinds.add(kind)
            for event in _EVENTS:
                if hasattr(kind, event):
                    setattr(kind, event, around(getattr(kind, event), partial(self._hear, event)))

    def _hear(self, event: str, usual: Callable[..., Any], result: Any, test: Any, *args: Any, **options: Any) -> Any:
        if result is self._result:
            if event == "startTest" and label_of(test) and (self._running is None or self._running.test is not test):
                self._begin(test)  # its suite has no shared fixtures
            outcome = outcome_of(event, test, *args, *options.values())
            if self._fixture is not None:
                self._fixture += [outcome] if outcome else []
            elif self._running is not None:
                self._running.outcomes += [outcome] if outcome else []
                if event in ("startTest", "stopTest"):
                    self._running.is_in_body = event == "startTest"
        return usual(result, test, *args, **options)


def _free_the_loop(test: object) -> None:
    """On 3.10 one task runs all the parts of an asynchronous test, and the teardown would wait for it."""
    task = vars(test).get("_asyncioCallsTask")
    if task is not None and task.get_loop().is_running() and sys.modules["asyncio"].current_task() is not task:
        task.cancel()


def _contexts(test: object) -> tuple[str, str]:
    return module_context(type(test)), class_context(type(test))


@contextmanager
def to_the_end(follower: Follower) -> Iterator[None]:
    """Around all that the runner does."""
    try:
        yield
    except KeyboardInterrupt:
        session.current.tracker.note("interrupted", "")
        raise
    finally:
        if getattr(vars(unittest.signals)["_interrupt_handler"], "called", False):  # it let the test end first
            session.current.tracker.note("interrupted", "")
        if follower.has_run:
            session.current.finish()
