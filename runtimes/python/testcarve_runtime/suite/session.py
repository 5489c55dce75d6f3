"""What the adapter of a test runner talks to: which tests to run, and how each ended."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

from testcarve_runtime.suite import garbage
from testcarve_runtime.suite.survivors import Survivors
from testcarve_runtime.suite.tracker import SUITE, Tracker

_NEW = 1  # the rank of a test that the plan does not know
_LONGEST_ERROR, _LONGEST_DETAIL = 300, 8000


class Listed(NamedTuple):
    id: str  # `path::name`
    line: int
    group: str  # with `name`, what the runner calls it in JUnit XML
    name: str


class TimedOut(BaseException):
    """Raised in a test that has run for too long."""


class Session:
    def __init__(self, tracker: Tracker, settings: dict[str, Any], folder: str) -> None:
        self.tracker, self.settings, self._folder = tracker, settings, folder
        self.before_finishing: list[Callable[[], None]] = []
        self.timed_out = False  # the current test
        self.survivors = Survivors(tracker)
        self._memory = None
        if settings["memory"]:
            from testcarve_runtime.suite.memory import PeakMemory

            self._memory = PeakMemory()

    def path_of(self, file: str | os.PathLike[str]) -> str:
        """From the root."""
        kind, name = self.tracker.origins[os.fspath(file)]
        return name if kind == "project" else os.path.relpath(file, self.settings["root"]).replace(os.sep, "/")

    def choose(self, tests: Sequence[Listed], others: Sequence[str] = (), whole_files: bool = True) -> list[int]:
        """The indexes of the tests to run, likeliest failure first.

        `others` were found too, and left out by the user. With `whole_files`, their files have no further tests.
        """
        with open(os.path.join(self._folder, "plan.json"), "rb") as file:
            plan = json.loads(file.read())
        ranks, files, (shard, shards) = plan["ranks"], plan["new_in"], plan["shard"]

        def place(test: str) -> int:
            return plan["places"].get(test) or int(crc32(test.encode("utf-8", "replace")) % shards + 1)

        def rank(test: Listed) -> int | None:
            if shards > 1 and place(test.id) != shard:
                return None
            is_wanted = files is None or test.id.partition("::")[0] in files
            found: int | None = ranks.get(test.id, _NEW if is_wanted else None)
            return found

        ranked = [(found, at) for at, test in enumerate(tests) if (found := rank(test)) is not None]
        chosen = [at for _, at in (sorted(ranked) if plan["reorder"] else ranked)]
        self.tracker.journal.write("collected", tests=tests, chosen=chosen, others=others, whole_files=whole_files)
        self.survivors.look()
        garbage.resume()
        return chosen

    def begin(self, test: str) -> None:
        self.tracker.lead()
        self.tracker.switch(f"test:{test}")
        self.tracker.journal.write_began(test)
        self.timed_out = False
        if self._memory:
            self._memory.begin()
        if self.settings["timeout"] and hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, self._time_out)
            signal.setitimer(signal.ITIMER_REAL, self.settings["timeout"])

    def _time_out(self, *_: object) -> None:
        self.timed_out = True
        raise TimedOut(f"it ran for more than {self.settings['timeout']:g} s")

    def end(self, test: str, status: str, seconds: float, error: str = "", detail: str = "", **more: Any) -> None:
        if self.settings["timeout"] and hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)
        if self._memory:
            more["peak_bytes"] = self._memory.end()
        self.tracker.switch(SUITE)
        self.survivors.look_if_cheap()
        if status == "passed" and not (self.timed_out or error or detail or self._memory or any(more.values())):
            self.tracker.journal.write_passed(test, seconds)
        else:
            self.report(test, "timed-out" if self.timed_out else status, seconds, error, detail, **more)

    def report(self, test: str, status: str, seconds: float, error: str = "", detail: str = "", **more: Any) -> None:
        """For what has no context of its own, such as a file that does not load. `more` are fields of a result."""
        if error or detail:
            detail, error = self._redact(detail)[-_LONGEST_DETAIL:], self._redact(error)
            error = error.strip().partition("\n")[0][:_LONGEST_ERROR]
        result = {"id": test, "status": status, "seconds": seconds, "error": error, "detail": detail, **more}
        self.tracker.journal.write("ended", result=result)

    @cached_property
    def _redact(self) -> Callable[[str], str]:
        from testcarve_runtime.redaction import Redactor

        redactor = Redactor(os.urandom(16), self.settings["secret_names"])
        redactor.learn_environment(os.environ.copy())
        return redactor.text

    def finish(self) -> None:
        """The runner has come to an orderly end."""
        for action in self.before_finishing:
            action()
        self.survivors.look()
        self.tracker.switch(SUITE)
        self.tracker.journal.write("finished")


current: Session
