"""Run one unittest test, and raise what went wrong instead of reporting it."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from typing import Any


class _Problems(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.raised: list[BaseException] = []

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.raised.append(err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.raised.append(err[1])


def cases_in(suite: Any) -> Iterator[unittest.TestCase]:
    for part in suite:
        yield from cases_in(part) if isinstance(part, unittest.TestSuite) else [part]


def run_case(case: unittest.TestCase) -> None:
    """Run it with its set-ups and clean-ups. Raise the first failure or error; else SkipTest, unless it passed."""
    result = _Problems()
    unittest.TestSuite([case]).run(result)  # only a suite runs setUpClass
    if result.raised:
        raise result.raised[0]
    if result.skipped:
        raise unittest.SkipTest(result.skipped[0][1])
    if result.expectedFailures or result.unexpectedSuccesses:
        raise unittest.SkipTest("it is expected to fail")
