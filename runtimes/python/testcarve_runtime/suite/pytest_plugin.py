"""The adapter for pytest, which gets it through `-p`. So do xdist's workers. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pytest

from testcarve_runtime.suite import garbage, session
from testcarve_runtime.suite.session import Listed

_SCOPES = ("function", "class", "module", "package", "session")
_PLAIN_PASS = {("setup", "passed"), ("call", "passed"), ("teardown", "passed")}
_WORD = re.compile(r"[^\W\d]\w*")


class Adapter:
    def __init__(self, config: Any) -> None:
        self._config, self._session, self._tracker = config, session.current, session.current.tracker
        self._paths: dict[str, str] = {}
        self._left_out: list[str] = []
        self._reports: list[Any] = []

    def _path(self, node: Any) -> str:
        file = str(node.path)
        if file not in self._paths:
            self._paths[file] = self._session.path_of(file)
        return self._paths[file]

    def _id(self, item: Any) -> str:
        return f"{self._path(item)}::{item.nodeid.partition('::')[2] or item.name}"

    def _junit_names(self, nodeid: str) -> tuple[str, str]:
        """As pytest's junitxml has them."""
        address, bracket, parameters = nodeid.partition("[")
        path, *names = address.split("::")
        *groups, name = path.removesuffix(".py").replace("/", "."), *names
        prefix = getattr(self._config.option, "junitprefix", None)
        return ".".join([prefix, *groups] if prefix else groups), name + bracket + parameters

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        is_in_file = collector.getparent(pytest.File) is not None
        with self._tracker.within(f"collect:{self._path(collector)}" if is_in_file else self._tracker.context):
            outcome: Any = yield
        report = outcome.get_result() if outcome.excinfo is None else None
        if report is not None and not report.passed:
            group, name = self._junit_names(report.nodeid)
            status = "skipped" if report.skipped else "infrastructure-error"
            self._session.report(self._path(collector), status, 0, *_explained(report), group=group, name=name)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._left_out += map(self._id, items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Iterator[None]:
        yield
        listed = [Listed(self._id(i), (i.location[1] or 0) + 1, *self._junit_names(i.nodeid)) for i in items]
        is_narrowed = config.getoption("lf", False) or any("::" in argument for argument in config.args)
        chosen = self._session.choose(listed, self._left_out, whole_files=not is_narrowed)
        if config.pluginmanager.hasplugin("django"):
            if "django.test" in sys.modules or "django.template" in sys.modules:
                from testcarve_runtime.suite.django_files import follow_files

                follow_files()
            stages = [n for n, (_, run) in enumerate(groupby(items, _database_stage)) for _ in run]
            chosen.sort(key=stages.__getitem__)
        if spared := [items[at] for at in sorted(set(range(len(items))).difference(chosen))]:
            config.hook.pytest_deselected(items=spared)
        items[:] = [items[at] for at in chosen]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        if request.scope == "function":
            yield
            return
        tracker, context, outer = self._tracker, _context_of(fixturedef), []

        def begin_teardown() -> None:
            tracker.use(f"context:{context}")  # an error in it is reported for the test that has just run
            outer.append(tracker.switch(context))

        # Finalizers run last to first, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: outer and tracker.switch(outer.pop()))
        tracker.use(f"context:{context}")
        with tracker.within(context):
            outcome: Any = yield
            # It may have asked by name for one that was set up long ago.
            for other in getattr(request, "_fixture_defs", {}).values():
                if _SCOPES.index(other.scope) >= _SCOPES.index(request.scope):
                    self._tracker.use(f"context:{_context_of(other)}")
        fixturedef.addfinalizer(begin_teardown)
        if outcome.excinfo is None:
            held = outcome.get_result(), getattr(request, "cls", None)
            self._session.survivors.look_into_fixture(context, *held)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        reports = self._reports
        reports.clear()
        self._session.begin(test := self._id(item))
        self._note_needs(item)
        outcome: Any = yield
        if outcome.excinfo is not None:
            self._session.end(test, "cancelled", 0)
            return
        seconds, outcomes = 0, set()
        for report in reports:
            seconds += report.duration
            outcomes.add((report.when, report.outcome))
        if outcomes == _PLAIN_PASS:
            self._session.end(test, "passed", seconds)
            return
        telling = next((r for r in reports if r.failed), None) or next((r for r in reports if r.skipped), None)
        error, detail = _explained(telling) if telling else ("", "")
        status = "timed-out" if error.startswith("Failed: Timeout") else telling.outcome if telling else "passed"
        if status == "passed" and not any(report.when == "call" for report in reports):
            status = "cancelled"
        is_retried = any(report.outcome == "rerun" for report in reports)
        self._session.end(test, status, seconds, error, detail, retried=is_retried)

    def _note_needs(self, item: Any) -> None:
        use = self._tracker.use
        use(f"context:collect:{self._path(item)}")
        for name in getattr(item, "fixturenames", ()):
            use(f"fixture:{name}")
        if doctest := getattr(item, "dtest", None):
            use(f"whole:{self._path(item)}")
            for word in _WORD.findall("".join(example.source for example in doctest.examples)):
                use(f"word:{word}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """By now it is known which fixtures the test asked for by name as it ran."""
        for name, fixture in getattr(getattr(item, "_request", None), "_fixture_defs", {}).items():
            self._tracker.use(f"fixture:{name}")
            if fixture.scope != "function":
                self._tracker.use(f"context:{_context_of(fixture)}")

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A subtest that is skipped does not skip its test.
        if not (report.outcome == "skipped" and hasattr(report, "context")):
            self._reports.append(report)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if excinfo.type is KeyboardInterrupt:  # pytest raises a subclass to stop itself
            self._tracker.note("interrupted", "")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._session.finish()


def _context_of(fixture: Any) -> str:
    return f"fixture:{fixture.argname} of {fixture.baseid or 'the suite'}"


def _database_stage(item: Any) -> bool:
    """pytest-django puts the tests that empty the database after those that need its migrated rows."""
    mark = item.get_closest_marker("django_db")
    bases = [base.__name__ for base in getattr(getattr(item, "cls", None), "__mro__", ())]
    return (
        not {"transactional_db", "live_server"}.isdisjoint(getattr(item, "fixturenames", ()))
        or bool(mark and (any(mark.args[:2]) or mark.kwargs.get("transaction") or mark.kwargs.get("reset_sequences")))
        or ("TransactionTestCase" in bases and bases.count("TestCase") < 2)
    )


def _explained(report: Any) -> tuple[str, str]:
    if hasattr(report, "wasxfail"):
        return f"expected failure: {report.wasxfail}".rstrip(": "), ""
    if report.skipped:
        return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else "").removeprefix("Skipped: "), ""
    detail = report.longreprtext
    marked = [line[1:].strip() for line in detail.splitlines() if line.startswith("E ")]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    return crash or (marked or detail.splitlines() or [""])[-1], detail


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(Adapter(config), "testcarve")


session.current.tracker.lead()
garbage.pass_over_the_runner()
