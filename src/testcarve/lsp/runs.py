"""Runs the project's tests: when asked, on a save, or on an interval. There is one run at a time."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from testcarve.dashboard import runs as page
from testcarve.health.figures import tally
from testcarve.jobs.job import InterruptedJobError, Job
from testcarve.lsp.editor import Editor
from testcarve.lsp.surveying import Surveyor
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.impact import Measures
from testcarve.model.suite import FAILING, Result, Run
from testcarve.project.git import UnknownChangesError
from testcarve.workflows import previewing, testing

_QUIET_SECONDS = 0.3
_TICK_SECONDS = 1


class Wanted(Struct, frozen=True):
    """By default, the affected tests."""

    everything: bool = False
    tests: Sequence[str] = ()
    file: str | None = None  # only its changes count
    is_snapshot: bool = False  # it measures coverage and memory


class Ended(Struct, frozen=True):
    summary: str
    run: Run | None = None
    results: Sequence[Result] = ()
    frames: dict[str, list[previewing.Frame]] = {}


class Runs:
    def __init__(self, editor: Editor, surveyor: Surveyor) -> None:
        self.activity = page.Activity()
        self._editor, self._surveyor = editor, surveyor
        self._job: Job | None = None
        self._cancellations = 0
        self._turn, self._is_due = asyncio.Lock(), asyncio.Event()
        self._pending: Wanted | None = None
        self._last = dict.fromkeys((False, True), time.monotonic())  # when a plain run, and a snapshot, last ended

    async def run(self, wanted: Wanted) -> Ended:
        cancellations = self._cancellations
        async with self._turn:
            if cancellations != self._cancellations:
                return Ended("cancelled before any test had run")
            request = self._request(wanted)
            self.activity = page.Activity("running", "affected" if request.scope else "all", time.time())
            self._editor.notify("runStarted", {"tests": wanted.tests})
            ended, problem = Ended("cancelled before any test had run"), ""
            try:
                async with self._editor.working("Running tests", self._print) as self._job:
                    ended = await self._ended(await self._job.run(testing.test, request))
            except InterruptedJobError:
                pass
            except TestcarveError as error:
                problem = str(error)
                if isinstance(error, UnknownChangesError):
                    problem += "; see the settings testcarve.changes.source and baseRef"
                ended = Ended(problem)
                raise TestcarveError(problem) from error
            finally:
                self._job, self.activity = None, page.Activity(problem=problem)
                self._last |= dict.fromkeys({False, wanted.is_snapshot}, time.monotonic())
                self._editor.notify("runEnded", ended)
                self._surveyor.look_again()
        if not self._editor.presents or (ended.run and ended.run.ending == "broken"):
            (self._editor.tell if ended.run and ended.run.ending == "passed" else self._editor.warn)(ended.summary)
        return ended

    def start(self, scope: page.Scope) -> None:
        """For the dashboard's buttons."""
        if self._turn.locked():
            raise UsageError("a run is under way; wait for it, or cancel it")
        self.activity = page.Activity("running", scope, time.time())
        self._editor.in_background(self.run(Wanted(everything=scope == "all", is_snapshot=True)))

    def cancel(self) -> None:
        self._pending, self._cancellations = None, self._cancellations + 1
        if self._job is not None:
            self.activity = replace(self.activity, phase="cancelling")
            self._job.interrupt()

    def saved(self) -> None:
        preferences = self._editor.preferences
        if preferences.runs.on_save or preferences.snapshots.on_save:
            self._pending = Wanted(is_snapshot=preferences.snapshots.on_save)
            self._is_due.set()

    async def keep_schedule(self) -> None:
        """Saves that come during a run make one more after it."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_due.wait(), _TICK_SECONDS)
                await asyncio.sleep(_QUIET_SECONDS)
            self._is_due.clear()
            wanted, self._pending = self._pending or self._overdue(), None
            if wanted and self._editor.preferences.enabled:
                await asyncio.wait([self._editor.in_background(self.run(wanted))])

    def _overdue(self) -> Wanted | None:
        preferences = self._editor.preferences
        for is_snapshot, schedule in ((True, preferences.snapshots), (False, preferences.runs)):
            if 0 < schedule.every_minutes * 60 < time.monotonic() - self._last[is_snapshot] and not self._turn.locked():
                return Wanted(is_snapshot=is_snapshot)
        return None

    def _request(self, wanted: Wanted) -> testing.Request:
        preferences = self._editor.preferences
        is_selective = not (wanted.everything or wanted.tests) and (wanted.file or preferences.selection == "cautious")
        scope = preferences.changes.scope(*filter(None, [wanted.file])) if is_selective else None
        measures = Measures(wanted.is_snapshot or preferences.missed_lines, wanted.is_snapshot)
        return testing.Request(scope, measures=measures, picked=wanted.tests)

    def _print(self, text: str) -> None:
        self._editor.notify("runOutput", {"text": text})
        self._editor.log_output(text)

    async def _ended(self, tested: testing.Tested) -> Ended:
        for notice in tested.notices:
            self._print(f"note: {notice}\n")
        failed = [result.id for result in tested.results if result.status in FAILING]
        frames = await asyncio.to_thread(previewing.frames, self._editor.root, failed) if failed else {}
        summary = "; ".join(filter(None, (tally(tested.run.counts.items()), tested.run.problem)))
        return Ended(summary, tested.run, tested.results, frames)
