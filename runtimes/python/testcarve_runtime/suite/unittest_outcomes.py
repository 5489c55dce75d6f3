"""What the calls that unittest makes to a result come to."""

from __future__ import annotations

import unittest
from traceback import format_exception_only
from typing import Any, NamedTuple

_SubTest: Any = vars(unittest.case)["_SubTest"]


class Outcome(NamedTuple):
    status: str
    error: str = ""
    detail: str = ""


def outcome_of(event: str, test: Any, *args: Any) -> Outcome | None:
    if event in ("addError", "addFailure"):
        return _failure(test, args[0])
    if event == "addSubTest" and args[1] is not None:
        return _failure(args[0], args[1])
    if event == "addSkip" and not isinstance(test, _SubTest):
        return Outcome("skipped", str(args[0]))
    return {
        "addSuccess": Outcome("passed"),
        "addSkip": Outcome("passed"),  # a subtest that is skipped does not skip its test
        "addExpectedFailure": Outcome("skipped", "expected failure"),
        "addUnexpectedSuccess": Outcome("failed", "unexpected success: it is marked as an expected failure"),
    }.get(event)


def _failure(test: Any, error: Any) -> Outcome:
    blank: Any = unittest.TestResult()
    detail = blank._exc_info_to_string(error, test)
    lines = format_exception_only(error[0], error[1])
    text = next((line for line in lines if not line.startswith(" ")), "")
    if isinstance(test, _SubTest):
        return Outcome("failed", f"{test._subDescription()} {text}", f"{test._subDescription()}\n{detail}")
    return Outcome("failed", text if isinstance(test, unittest.TestCase) else f"{test}: {text}", detail)


def telling(outcomes: list[Outcome]) -> Outcome:
    """A test of which nothing was heard has not run."""
    for status in ("failed", "cancelled", "skipped", "passed"):
        if found := [each for each in outcomes if each.status == status]:
            return found[0]._replace(detail="\n".join(each.detail for each in found if each.detail))
    return Outcome("cancelled")
