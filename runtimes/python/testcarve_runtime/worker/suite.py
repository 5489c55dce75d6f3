"""Runs the finished test files with the project's own framework, and reports each test's outcome."""

from __future__ import annotations

import importlib.util
import json
import os
import random
import sys
import unittest
from collections.abc import Iterator
from typing import Any

from testcarve_runtime.worker import guard
from testcarve_runtime.worker.confine import confine


class Outcomes:
    """Both a pytest plugin and the tally for unittest. A test is `path::Class.name`; a path alone did not load."""

    def __init__(self, tests: list[str], order: str) -> None:
        self.failures: dict[str, str] = {}
        self.passed: set[str] = set()
        self._tests = tests
        self._order = order
        self._names: dict[str, str] = {}
        self._refusals = 0

    def arrange(self, items: list[Any]) -> None:
        if self._order == "reversed":
            items.reverse()
        elif self._order == "shuffled":
            random.Random(1).shuffle(items)

    def note(self, test: str, failure: str | None) -> None:
        if len(guard.violations) > self._refusals:
            failure, self._refusals = f"it reaches outside the sandbox: {guard.violations[-1]}", len(guard.violations)
        if failure is None:
            self.passed.add(test)
        else:
            self.failures.setdefault(test, failure)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            owner = f"{item.cls.__name__}." if getattr(item, "cls", None) else ""
            self._names[item.nodeid] = f"{_relative(item.path)}::{owner}{getattr(item, 'originalname', item.name)}"
        items[:] = [item for item in items if self._names[item.nodeid] in self._tests]
        self.arrange(items)
        self._refusals = len(guard.violations)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.failures[report.nodeid.partition("::")[0]] = _last_line(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self.note(self._names[report.nodeid], None if report.passed else _last_line(report))


def _relative(path: Any) -> str:
    return os.path.relpath(path).replace(os.sep, "/")


def _last_line(report: Any) -> str:
    lines = [line for line in str(report.longreprtext).splitlines() if line.startswith("E ")]
    return lines[0][1:].strip()[:200] if lines else f"it {report.outcome}"


def _run_pytest(outcomes: Outcomes, files: list[str], options: list[str]) -> None:
    import pytest

    # The project's `addopts` may ask for workers, a coverage threshold or an early stop.
    arguments = ["-q", "-p", "no:cacheprovider", "-o", "addopts=", "--continue-on-collection-errors", *options, *files]
    pytest.main(arguments, plugins=[outcomes])


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for part in suite:
        yield from _cases(part) if isinstance(part, unittest.TestSuite) else [part]


def _run_unittest(outcomes: Outcomes, files: list[str], tests: list[str]) -> None:
    found = []
    for number, file in enumerate(files):
        spec = importlib.util.spec_from_file_location(f"test_module_{number}", os.path.abspath(file))
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException as error:
            outcomes.failures[file] = repr(error)[:200]
            continue
        cases = _cases(unittest.defaultTestLoader.loadTestsFromModule(module))
        found += [(f"{file}::{case.id().partition('.')[2]}", case) for case in cases]
    found = [pair for pair in found if pair[0] in tests]
    outcomes.arrange(found)
    for name, case in found:
        result = unittest.TestResult()
        unittest.TestSuite([case]).run(result)
        problems = [text for _, text in (*result.failures, *result.errors, *result.skipped)]
        outcomes.note(name, problems[0].strip().splitlines()[-1][:200] if problems else None)


def main(settings: dict[str, Any]) -> None:
    report = open(os.dup(1), "w")  # noqa: SIM115
    os.dup2(2, 1)
    confine(settings, settings["roots"], settings["base"])
    tests = settings["tests"]
    files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
    outcomes = Outcomes(tests, settings["order"])
    if settings["framework"] == "pytest":
        _run_pytest(outcomes, files, settings["options"])
    else:
        _run_unittest(outcomes, files, tests)
    for name, path in settings["modules"].items():
        origin = getattr(sys.modules.get(name), "__file__", None)
        if origin and _relative(origin) != path:
            outcomes.failures.update(dict.fromkeys(tests, f"it imports {name} from outside the project"))
    json.dump({"passed": sorted(outcomes.passed - set(outcomes.failures)), "failures": outcomes.failures}, report)
    report.flush()
    os._exit(0)  # a thread left running by a test must not hold us up
