"""Collects and runs tests with pytest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from testcarve_runtime.proving.cases import Case, Collected, Nothing, Ran

# The project's `addopts` may ask for workers, coverage, reruns or a debugger.
_SWITCHED_OFF = {
    "numprocesses": 0, "dist": "no", "tx": [], "distload": False, "looponfail": False, "no_cov": True, "cov_source": [],
    "reruns": 0, "usepdb": False, "lf": False, "stepwise": False, "maxfail": 0, "testmon": False,
}  # fmt: skip


class _Session:
    can_fork = True

    def __init__(self, project: str, then: Callable[[Collected], None]) -> None:
        self.cases: dict[str, Case] = {}
        self.unloaded: dict[str, BaseException] = {}
        self.stop: BaseException | None = None
        self._project, self._then = project, then
        self._items: dict[str, Any] = {}
        self._ran = Ran()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        _switch_off(early_config.known_args_namespace)
        outcome: Any = yield
        if outcome.excinfo is not None:
            self.stop = outcome.excinfo[1].__cause__ or outcome.excinfo[1]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        _switch_off(config.option)
        yield

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self.unloaded[self._path(node) if node.path.is_file() else ""] = error.__cause__ or error

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        for item in session.items:
            self._items[id := f"{self._path(item)}::{item.nodeid.partition('::')[2] or item.name}"] = item
            examples = getattr(getattr(item, "dtest", None), "examples", ())
            function = getattr(item, "function", None)
            compares = any(example.want for example in examples) if examples else function is None
            self.cases[id] = Case(function, getattr(item, "cls", None), compares)
        self._then(self)
        return True

    def _path(self, node: Any) -> str:
        return os.path.relpath(node.path, self._project).replace(os.sep, "/")

    def prepare(self, test: str) -> None:
        if type(item := self._items[test]) is pytest.Function:
            _ = item.location

    @pytest.hookimpl
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """In the place of pytest's own, which also reports each stage. That of any other plugin comes first."""
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    def run(self, test: str, following: str | None) -> Ran:
        item, self._ran = self._items[test], Ran()
        item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"  # a traceback costs more than most tests
        item.ihook.pytest_runtest_protocol(item=item, nextitem=self._items.get(following or ""))
        return self._ran

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if report.failed and self._ran.error is None:
            error = call.excinfo.value if call.excinfo else RuntimeError(str(report.longrepr))
            self._ran = Ran(error, in_teardown=call.when == "teardown")
        elif report.skipped:
            self._ran = self._ran._replace(skipped=True)


def _switch_off(options: Any) -> None:
    vars(options).update({name: value for name, value in _SWITCHED_OFF.items() if hasattr(options, name)})


def collect(settings: dict[str, Any], files: list[str], then: Callable[[Collected], None]) -> None:
    session = _Session(settings["project"], then)
    asserting = [] if settings["tells_details"] else ["--assert=plain"]  # rewriting them is slow, and gives the values
    options = ["-qq", *asserting, "--tb=no", "--continue-on-collection-errors", *settings["arguments"]]
    status = pytest.main([*options, *(os.path.join(settings["project"], file) for file in files)], plugins=[session])
    then(Nothing(session.stop or RuntimeError(f"pytest stopped with status {int(status)}")))
