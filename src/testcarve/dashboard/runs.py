"""The test run that the page has started: `testcarve test`, as a child process."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, Protocol, TypeAlias

import msgspec

from testcarve.model.errors import TestcarveError, UsageError
from testcarve.project.killing import kill_family
from testcarve.workflows import reporting

Scope: TypeAlias = Literal["all", "affected"]

_GRACE_SECONDS = 15
_LAST_LINES = 12


class Activity(msgspec.Struct, frozen=True):
    phase: Literal["idle", "running", "cancelling"] = "idle"
    scope: Scope = "all"
    started: float = 0
    problem: str = ""  # why the last one left no run in the store


class Runs(Protocol):
    """Whatever runs the tests when the page asks."""

    activity: Activity

    def start(self, scope: Scope) -> None: ...
    def cancel(self) -> None: ...


class Runner:
    """One run at a time."""

    def __init__(self, root: Path) -> None:
        self.activity = Activity()
        self._root = root
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._watcher: threading.Thread | None = None

    def start(self, scope: Scope) -> None:
        # -P, or a module of the project could stand in for one that testcarve imports.
        command = [sys.executable, "-P", "-m", "testcarve", "test", "--coverage", "--memory", "--root", str(self._root)]
        with self._lock:
            if self._child is not None:
                raise UsageError("a run is under way; wait for it, or cancel it")
            before = reporting.latest_run_id(self._root)
            try:
                log = tempfile.TemporaryFile()  # noqa: SIM115 (the watcher closes it)
                self._child = subprocess.Popen(
                    [*command, "--affected"] if scope == "affected" else command,
                    cwd=self._root,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise TestcarveError(f"cannot start the run ({error}); try `testcarve test` in a terminal") from error
            self.activity = Activity("running", scope, time.time())
            self._watcher = threading.Thread(target=self._watch, args=(self._child, log, before))
            self._watcher.start()

    def cancel(self) -> None:
        with self._lock:
            if self._child is None or self.activity.phase == "cancelling":
                return
            self.activity = msgspec.structs.replace(self.activity, phase="cancelling")
            self._child.terminate()
            deadline = threading.Timer(_GRACE_SECONDS, _kill, [self._child])
            deadline.daemon = True
            deadline.start()

    def close(self) -> None:
        self.cancel()
        if self._watcher is not None:
            self._watcher.join()

    def _watch(self, child: subprocess.Popen[bytes], log: IO[bytes], before: int) -> None:
        status = child.wait()
        with log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 4096))
            said = "\n".join(log.read().decode(errors="replace").strip().splitlines()[-_LAST_LINES:])
        is_recorded = False
        with suppress(TestcarveError):
            is_recorded = reporting.latest_run_id(self._root) != before
        with self._lock:
            if is_recorded or status == 0:
                problem = ""
            elif self.activity.phase == "cancelling":
                problem = "The run was cancelled before it had anything to record."
            else:
                problem = f"`testcarve test` ended with status {status}, and recorded no run.\n{said}".strip()
            self._child, self.activity = None, Activity(problem=problem)


def _kill(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        kill_family(child.pid)
