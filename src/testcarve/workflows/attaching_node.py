"""One stay in running Node processes."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from testcarve.languages.javascript import attaching
from testcarve.languages.processes import Running, is_alive, named
from testcarve.model.errors import TestcarveError
from testcarve.workflows.progress import Listener

_POLL_SECONDS = 0.1
_SECONDS_TO_ANSWER = 15


class NodeVisit:
    def __init__(self, variables: Mapping[str, str], folder: Path, family: list[Running], listener: Listener) -> None:
        self._variables, self._folder, self._family, self._listener = variables, folder, family, listener
        self._joined: list[int] = []
        self._problems: list[str] = []

    def wake(self) -> None:
        """One after the other, as each opens the same port."""
        if "TESTCARVE_NODE_RECORDING" not in self._variables:
            raise TestcarveError("the project has no JavaScript to record; run this in the folder of its package.json")
        failures = self._folder / "failures.txt"
        for pid in (process.pid for process in self._family if process.way):
            try:
                attaching.join(pid, self._variables)
            except TestcarveError as error:
                self._problems.append(str(error))
                continue
            self._await(lambda pid=pid: attaching.has("joined", pid, self._folder) or failures.exists())  # type: ignore[misc]
            if attaching.has("joined", pid, self._folder):
                self._joined.append(pid)
            else:
                said = failures.read_text("utf-8", "replace").strip() if failures.exists() else ""
                self._problems.append(said or f"process {pid} did not answer: its event loop is blocked")
                failures.unlink(missing_ok=True)

    def stay(self, seconds: float | None, calls: Callable[[], int]) -> float:
        if not self._joined:
            raise TestcarveError(self._problems[0])
        until = "Ctrl-C ends it" if seconds is None else f"for {seconds:g} s"
        self._listener.tell(f"joined     {named(self._joined)}; {until}")
        started = time.monotonic()
        while time.monotonic() - started < (seconds or math.inf) and any(map(is_alive, self._joined)):
            if self._listener.wants_to_stop():
                break
            self._listener.progress("recording", calls(), 0)
            time.sleep(_POLL_SECONDS)
        return time.monotonic() - started

    def leave(self) -> list[str]:
        def staying() -> list[int]:
            return [pid for pid in self._joined if is_alive(pid) and not attaching.has("left", pid, self._folder)]

        attaching.ask_to_leave(self._folder)
        self._await(lambda: not staying())
        late = [
            f"{named(slow)} had not yet put its code back; it does so when it next can" for slow in [staying()] if slow
        ]
        return [*self._problems, *late]

    def _await(self, is_done: Callable[[], bool]) -> None:
        ends = time.monotonic() + _SECONDS_TO_ANSWER
        while not is_done() and time.monotonic() < ends:
            time.sleep(_POLL_SECONDS / 5)
