"""The recording that the editor has on: of whatever it starts, of a running process, or of one on another host."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from testcarve.jobs.job import Job
from testcarve.lsp import debuggers
from testcarve.lsp.documents import Documents, Place
from testcarve.lsp.editor import Editor
from testcarve.lsp.surveying import Surveyor
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.focus import Focus
from testcarve.workflows import attaching, live, remote
from testcarve.workflows.focusing import focus_on
from testcarve.workflows.live import LiveRecording
from testcarve.workflows.recording import Recorded

T = TypeVar("T")

_POLL_SECONDS = 0.5
_QUESTION = (
    "record what this project's functions are given and return? It is kept in .testcarve/ on this machine, with the "
    "secrets that are known by name or shape replaced."
)


class Breakpoint(Struct, frozen=True):
    uri: str
    line: int  # from 0
    condition: str = ""


class Start(Place, frozen=True, kw_only=True):
    """With a place, only its calls are kept. With no process and no host, whatever the editor starts is recorded."""

    through: Breakpoint | None = None
    pid: int | None = None
    host: str | None = None
    port: Annotated[int, Meta(ge=1, le=65_535)] = 5678


class Exit(Struct, frozen=True):
    task: str
    status: int


class Ended(Struct, frozen=True):
    """`targets` and `recordings` are for generating from it. It has none of the latter if it was empty."""

    summary: str
    targets: Sequence[str] = ()
    recordings: Sequence[str] = ()


@dataclass
class _State:
    label: str
    is_focused: bool
    calls: int = 0
    variables: dict[str, str] = field(default_factory=dict)
    search_paths: dict[str, str] = field(default_factory=dict)


class Recorder:
    def __init__(self, editor: Editor, surveyor: Surveyor, documents: Documents) -> None:
        self._editor, self._surveyor, self._documents = editor, surveyor, documents
        self._state: _State | None = None
        self._live: LiveRecording | None = None
        self._task: asyncio.Task[Ended] | None = None
        self._is_stopping, self._starting = asyncio.Event(), asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)

    async def processes(self, _: Place) -> object:
        return await asyncio.to_thread(attaching.candidates, self._editor.root)

    async def start(self, start: Start) -> _State | None:
        """None if the user does not want it."""
        root = self._editor.root
        async with self._starting:
            if self._state is not None:
                raise UsageError("a recording is on already; stop it first")
            targets = [await self._documents.target(start)] if start.uri else []
            stop = start.through
            through = f"{self._editor.own_path(stop.uri)}:{stop.line + 1}" if stop else None
            when = stop.condition.strip() if stop else ""
            focus = await asyncio.to_thread(focus_on, root, through, when or None, targets)
            if not await self._is_allowed():
                return None
            label = f"calls through {through}" if through else targets[0].rpartition("::")[2] if targets else ""
            state = _State(label, bool(label))
            if start.pid is None and start.host is None:
                self._live = await self._in_turn(lambda: LiveRecording(root, focus))
                state.variables, state.search_paths = self._live.variables, self._live.search_paths
            self._state, self._is_stopping = state, asyncio.Event()
            self._task = asyncio.create_task(self._record(start, focus, targets))
            self._editor.notify("recording", {"state": state})
            return state

    async def stop(self, _: Place) -> Ended:
        if self._task is None:
            raise UsageError("no recording is on")
        self._is_stopping.set()
        return await asyncio.shield(self._task)

    async def keep_stop(self, stop: debuggers.Stopped) -> bool:
        """Whether it was kept."""
        recording = self._live
        frame = await debuggers.frame_at(self._editor, stop, recording.own_path) if recording else None
        if recording is None or frame is None or recording is not self._live:
            return False
        await self._in_turn(lambda: recording.keep_stop(frame))
        self._editor.notify("changed")
        return True

    async def keep_exit(self, ended: Exit) -> bool:
        if recording := self._live:
            await self._in_turn(lambda: recording.keep_exit(ended.task, ended.status))
            self._editor.notify("changed")
        return recording is not None

    def close(self) -> None:
        """When the server ends. A job sees that for itself."""
        if (recording := self._live) is not None:
            self._live = None
            self._thread.submit(recording.end).result()

    async def _is_allowed(self) -> bool:
        if await asyncio.to_thread(live.is_allowed, self._editor.root):
            return True
        if await self._editor.ask(_QUESTION, "Record", "Not now") != "Record":
            return False
        await asyncio.to_thread(live.allow, self._editor.root)
        return True

    async def _record(self, start: Start, focus: Focus, targets: list[str]) -> Ended:
        try:
            recorded = await (self._keep_open(self._live) if self._live else self._join(start, focus))
            for notice in recorded.notices:
                self._editor.log(f"note: {notice}")
            ended = Ended(recorded.problem or _summary(recorded), targets, [*filter(None, [recorded.recording])])
        except TestcarveError as error:
            ended = Ended(str(error))
        finally:
            self._state = self._task = None
        self._editor.notify("recording", {"state": None, "ended": None if self._is_stopping.is_set() else ended})
        self._surveyor.look_again()
        return ended

    async def _keep_open(self, recording: LiveRecording) -> Recorded:
        """The lenses and the flows catch up whenever the calls pause."""
        stopping, is_busy = asyncio.create_task(self._is_stopping.wait()), False
        while not (await asyncio.wait([stopping], timeout=_POLL_SECONDS))[0]:
            was_busy, is_busy = is_busy, self._count(await self._in_turn(recording.calls))
            if was_busy and not is_busy:
                self._surveyor.look_again()
        self._live = None
        return await self._in_turn(recording.end)

    async def _join(self, start: Start, focus: Focus) -> Recorded:
        def progress(stage: str, calls: int, total: int) -> None:
            self._count(calls)

        job = Job(self._editor.root, progress, self._editor.log_output, self._editor.log)
        stopping = asyncio.create_task(self._is_stopping.wait())
        stopping.add_done_callback(lambda _: job.enough())
        try:
            if start.pid is not None:
                return await job.run_until_enough(attaching.attach, attaching.Request(start.pid, None, focus))
            return await job.run_until_enough(
                remote.record_remotely, remote.Request(start.host or "", start.port, focus)
            )
        finally:
            stopping.cancel()

    def _count(self, calls: int) -> bool:
        """Whether the count has changed."""
        if self._state is None or self._state.calls == calls:
            return False
        self._state.calls = calls
        self._editor.notify("recording", {"state": self._state})
        return True

    async def _in_turn(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))


def _summary(recorded: Recorded) -> str:
    if not (recorded.calls or recorded.requests):
        return "recorded no call, only what the debugger and the tasks showed"
    requests = f"{count(recorded.requests, 'request')} and " if recorded.requests else ""
    calls = f"{'' if recorded.calls_exact else 'at least '}{count(recorded.calls, 'call')}"
    return f"recorded {requests}{calls} of {count(recorded.functions, 'function')}"
