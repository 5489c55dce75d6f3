"""Collects and runs tests with unittest."""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from testcarve_runtime.proving.cases import Case, Collected, Ran

_TEARING_DOWN = frozenset({"_callTearDown", "_callCleanup", "_post_teardown"})


class _Result(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.ran = Ran()
        self._testRunEntered = True  # so a suite leaves its class and module set up for the next

    def addError(self, test: Any, err: Any) -> None:
        if self.ran.error is None:
            self.ran = Ran(err[1], in_teardown="tearDown" in str(test) or _is_in_teardown(err[2]))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self.addError(test, err)

    def addSuccess(self, test: Any) -> None:
        self.ran = self.ran._replace(skipped=False)


def _is_in_teardown(traceback: Any) -> bool:
    while traceback is not None and traceback.tb_frame.f_code.co_name not in _TEARING_DOWN:
        traceback = traceback.tb_next
    return traceback is not None


class Loaded:
    can_fork = True

    def __init__(self, project: str, files: list[str]) -> None:
        self.cases: dict[str, Case] = {}
        self.unloaded: dict[str, BaseException] = {}
        self.tests: dict[str, Any] = {}
        self._result = _Result()
        for path in files:
            try:
                module = _imported(project, os.path.join(project, path))
                found = list(_flattened(unittest.TestLoader().loadTestsFromModule(module)))
                for test in found or _doctests(module):
                    self._add(test, project, path)
            except BaseException as error:
                self.unloaded[path] = error

    def _add(self, test: Any, project: str, path: str) -> None:
        if doctest := vars(test).get("_dt_test"):
            file, name = doctest.filename, doctest.name
            case = Case(None, None, any(example.want for example in doctest.examples))
        else:
            owner, method = type(test), test._testMethodName
            file = getattr(sys.modules.get(owner.__module__), "__file__", None)
            name = "::".join(part for part in (*owner.__qualname__.split("."), method) if part != "<locals>")
            case = Case(getattr(owner, method, None), owner)
        if file and os.path.abspath(file).startswith(os.path.join(project, "")) and "site-packages" not in file:
            path = os.path.relpath(file, project).replace(os.sep, "/")
        self.tests[f"{path}::{name}"], self.cases[f"{path}::{name}"] = test, case

    def prepare(self, test: str) -> None:
        pass

    def run(self, test: str, following: str | None) -> Ran:
        self._result.ran = Ran(skipped=True)
        unittest.TestSuite([self.tests[test]]).run(self._result)
        return self._result.ran


def _imported(project: str, file: str) -> ModuleType:
    """From the folder above its packages; or from where the runner starts, if another module has that name."""
    top = os.path.dirname(file)
    while top not in (project, os.getcwd()) and os.path.exists(os.path.join(top, "__init__.py")):
        top = os.path.dirname(top)
    if top not in sys.path:
        sys.path.insert(0, top)
    for start in (top, os.getcwd()):
        name = os.path.relpath(file, start).removesuffix(".py").replace(os.sep, ".").removesuffix(".__init__")
        module = importlib.import_module(name)
        if module.__file__ and os.path.samefile(module.__file__, file):
            return module
    raise ImportError(f"the name {name} leads to another file")


def _flattened(suite: Any) -> Iterator[Any]:
    for part in suite:
        yield from _flattened(part) if isinstance(part, unittest.BaseTestSuite) else [part]


def _doctests(module: ModuleType) -> Iterator[Any]:
    import doctest

    return _flattened(doctest.DocTestSuite(module))


def collect(settings: dict[str, Any], files: list[str], then: Callable[[Collected], None]) -> None:
    then(Loaded(settings["project"], files))
