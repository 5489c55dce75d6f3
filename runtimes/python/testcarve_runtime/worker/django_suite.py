"""Runs finished tests through the project's manage.py, with a subclass of its own test runner."""

from __future__ import annotations

import os
import runpy
import sys
import unittest
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from testcarve_runtime.worker.unittest_case import cases_in

if TYPE_CHECKING:
    from testcarve_runtime.worker.suite import Outcomes


def run(outcomes: Outcomes, settings: dict[str, Any], files: list[str], tests: list[str]) -> None:
    """It discovers each file by its folder, as a run with no arguments would."""
    utils: Any = import_module("django.test.utils")
    project, get_runner = settings["project"], utils.get_runner

    def name(case: Any) -> str:
        file = getattr(sys.modules.get(type(case).__module__), "__file__", None) or project
        return f"{os.path.relpath(file, project).replace(os.sep, '/')}::{type(case).__name__}.{case._testMethodName}"

    class Result(unittest.TestResult):
        def startTest(self, test: unittest.TestCase) -> None:
            for tally in (self.failures, self.errors, self.skipped, self.expectedFailures, self.unexpectedSuccesses):
                tally.clear()
            outcomes.start(name(test))
            super().startTest(test)

        def stopTest(self, test: unittest.TestCase) -> None:
            outcomes.note_result(name(test), self)

    def get_our_runner(*arguments: Any) -> type:
        class Runner(get_runner(*arguments)):  # type: ignore[misc]
            def build_suite(self, *_: Any, **__: Any) -> Any:
                self.parallel, found = 1, {}
                for file in files:
                    outcomes.start(file)
                    folder, self.pattern = os.path.split(os.path.join(project, file))
                    for case in cases_in(super().build_suite([folder])):
                        if error := getattr(case, "_exception", None):
                            outcomes.failures[file] = str(error).strip().splitlines()[-1][:200]
                        found[name(case)] = case
                chosen = [found[test] for test in tests if test in found]
                outcomes.arrange(chosen)
                return self.test_suite(chosen)

            def run_suite(self, suite: Any, **_: Any) -> Any:
                return suite.run(Result())

        return Runner

    utils.get_runner = get_our_runner
    sys.argv = ["manage.py", "test", "--noinput"]
    sys.path.insert(0, os.getcwd())
    try:
        with suppress(SystemExit):
            runpy.run_path("manage.py", run_name="__main__")
    except Exception as error:
        outcomes.absence = f"manage.py test stops with {error!r}"[:300]
    os.chdir(project)
