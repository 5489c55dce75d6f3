"""The state of the recording in one process."""

from __future__ import annotations

import os
import sys
from _thread import _local, get_ident
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count
from time import perf_counter
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.codes import identity
from testcarve_runtime.recorder.constants import Constants
from testcarve_runtime.recorder.long_texts import LongTextRedactor
from testcarve_runtime.recorder.trace import FORMAT, Trace
from testcarve_runtime.world import World

if TYPE_CHECKING:
    from testcarve_runtime.recorder.calls import OpenCall
    from testcarve_runtime.recorder.probe import Probe
    from testcarve_runtime.recorder.serving.exchange import Exchange
    from testcarve_runtime.recorder.sites import SiteProbe

OWN_FILE = "<testcarve>"  # the file name that all of the recorder's code is given

_SECONDS_BETWEEN_COUNTS = 0.5
_SHARE_BETWEEN_COUNTS = 0.1  # of the run so far, once that is longer
_MOST_SECONDS_BETWEEN_COUNTS = 10
_MOST_LATE_EFFECTS = 20


class _Thread(_local):
    busy = False  # inside the recorder: a finaliser or signal handler that runs now is not recorded


class Session:
    is_temporary = False  # it has joined a running process, and will leave it
    watches_each_request = False  # as any may turn out to be wanted

    def __init__(self, settings: dict[str, Any], folder: str, salt: bytes) -> None:
        self.settings = settings
        self.root: str = settings["root"]
        self.redactor = LongTextRedactor(salt, settings["secret_names"])
        self.trace = Trace(folder, self.redactor, settings.get("switch", ""))
        self.world = World(self.redactor, self.write, settings["taught"])
        self.constants = Constants(self.redactor)
        self.thread = _Thread()
        self.ticks = count(1)
        self.probes: list[Probe] = []
        self.probe_by_code: dict[int, Probe] = {}
        self.sources: dict[str, dict[str, Any]] = {}  # by the file name that their code carries
        self.namespaces: set[int] = set()  # by identity, of the project's imported modules. Reading them is not audited
        self.open: dict[int, OpenCall] = {}  # by the identity of the frame
        self.late: dict[int, OpenCall] = {}  # likewise; they are written already, and may have ended unseen
        self.task_call: ContextVar[OpenCall | None] = ContextVar("testcarve", default=None)
        self.request: ContextVar[Exchange | None] = ContextVar("testcarve request", default=None)
        # By module. Each is tried once that has begun to load, until it finds what it needs there.
        self.awaited: dict[str, Callable[[Any], bool]] = {}
        self.undo: list[Callable[[], object]] = []  # each takes back one change to a library
        self.in_child: list[Callable[[], object]] = [self.after_fork]
        self.dormant: list[tuple[SiteProbe, int]] = []  # sites with effects, off until the next recorded call
        self.last_contact = (0, "")  # when a connection or a program was last started, and which
        self.spent = 0
        self.calls = 0
        self.counted = 0  # calls of twins
        self.stopped = False
        self.test: str | None = None
        self._main_thread = get_ident()
        self._said: set[str] = set()
        self._is_child = False
        self._is_closed = False
        self._started = perf_counter()
        self._counts_due = 0.0

    def safely(self, action: Callable[..., Any], *args: Any) -> Any:
        """Whatever goes wrong in the recorder, the program goes on."""
        thread = self.thread
        if thread.busy or self._is_closed:
            return None
        thread.busy = True
        try:
            return action(*args)
        except RecursionError:
            if hush := getattr(getattr(action, "__self__", None), "hush", None):
                hush()
            return None
        except Exception as error:
            if is_from_signal_handler(error.__traceback__):
                raise
            try:
                self.notice(f"the recorder failed and missed something: {type(error).__name__} in {action.__name__}")
            except Exception:
                self.stopped = True
            return None
        finally:
            thread.busy = False

    def write(self, record: dict[str, Any], scrub: bool = False) -> None:
        if not self.trace.size:
            self.introduce()
        self.trace.append(record, scrub)

    def keep(self, call: OpenCall, scrub: bool) -> None:
        self.calls += 1
        self.write(call.record, scrub)

    def wants(self, exchange: Exchange) -> bool:
        """Asked once, when the request has ended."""
        return True

    def introduce(self) -> None:
        self.redactor.learn_environment(os.environ)
        self.trace.append(
            {
                "r": "header",
                "format": FORMAT,
                "language": "python",
                "runtime": sys.version.split()[0],
                "executable": printable(sys.executable),
                "root": printable(self.root),
                "cwd": printable(os.getcwd()),
                "home": printable(os.path.expanduser("~")),
                "argv": [printable(part) for part in self.arguments()],
            }
        )
        for source in self.sources.values():
            self.trace.append(source)

    def arguments(self) -> list[str]:
        """The command line, where an option names the value after it."""
        parts = [part for part in getattr(sys, "argv", []) if type(part) is str]
        names = [None, *(part.lstrip("-") if part.startswith("-") and "=" not in part else None for part in parts)]
        return [
            self.redactor.text(part, None if part.startswith("-") else name)
            for part, name in zip(parts, names, strict=False)
        ]

    def notice(self, text: str, path: str = "") -> None:
        if text not in self._said:
            self._said.add(text)
            self.write({"r": "notice", "text": printable(text), "path": path}, scrub=True)

    def join_awaited(self) -> None:
        for name in self.awaited.keys() & sys.modules.keys():
            if (join := self.awaited.pop(name, None)) and not join(sys.modules[name]):
                self.awaited[name] = join

    def flow(self) -> str:
        """The running test; else the request; else the trace; else the job of a thread; else the command."""
        if self.test is not None:
            return f"test:{self.test}"
        if (exchange := self.request.get()) is not None and not exchange.has_ended:
            return exchange.flow()
        if trace := current_trace():
            flow, kind = f"trace:{trace}", "job"
        elif get_ident() == self._main_thread:
            flow, kind = "main", "job" if self._is_child else "command"
        else:
            thread = getattr(sys.modules.get("threading"), "_active", {}).get(get_ident())
            name = getattr(thread, "_name", "unnamed").rstrip("0123456789").rstrip("_-")
            flow, kind = f"thread:{printable(name)}", "job"
        if flow not in self._said:
            command = printable(" ".join(self.arguments()))
            label = (
                flow.replace(":", " ", 1) if flow != "main" else f"child of {command}" if self._is_child else command
            )
            self.introduce_flow(flow, kind, label, trace)
        return flow

    def introduce_flow(self, flow: str, kind: str, label: str, trace: str = "") -> None:
        if flow not in self._said:
            self._said.add(flow)
            self.write({"r": "flow", "id": flow, "kind": kind, "label": label} | ({"trace": trace} if trace else {}))

    def nearest_call(self, frame: FrameType | None) -> OpenCall | None:
        """The innermost recorded call that is running, or the one that started this task."""
        if self.open:
            while frame is not None:
                call = self.open.get(identity(frame))
                if call is not None and call.code is frame.f_code:
                    return call
                frame = frame.f_back
        call = self.task_call.get()
        return call if call is not None and not call.ended else None

    def asking_call(self, frame: FrameType | None) -> OpenCall | None:
        """The call that an effect belongs to: the nearest, even if it was recorded late."""
        while self.late and frame is not None and identity(frame) not in self.open:
            late = self.late.get(identity(frame))
            if late is not None and late.code is frame.f_code and late.probe.is_recorded_late(frame):
                if len(late.effects) < _MOST_LATE_EFFECTS and not self.stopped:
                    return late
                self.late.pop(identity(frame), None)
            frame = frame.f_back
        return self.nearest_call(frame)

    def is_full(self) -> bool:
        settings = self.settings
        self.stopped |= self.trace.is_off
        if not self.stopped and (self.calls >= settings["max_events"] or self.trace.size >= settings["max_bytes"]):
            limit = "record.max_events" if self.calls >= settings["max_events"] else "record.max_megabytes"
            self.notice(f"a process reached {limit}, and its later calls were only counted; raise that setting")
            self.stopped = True
        return self.stopped

    def look_for_secrets(self, everywhere: bool = False) -> None:
        self.constants.look(everywhere)
        self.trace.forget_new_secrets()

    def save_counts(self, final: bool = False) -> None:
        now = perf_counter()
        if final or now > self._counts_due:
            wait = min((now - self._started) * _SHARE_BETWEEN_COUNTS, _MOST_SECONDS_BETWEEN_COUNTS)
            self._counts_due = now + max(wait, _SECONDS_BETWEEN_COUNTS)
            self.look_for_secrets(everywhere=True)
            counts: dict[str, int] = {}
            for probe in self.probes:
                if total := probe.total():
                    counts[probe.id] = counts.get(probe.id, 0) + total
            if counts:
                more = sorted({probe.id for probe in self.probes if probe.twins.has_lost_count})
                self.trace.replace_counts({"r": "counts", "calls": counts, "final": final, "at_least": more})

    def close(self, settle: Callable[[], None] = lambda: None) -> None:
        """Let go of the program's classes and modules, or what they hold would never be finalised or flushed."""
        self.safely(self.save_counts, True)
        for file in {probe.file for probe in self.probes}:
            self.safely(file.shelf.save)
        self._is_closed = True
        settle()
        self.world.foreign.clear()
        self.world = World(self.redactor, self.write)
        for probe in self.probes:
            probe.pending.clear()

    def after_fork(self) -> None:
        self.trace.start_afresh()
        self.world.start_afresh()
        self.open.clear()
        self.late.clear()
        self.task_call.set(None)
        self.request.set(None)
        self._said.clear()
        self._main_thread, self._is_child = get_ident(), True
        self.calls, self.counted, self._started, self._counts_due = 0, 0, perf_counter(), 0.0
        for probe in self.probes:
            probe.start_afresh()


def is_from_signal_handler(trace: TracebackType | None) -> bool:
    """Such an error, a timeout say, is the program's. Only a handler is given the frame that it interrupted."""
    while trace is not None:
        frame = trace.tb_frame
        if frame.f_code.co_filename != OWN_FILE and frame.f_back is not None:
            for value in frame.f_locals.values():
                if any(each is frame.f_back for each in (value if type(value) is tuple else [value])):
                    return True
        trace = trace.tb_next
    return False


def replace(session: Session, owner: Any, name: str, value: Any) -> None:
    """It is put back when the session leaves, unless the program has replaced it in its turn."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    session.undo.append(lambda: setattr(owner, name, before) if getattr(owner, name) is value else None)


def current_trace() -> str:
    """The id of the OpenTelemetry trace that this code runs in, if there is one."""
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    context = current_span and current_span().get_span_context()
    return f"{context.trace_id:032x}" if context and context.is_valid else ""


def printable(text: str) -> str:
    """Paths and arguments may hold bytes that are no text."""
    return text.encode("utf-8", "replace").decode()
