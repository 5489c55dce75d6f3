"""Runs the project's own runner in sandboxes, each of which is mended after a run."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.detecting import SOURCE, is_for_tests
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.suite import commands
from testcarve.languages.journals import Journals
from testcarve.model.errors import TestcarveError
from testcarve.model.impact import Measures
from testcarve.model.suite import FAILING
from testcarve.model.trials import Ending
from testcarve.project.files import files_among
from testcarve.verify.mending import Mender
from testcarve.verify.sandbox import Sandbox

_CACHES = r"jest(_\w+)?|tsx(-\w+)?|\.vite.*|\.cache|node-compile-cache"
_AT_A_CHECK = re.compile(r"\w*Assert\w*:|Error: (expect|Snapshot)")
_GRACE_SECONDS = 3  # a limit is in processor time, and the clock is all that can be seen here
_TIMEOUTS_TO_START = 6
_POLL_SECONDS = 0.02


class _Lane(NamedTuple):
    confinement: Confinement
    mender: Mender


class Lanes:
    """Any thread may use it."""

    def __init__(self, project: NodeProject, arguments: Sequence[str] = (), read: Collection[str] = ()) -> None:
        """What the tests are known to `read` is copied too, though git may ignore it."""
        self._project, self._arguments = project, arguments
        self._files = sorted({*project.files, *files_among(project.root, read)})
        self._idle: SimpleQueue[_Lane] = SimpleQueue()
        self._lock = threading.Lock()
        self._cleanups: ExitStack | None = ExitStack()
        self.caveats: list[str] = []

    def close(self) -> None:
        with self._lock:
            cleanups, self._cleanups = self._cleanups, None
        if cleanups is not None:
            cleanups.close()

    def launch(
        self,
        limits: Mapping[str, float],
        overlay: Mapping[str, bytes],
        measures: Measures,
        until_one_fails: bool = False,
    ) -> Journals:
        """Runs these tests or files of them, each with its seconds, on a copy that has the `overlay` written to it."""
        try:
            lane = self._idle.get_nowait()
        except Empty:
            lane = self._new_lane()
        sandbox = lane.confinement.sandbox
        for path, content in overlay.items():
            (sandbox.project / path).parent.mkdir(parents=True, exist_ok=True)
            (sandbox.project / path).write_bytes(content)
        journals = Journals(Path(tempfile.mkdtemp(dir=sandbox.temp)))
        sources = [path for path in self._files if SOURCE.search(path) and not is_for_tests(path)]
        variables = {name: value for name, value in os.environ.items() if name in ("TZ", "NODE_ENV")} | {"CI": "1"}
        process = commands.start_confined(
            lane.confinement,
            commands.only(self._project, limits, self._arguments),
            journals.folder,
            variables | lane.confinement.guard(),
            files=sources if measures.coverage else [],
            **vars(measures),
        )
        try:
            self._wait(process, journals, limits, until_one_fails)
        finally:
            sandbox.stop(process)
        journals.catch_up()
        if lane.mender.mend():
            self._idle.put(lane)
        return journals

    def _wait(
        self, process: subprocess.Popen[bytes], journals: Journals, limits: Mapping[str, float], until_one_fails: bool
    ) -> None:
        """One that fails ends it only if all before it in `limits` have ended."""
        timeout = self._project.settings.generate.timeout
        heard, last = 0, time.monotonic()
        while process.poll() is None and time.monotonic() - last < _TIMEOUTS_TO_START * timeout:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            journals.catch_up()
            heard, last = (heard, last) if journals.read == heard else (journals.read, time.monotonic())
            results = map(journals.results.get, limits)
            if until_one_fails and next((each for each in results if not each or each.status in FAILING), True):
                return
            if any(seconds > limits.get(test, timeout) + _GRACE_SECONDS for test, seconds in journals.running()):
                return

    def _new_lane(self) -> _Lane:
        project = self._project
        with self._lock:
            if self._cleanups is None:
                raise TestcarveError("the sandbox has been closed")
            sandbox = self._cleanups.enter_context(
                Sandbox(project.root, self._files, project.settings.generate.sandbox)
            )
        self.caveats[:] = sandbox.caveats()
        return _Lane(Confinement(project, sandbox), Mender(sandbox, project.root, _CACHES))


def ending_of(test: str, journals: Journals, checks: bool) -> Ending:
    """`checks` says whether it has a check."""
    result = journals.results.get(test) or journals.results.get(test.partition("::")[0])
    if result is None and test in dict(journals.running()):
        return Ending(test, "hung")
    if result is None:
        return Ending(test, "missing") if journals.has_collected else Ending(test, "unloaded", "the runner ran no test")
    error = result.error
    if result.status == "passed" or result.status == "skipped":
        return Ending(test, result.status, "", checks, result.seconds, peak_bytes=result.peak_bytes or 0)
    if "the sandbox stopped it" in error:
        return Ending(test, "stopped", error)
    if result.status != "failed":
        return Ending(test, "hung" if result.status == "timed-out" else "unloaded", error)
    detail = result.detail.partition("\n    at ")[0]
    return Ending(test, "failed" if _AT_A_CHECK.match(error) else "crashed", error, checks, detail=detail)
