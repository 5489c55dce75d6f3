"""Says how a test ended. testcarve.model.trials.Ending has the fields."""

from __future__ import annotations

import os
import traceback
import unittest
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from testcarve_runtime.proving.cases import Case, Ran
from testcarve_runtime.proving.checking import EVERYWHERE, Checks, written_function
from testcarve_runtime.proving.containing import is_of_the_sandbox
from testcarve_runtime.proving.nested import nested_calls
from testcarve_runtime.redaction import Redactor

_OF_UNITTEST = os.path.dirname(unittest.__file__)
_LONGEST_ERROR, _LONGEST_DETAIL, _MOST_FRAMES = 200, 1200, 4


class Endings:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._project = settings, os.path.join(settings["project"], "")
        self._test_files = frozenset(settings["test_files"])
        self._side_of = cache(self._find_side)
        self._checks = Checks(self._side_of)

    def of_run(self, case: Case, ran: Ran, refusals: list[str], is_broken: bool) -> dict[str, Any]:
        """Under a break, only the type of an error is told, as its text is slow to clear of secrets.

        A crash has `from_line` where only an unbroken run can tell whether a check was still to come.
        """
        error = ran.error
        if error is None:
            return {"status": "skipped" if ran.skipped else "passed"}
        said = type(error).__name__ if is_broken else self.described(error)
        if refusals or is_of_the_sandbox(error):
            return {"status": "stopped", "error": self._cleaned(f"it {refusals[-1]}") if refusals else said}
        is_failed = type(error).__name__ == "Failed" and not isinstance(error, Exception)  # pytest's own
        if is_failed and str(error).startswith("Timeout"):
            return {"status": "hung"}
        frames = list(traceback.walk_tb(error.__traceback__))
        file = frames[-1][0].f_code.co_filename if frames else ""
        is_by_test = self._side_of(file) == "tests" or (file.startswith(_OF_UNITTEST) and self._is_tests_call(frames))
        if is_failed or (isinstance(error, AssertionError) and is_by_test):
            return {"status": "failed", "error": said}
        function = written_function(case.function)
        lines = (line for frame, line in frames if function and frame.f_code is function.__code__)
        line, (least, most) = next(lines, None) or 1, (0, 0) if ran.in_teardown else self._bounds(case)
        doubt = {"from_line": line} if least < line <= most else {}
        return {"status": "crashed", "error": said, "checks": line <= least, **doubt}

    def run_unbroken(self, case: Case, run: Callable[[], Ran], line: int) -> tuple[Ran, bool]:
        """And whether the test came to a check on that line or after it."""
        (least, most), function = self._bounds(case), written_function(case.function)
        if function is None or not least < line <= most:
            return run(), line <= least
        with nested_calls(function.__code__) as calls:
            ran = run()
        return ran, line <= self._checks.last_line(function, case.owner, calls)

    def prepare(self, case: Case) -> None:
        """Before a fork, so that it is done once, and on pages that need no copying."""
        with suppress(Exception):  # the child will meet it again
            self._bounds(case)

    def of_load(self, error: BaseException, refusals: list[str]) -> dict[str, Any]:
        if refusals or is_of_the_sandbox(error):
            return {"status": "stopped", "error": self.described(error)}
        return {"status": "unloaded", "error": self.described(error)}

    def _is_tests_call(self, frames: list[Any]) -> bool:
        sides = [side for frame, _ in frames if (side := self._side_of(frame.f_code.co_filename))]
        return sides[-1:] == ["tests"]

    def _bounds(self, case: Case) -> tuple[int, int]:
        function, compares = written_function(case.function), EVERYWHERE * case.compares
        return self._checks.bounds(function, case.owner) if function else (compares, compares)

    def _find_side(self, file: str) -> str:
        whole = os.path.abspath(file)
        if file.startswith("<") or not whole.startswith(self._project) or "site-packages" in whole:
            return ""
        return "tests" if whole.removeprefix(self._project).replace(os.sep, "/") in self._test_files else "project"

    def described(self, error: BaseException) -> str:
        return self._cleaned("".join(traceback.format_exception_only(error)[-1:]))

    def detail(self, error: BaseException | None) -> str:
        """The lines of the project that led to it, and what it says."""
        if error is None or not self._settings["tells_details"]:
            return ""
        frames = [each for each in traceback.extract_tb(error.__traceback__) if self._side_of(each.filename)]
        lines = [f"in {frame.name}: {frame.line}" for frame in frames[-_MOST_FRAMES:]]
        text: str = self._redactor.text("\n".join([*lines, *traceback.format_exception_only(error)]))
        return text.replace(self._project, "").strip()[:_LONGEST_DETAIL].encode(errors="replace").decode()

    def _cleaned(self, text: str) -> str:
        line: str = self._redactor.text(text).strip().partition("\n")[0]
        return line.replace(self._project, "")[:_LONGEST_ERROR].encode(errors="replace").decode()

    @cached_property
    def _redactor(self) -> Redactor:
        redactor = Redactor(os.urandom(16), self._settings["secret_names"])
        redactor.learn_environment(os.environ.copy())
        return redactor
