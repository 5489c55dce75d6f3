"""Runs the finished test files with the project's own framework, and reports each test's outcome."""

from __future__ import annotations

import gc
import importlib.util
import json
import os
import random
import runpy
import sys
import unittest
from collections.abc import Iterator
from types import ModuleType
from typing import IO, Any

from testcarve_runtime.kinds import module_file
from testcarve_runtime.worker import django_suite, guard, with_django
from testcarve_runtime.worker.comparisons import Comparisons
from testcarve_runtime.worker.confine import confine
from testcarve_runtime.worker.unittest_case import cases_in

_PACKAGE = "testcarve_runtime"
_UNEXPECTED_SUCCESS = "it passes, although it is marked as an expected failure"


class Outcomes:
    """Both a pytest plugin and the tally for unittest. A test is `path::Class.name`; a path alone did not load."""

    def __init__(self, tests: list[str], order: str, report: IO[str]) -> None:
        self.failures: dict[str, str] = {}
        self.passed: set[str] = set()
        self.skipped: set[str] = set()  # one that has failed as it was expected to is here, and has passed too
        self.tracebacks: dict[str, str] = {}
        self.has_collected = False
        self.absence = "its test runner does not collect it; check the settings that name and select tests"
        self._report = report
        self._tests = tests
        self._order = order
        self._names: dict[str, str] = {}
        self._refusals = 0

    def arrange(self, items: list[Any]) -> None:
        if self._order == "reversed":
            items.reverse()
        elif self._order == "shuffled":
            random.Random(1).shuffle(items)

    def start(self, test: str) -> None:
        """Said at once, so that it is known who is to blame if the process dies or hangs."""
        print(json.dumps(test), file=self._report, flush=True)

    def note(self, test: str, failure: str | None) -> None:
        if len(guard.violations) > self._refusals:
            failure, self._refusals = f"it reaches outside the sandbox: {guard.violations[-1]}", len(guard.violations)
        if failure is None:
            self.passed.add(test)
        else:
            self.failures.setdefault(test, failure)

    def note_result(self, test: str, result: unittest.TestResult) -> None:
        if result.skipped or result.expectedFailures:
            self.skipped.add(test)
        problems = [text for _, text in (*result.failures, *result.errors, *result.skipped)]
        self.tracebacks[test] = "\n".join(problems)
        problems += [_UNEXPECTED_SUCCESS] if result.unexpectedSuccesses else []
        self.note(test, problems[0].strip().splitlines()[-1][:200] if problems else None)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            owner = f"{item.cls.__name__}." if getattr(item, "cls", None) else ""
            self._names[item.nodeid] = f"{_relative(item.path)}::{owner}{getattr(item, 'originalname', item.name)}"
        items[:] = [item for item in items if self._names[item.nodeid] in self._tests]
        self.arrange(items)
        self.has_collected = True
        self._refusals = len(guard.violations)

    def pytest_collectstart(self, collector: Any) -> None:
        if str(getattr(collector, "path", "")).endswith(".py"):
            self.start(_relative(collector.path))

    def pytest_collectreport(self, report: Any) -> None:
        path = report.nodeid.partition("::")[0]
        if not report.passed:
            self.failures[path] = _last_line(report)
        if report.skipped:
            self.skipped.add(path)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.start(self._names[nodeid])

    def pytest_runtest_teardown(self, item: Any) -> None:
        """Where warnings are errors, a resource left open must fail its own test, not the end of the session."""
        if any(rule.startswith("error") for rule in item.config.getini("filterwarnings")):
            gc.collect()

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self._names[report.nodeid]
        if report.skipped:
            self.skipped.add(test)
        if report.failed:
            title = f"___ {report.head_line} ___"
            self.tracebacks[test] = "\n".join([self.tracebacks.get(test, ""), title, report.longreprtext])
        if report.when == "call" or not report.passed:
            is_expected = report.when == "call" and report.skipped and hasattr(report, "wasxfail")
            self.note(test, None if report.passed or is_expected else _last_line(report))


def _relative(path: Any) -> str:
    return os.path.relpath(str(path)).replace(os.sep, "/")


