"""JavaScript's `Rig`. Each attempt is a run of the project's own runner, in a sandbox that is mended afterwards."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import msgspec

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.reading import ask
from testcarve.languages.javascript.suite import commands
from testcarve.languages.journals import Journals
from testcarve.model.errors import TestcarveError
from testcarve.model.impact import Plan
from testcarve.model.suite import FAILING, Result
from testcarve.model.trials import Attempt, Break, Ending, Lineup
from testcarve.project.files import files_among
from testcarve.verify.mending import Mender
from testcarve.verify.sandbox import Sandbox

_CACHES = r"jest(_\w+)?|tsx(-\w+)?|\.vite.*|\.cache|node-compile-cache"
_AT_A_CHECK = re.compile(r"\w*Assert\w*:|Error: (expect|Snapshot)")
_GRACE_SECONDS = 3  # a limit is in processor time, and the clock is all that can be seen here
_TIMEOUTS_TO_START = 6
_POLL_SECONDS = 0.02


class _Emptied(msgspec.Struct):
    source: str | None = None
    error: str = ""


class _Lane(NamedTuple):
    confinement: Confinement
    mender: Mender


class NodeRig:
    def __init__(self, start: commands.Start, checks: Callable[[str], bool], read: Collection[str]) -> None:
        """`start` spares every known file of tests."""
        self._start, self._project, self._checks = start, start.project, checks
        self._files = sorted({*start.project.files, *files_among(start.project.root, read)})
        self._idle: SimpleQueue[_Lane] = SimpleQueue()
        self._lock = threading.Lock()
        self._cleanups: ExitStack | None = ExitStack()
        self._emptied = cache(self._empty)
        self.caveats: list[str] = []

    def close(self) -> None:
        with self._lock:
            cleanups, self._cleanups = self._cleanups, None
        if cleanups is not None:
            cleanups.close()

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        """The first test runs alone, as most breaks end there and no other can then be to blame."""
        emptied = self._emptied(broken) if broken else _Emptied()
        if broken and emptied.source is None:
            return Attempt(is_idle=not emptied.error, problem=emptied.error)
        overlay = {broken.path: emptied.source.encode()} if broken and emptied.source else {}
        endings = self._try(tests[:1], overlay)
        if all(ending.status in ("passed", "skipped", "missing") for ending in endings):
            endings += self._try(tests[1:], overlay)
        return Attempt(endings, is_fresh=True)

    def _empty(self, broken: Break) -> _Emptied:
        source = (self._project.root / broken.path).read_bytes()
        return ask("empty", [(broken.path, source)], _Emptied, broken.name)[0]

    def _try(self, tests: Lineup, overlay: dict[str, bytes]) -> list[Ending]:
        """The runner keeps an order of its own, so a test that stops it can keep earlier ones from running."""
        if not tests:
            return []
        journals, endings = self._launch(dict(tests), overlay), list[Ending]()
        stuck = next((at for at, (test, _) in enumerate(tests) if test in dict(journals.running())), None)
        for test, _ in tests:
            found = journals.results.get(test) or journals.results.get(test.partition("::")[0])
            if found is None and stuck is not None:
                return [*endings, *self._try(tests[len(endings) : stuck], overlay), Ending(tests[stuck][0], "hung")]
            endings.append(self._ending(test, found, journals))
            if endings[-1].status not in ("passed", "skipped", "missing"):
                break
        return endings

    def _ending(self, test: str, result: Result | None, journals: Journals) -> Ending:
        if result is None:
            has_ended = journals.has_collected and any(each.has_finished for each in journals.leaders.values())
            return Ending(test, "missing") if has_ended else Ending(test, "unloaded", "the runner ran no test")
        checks, error = self._checks(test), result.error
        if result.status == "passed" or result.status == "skipped":
            return Ending(test, result.status, "", checks, result.seconds)
        if "the sandbox stopped it" in error:
            return Ending(test, "stopped", error)
        if result.status != "failed":
            return Ending(test, "hung" if result.status == "timed-out" else "unloaded", error)
        return Ending(test, "failed" if _AT_A_CHECK.match(error) else "crashed", error, checks)

    def _launch(self, limits: dict[str, float], overlay: dict[str, bytes]) -> Journals:
        try:
            lane = self._idle.get_nowait()
        except Empty:
            lane = self._new_lane()
        sandbox, wanted = lane.confinement.sandbox, {test.partition("::")[0] for test in limits}
        for path, content in overlay.items():
            (sandbox.project / path).write_bytes(content)
        start = self._start._replace(spared=sorted(set(self._start.spared) - wanted))
        journals, options = Journals(Path(tempfile.mkdtemp(dir=sandbox.temp))), ""
        variables = {name: value for name, value in os.environ.items() if name in ("TZ", "NODE_ENV")} | {"CI": "1"}
        if sandbox.kind is None:
            options, variables["TESTCARVE_SANDBOX"] = runtime.preloading(runtime.CONFINER), str(sandbox.base)
        plan, root = Plan(dict.fromkeys(limits, 0), new_in=[]), os.path.join(sandbox.project, "")
        variables |= commands.variables(start, journals.folder, plan, options, root=root, files=[])
        nowhere = subprocess.DEVNULL
        process = lane.confinement.start(commands.command(start), variables, stdout=nowhere, stderr=nowhere)
        try:
            self._wait(process, journals, limits)
        finally:
            sandbox.stop(process)
        journals.catch_up()
        if lane.mender.mend():
            self._idle.put(lane)
        return journals

    def _wait(self, process: subprocess.Popen[bytes], journals: Journals, limits: dict[str, float]) -> None:
        """Until the answer is known: all up to some test of the lineup have ended, and that one has failed."""
        patience = _TIMEOUTS_TO_START * self._project.settings.generate.timeout
        heard, last = 0, time.monotonic()
        while process.poll() is None and time.monotonic() - last < patience:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            journals.catch_up()
            heard, last = (heard, last) if journals.read == heard else (journals.read, time.monotonic())
            results = (journals.results.get(test) for test in limits)
            if next((each for each in results if each is None or each.status in FAILING), True) is not None:
                return
            if any(seconds > limits.get(test, 0) + _GRACE_SECONDS for test, seconds in journals.running()):
                return

    def _new_lane(self) -> _Lane:
        project = self._project
        with self._lock:
            if self._cleanups is None:
                raise TestcarveError("the sandbox has been closed")
            sandbox = self._cleanups.enter_context(
                Sandbox(project.root, self._files, project.settings.generate.sandbox)
            )
        self.caveats = list(sandbox.caveats())
        return _Lane(Confinement(project, sandbox), Mender(sandbox, project.root, _CACHES))
