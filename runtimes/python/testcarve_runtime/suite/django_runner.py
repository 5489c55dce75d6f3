"""The adapter for Django, which gets it through `--testrunner`. `Runner` is a subclass of the project's own."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from functools import cache
from typing import Any

from testcarve_runtime.suite import session
from testcarve_runtime.suite.django_workers import DATABASE, follow_workers, follower, has_database, start_following
from testcarve_runtime.suite.unittest_collecting import Collection, keep_only, mark_the_runner, tests_in
from testcarve_runtime.suite.unittest_naming import label_of
from testcarve_runtime.suite.unittest_running import to_the_end


@cache
def _runner() -> type:
    from django.conf import settings  # type: ignore[import-not-found]
    from django.test import TestCase, TransactionTestCase  # type: ignore[import-not-found]
    from django.test.utils import get_runner  # type: ignore[import-not-found]

    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--testrunner", action="append")
    *given, _ = parser.parse_known_args(sys.argv[2:])[0].testrunner
    usual: Any = get_runner(settings, given[-1] if given else None)
    if not hasattr(usual, "build_suite"):
        raise SystemExit(f"{usual.__name__} is no DiscoverRunner, so its tests cannot be followed; set test.runner")

    def flushes(test: object) -> bool:
        return isinstance(test, TransactionTestCase) and not isinstance(test, TestCase)

    class Runner(usual):  # type: ignore[misc]
        __found: Any = None

        def run_tests(self, *args: Any, **options: Any) -> Any:
            mark_the_runner()
            with to_the_end(follower):
                return super().run_tests(*args, **options)

        def build_suite(self, *args: Any, **options: Any) -> Any:
            collection = Collection()
            with collection.listening():
                suite = super().build_suite(*args, **options)
            self.__found = list(tests_in(suite))
            chosen = collection.choose(suite, self.__stage, bool(self.tags or self.exclude_tags))
            start_following()
            if hasattr(suite, "subsuites"):
                return self.__in_parallel(suite, chosen)
            keep_only(suite, chosen)
            self.__flush_as_usual(chosen)
            return suite

        def __stage(self, test: object) -> object:
            """A test that empties the database stays where it is, and so does all in an order that was asked for."""
            if flushes(test) or self.reverse or getattr(self, "shuffle", False) is not False:
                return id(test)
            return next((kind for kind in self.reorder_by if isinstance(test, kind)), None)

        def __in_parallel(self, suite: Any, chosen: list[Any]) -> Any:
            keep_only(parts := self.test_suite(suite.subsuites), chosen)
            suite.subsuites = list(parts)
            self.parallel = suite.processes = min(suite.processes, len(suite.subsuites))
            if suite.processes < 2:
                return self.test_suite(chosen)
            follow_workers(suite)
            return suite

        def __flush_as_usual(self, chosen: list[Any]) -> None:
            """In the whole suite, only the first TransactionTestCase finds the rows that migrations made."""
            first = next((test for test in self.__found if flushes(test) and not _is_skipped(test)), None)
            kept = set(map(id, chosen))
            if first is not None and id(first) not in kept:
                later = self.__found[list(map(id, self.__found)).index(id(first)) :]
                labels = (label_of(test) for test in later if id(test) in kept and has_database(test))
                if label := next(labels, None):
                    follower.preparations[label.listed.id] = first._fixture_teardown

        def get_databases(self, suite: Any) -> Any:
            """A plain unittest.TestCase asks for none, and would reach the real one if the others were left out."""
            found, self.__found = self.__found, None
            is_needed = found is not None and any(label_of(test) and has_database(test) for test in tests_in(suite))
            return super().get_databases(self.test_suite(found) if is_needed else suite)

        def setup_databases(self, *args: Any, **options: Any) -> Any:
            with session.current.tracker.within(DATABASE):
                return super().setup_databases(*args, **options)

    return Runner


def __getattr__(name: str) -> type:
    if name != "Runner":
        raise AttributeError(name)
    return _runner()


def _is_skipped(test: Any) -> bool:
    return any(getattr(each, "__unittest_skip__", False) for each in (test, getattr(test, test._testMethodName)))