def _last_line(report: Any) -> str:
    if str(report.longreprtext).removeprefix("Failed: ").startswith(("[XPASS(strict)]", "Unexpected success")):
        return _UNEXPECTED_SUCCESS
    lines = [line for line in str(report.longreprtext).splitlines() if line.startswith("E ")]
    return lines[0][1:].strip()[:200] if lines else f"it {report.outcome}"


def _run_pytest(outcomes: Outcomes, files: list[str], options: list[str]) -> None:
    import pytest

    # The project's `addopts` may ask for workers, a coverage threshold or an early stop.
    arguments = ["-q", "-p", "no:cacheprovider", "-o", "addopts=", "--continue-on-collection-errors", *options, *files]
    status = pytest.main(arguments, plugins=[outcomes])
    if not outcomes.has_collected or status in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR):
        outcomes.absence = f"pytest stopped with status {int(status)} before it ran; run pytest yourself to see why"


def _run_unittest(outcomes: Outcomes, files: list[str], tests: list[str]) -> None:
    found = []
    for number, file in enumerate(files):
        spec = importlib.util.spec_from_file_location(f"test_module_{number}", os.path.abspath(file))
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        outcomes.start(file)
        try:
            spec.loader.exec_module(module)
        except BaseException as error:
            outcomes.failures[file] = repr(error)[:200]
            continue
        cases = cases_in(unittest.defaultTestLoader.loadTestsFromModule(module))
        found += [(f"{file}::{case.id().partition('.')[2]}", case) for case in cases]
    found = [pair for pair in found if pair[0] in tests]
    outcomes.arrange(found)
    for name, case in found:
        outcomes.start(name)
        result = unittest.TestResult()
        unittest.TestSuite([case]).run(result)
        outcomes.note_result(name, result)


def _strays(settings: dict[str, Any]) -> Iterator[str]:
    """The project's modules that were not loaded from the scratch copy."""
    original = os.path.join(settings["original"], "")
    for name, module in list(sys.modules.items()):
        origin = module_file(name) if isinstance(module, ModuleType) else None
        if not origin or name.partition(".")[0] in ("__main__", "testcarve_runtime"):
            continue
        has_copy = origin.startswith(original) and os.path.exists(
            os.path.join(settings["project"], origin.removeprefix(original))
        )
        if has_copy or (name in settings["modules"] and _relative(origin) != settings["modules"][name]):
            yield name


def _start_recorder(variables: dict[str, str]) -> None:
    """It loads its own copy of the modules that it shares with the worker."""
    os.environ.update(variables)
    loader = os.path.join(os.path.dirname(sys.modules[_PACKAGE].__path__[0]), "load_recorder.py")
    ours = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == _PACKAGE}
    try:
        runpy.run_path(loader)["load_recorder"](variables["TESTCARVE_RECORDING"])
    finally:
        sys.modules.update(ours)


def main(settings: dict[str, Any]) -> None:
    report = open(os.dup(1), "w")  # noqa: SIM115
    os.dup2(2, 1)
    if "recording" in settings:
        _start_recorder(settings["recording"])
    confine(settings, settings["roots"], settings["base"])
    tests = settings["tests"]
    files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
    outcomes = Outcomes(tests, settings["order"], report)
    comparisons = Comparisons(settings) if "comparing" in settings else None
    if settings.get("django"):
        with_django.prepare(settings)
    if settings["framework"] == "django":
        django_suite.run(outcomes, settings, files, tests)
    elif settings["framework"] == "pytest":
        _run_pytest(outcomes, files, settings["options"])
    else:
        _run_unittest(outcomes, files, tests)
    for name in _strays(settings):
        outcomes.failures.update(dict.fromkeys(tests, f"it imports {name} from outside the project"))
    failures = outcomes.failures
    found = {
        "passed": sorted(outcomes.passed - set(failures)),
        "skipped": sorted(outcomes.skipped),
        "absence": outcomes.absence,
    }
    if "recording" in settings:
        texts = {test: text.encode("utf-8", "replace").decode() for test, text in outcomes.tracebacks.items()}
        json.dump(found | {"failures": failures, "observed": texts}, report)
    elif comparisons is None:
        json.dump(found | {"failures": failures}, report)
    else:
        failures = {test: comparisons.without_secrets(why) for test, why in failures.items()}
        json.dump(found | {"failures": failures, "observed": comparisons.report()}, report)
    report.flush()
    os._exit(0)  # a thread left running by a test must not hold us up
