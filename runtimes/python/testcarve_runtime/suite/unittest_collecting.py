"""Hears unittest's loader at work, and cuts the suite that it made down to the chosen tests."""

from __future__ import annotations

import os
import sys
import unittest
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from traceback import format_exception
from typing import Any

from testcarve_runtime.suite import session
from testcarve_runtime.suite.origins import RUNNER, Origin
from testcarve_runtime.suite.unittest_naming import attach_label

_loader: Any = unittest.loader
# `case` is not among them: through `assertRaises` and the like, a test calls the project.
_OF_THE_RUNNER = ("loader", "main", "result", "runner", "suite")


def mark_the_runner() -> None:
    """What these modules do is not the doing of the project's code above them."""
    for name in _OF_THE_RUNNER:
        file = os.path.join(os.path.dirname(unittest.__file__), f"{name}.py")
        session.current.tracker.origins[file] = Origin(RUNNER, "unittest")


def tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            yield from tests_in(each)
    elif suite is not None:
        yield suite


def is_placeholder(test: object) -> bool:
    """The loader puts one in the place of a module that fails or skips as it loads."""
    return type(test).__module__ == "unittest.loader"


class Collection:
    def __init__(self) -> None:
        self._session = session.current
        self._loaded: set[str] = set()
        # By each test's identity, which holding the test keeps its own.
        self._sources: dict[int, tuple[object, list[str]]] = {}
        self._is_filtered = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        hooks: dict[str, Callable[..., Any]] = {
            "loadTestsFromModule": self._from_module,
            "loadTestsFromName": self._from_name,
            "_find_test_path": self._from_path,
        }
        usual = {name: getattr(unittest.TestLoader, name) for name in hooks}
        for name, hook in hooks.items():
            setattr(unittest.TestLoader, name, around(usual[name], hook))
        try:
            yield
        finally:
            for name, method in usual.items():
                setattr(unittest.TestLoader, name, method)

    def _from_module(self, usual: Callable[..., Any], loader: Any, module: Any, *args: Any, **options: Any) -> Any:
        if not getattr(module, "__file__", None):
            return usual(loader, module, *args, **options)
        self._loaded.add(path := self._session.path_of(module.__file__))
        self._is_filtered |= bool(loader.testNamePatterns)
        with self._session.tracker.within(f"collect:{path}"):
            suite = usual(loader, module, *args, **options)
        for test in tests_in(suite):
            self._add_source(test, path)
        return suite

    def _from_path(self, usual: Callable[..., Any], loader: Any, file: str, *args: Any, **options: Any) -> Any:
        found = usual(loader, file, *args, **options)
        for test in filter(is_placeholder, tests_in(found[0])):
            self._add_source(test, self._session.path_of(file))
        return found

    def _from_name(self, usual: Callable[..., Any], loader: Any, name: str, module: Any = None) -> Any:
        try:
            suite = usual(loader, name, module)
        except Exception as error:  # unlike discovery, this withstands only an ImportError
            if not _unloaded_file(name):
                raise
            if isinstance(error, unittest.SkipTest):
                suite = _loader._make_skipped_test(name, error, loader.suiteClass)
            else:
                suite, _ = _loader._make_failed_import_test(name, loader.suiteClass)
        for test in filter(is_placeholder, tests_in(suite)):
            if file := _unloaded_file(name):
                self._add_source(test, self._session.path_of(file))
        return suite

    def _add_source(self, test: object, path: str) -> None:
        self._sources.setdefault(id(test), (test, []))[1].append(path)

    def _sources_of(self, test: object) -> list[str]:
        return self._sources.get(id(test), (test, []))[1]

    def choose(self, suite: Any, stage: Callable[[Any], object] | None = None, is_filtered: bool = False) -> list[Any]:
        """The tests to run, in order. One moves only among the neighbours that are at the same `stage`."""
        everything = list(tests_in(suite))
        placeholders = list(filter(is_placeholder, everything))
        for placeholder in placeholders:
            self._report(placeholder)
        tests = [test for test in everything if not is_placeholder(test)]
        listed = [attach_label(test, self._sources_of(test)).listed for test in tests]
        are_whole = not (is_filtered or self._is_filtered) and all(map(self._sources_of, tests))
        are_whole = are_whole and self._loaded.issuperset(each.id.partition("::")[0] for each in listed)
        chosen = self._session.choose(listed, whole_files=are_whole or not self._session.settings.get("narrows"))
        self._sources.clear()
        if chosen == sorted(chosen):
            return placeholders + [tests[at] for at in chosen]
        stages = [n for n, (_, run) in enumerate(groupby(tests, stage or (lambda _: 0))) for _ in run]
        return placeholders + _together([(stages[at], tests[at]) for at in chosen])

    def _report(self, placeholder: Any) -> None:
        """A label that names nothing has no file. The runner fails on it by itself."""
        name = placeholder._testMethodName
        for path in self._sources_of(placeholder)[:1]:
            if isinstance(placeholder, _loader._FailedTest):
                error = placeholder._exception
                detail = str(error) if error.__traceback__ is None else "".join(format_exception(error))
                self._session.report(path, "infrastructure-error", 0, _last_error(detail), detail, name=name)
            else:
                why = getattr(placeholder, name).__unittest_skip_why__
                self._session.report(path, "skipped", 0, why, name=name)


def around(usual: Callable[..., Any], hook: Callable[..., Any]) -> Callable[..., Any]:
    """A method that leaves it to `hook` to call the `usual` one."""
    return lambda *args, **options: hook(usual, *args, **options)


def _last_error(detail: str) -> str:
    lines = detail.rpartition('\n  File "')[2].splitlines()[1:]
    return next((line for line in lines if line[:1].strip()), detail)


def _unloaded_file(name: str) -> str:
    """Of the first module along a dotted name that exists and is not loaded. For a package, its folder."""
    parts, folders = name.split("."), sys.path
    for depth, part in enumerate(parts, 1):
        module = sys.modules.get(".".join(parts[:depth]))
        if module is None:
            stems = (os.path.abspath(os.path.join(folder, part)) for folder in folders)
            return next((each for stem in stems for each in (f"{stem}.py", stem) if os.path.exists(each)), "")
        folders = getattr(module, "__path__", [])
    return ""


def _together(staged: Sequence[tuple[int, Any]]) -> list[Any]:
    """A module or a class comes where its first test does, and whole, so that it is set up once."""
    stages: dict[int, dict[str, dict[type, list[Any]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for stage, test in staged:
        stages[stage][type(test).__module__][type(test)].append(test)
    modules = (module for stage in sorted(stages) for module in stages[stage].values())
    return [test for module in modules for tests in module.values() for test in tests]


def keep_only(suite: Any, chosen: Sequence[Any]) -> None:
    """In place, as a suite that `load_tests` made may be of a class that does something for its tests."""
    places = {id(test): at for at, test in enumerate(chosen)}

    def first_place(each: Any) -> int | None:
        if not isinstance(each, unittest.BaseTestSuite):
            return places.get(id(each))
        kept = sorted(((at, n, one) for n, one in enumerate(each) if (at := first_place(one)) is not None))
        vars(each)["_tests"][:] = [one for _, _, one in kept]
        return kept[0][0] if kept else None

    first_place(suite)
