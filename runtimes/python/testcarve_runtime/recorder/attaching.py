"""Records a running process for as long as it has a connection to testcarve, and then leaves it as it was."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, sleep
from types import FrameType
from typing import Any, Protocol

from testcarve_runtime import snapshot
from testcarve_runtime.recorder.loaded import LoadedCode
from testcarve_runtime.recorder.session import Session
from testcarve_runtime.recorder.start import listen, new_loader

_SECONDS_TO_SETTLE = 3


class Line(Protocol):
    """The connection. join_recording.py has it."""

    def say(self, text: str) -> None: ...
    def wait_for_end(self) -> None: ...
    def close(self) -> None: ...
    def anew(self) -> Line: ...


class Attachment:
    def __init__(self, settings: dict[str, Any], folder: str, salt: bytes, line: Line) -> None:
        # A copy of the environment is known by one of its variables, and this process has none of ours.
        snapshot._IN_EVERY_ENVIRONMENT = "PATH" if "PATH" in os.environ else next(iter(os.environ), "")
        self._loader, self._line = new_loader(settings, folder, salt), line
        self._session, self._code = self._loader.session, LoadedCode(self._loader)
        self._session.is_temporary = True

    def begin(self) -> None:
        session = self._session
        try:
            listen(self._loader)
            session.thread.busy = True
            self._code.instrument()
            session.in_child.append(self._follow_fork)
            self._stand_by()
        except BaseException:
            self._leave()
            raise
        finally:
            session.thread.busy = False

    def _stand_by(self) -> None:
        self._line.say("joined")
        _native("_thread", "start_new_thread", _thread.start_new_thread)(self._wait, (self._line,))

    def _wait(self, line: Line) -> None:
        """On a thread that `threading` does not know of. The line ends too if testcarve is killed."""
        with suppress(Exception):
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
            line.wait_for_end()
            self._leave()
            line.say("left")
        line.close()

    def _follow_fork(self) -> None:
        self._line.close()
        try:
            self._line = self._line.anew()
            self._stand_by()
        except (OSError, RuntimeError):
            self._leave()

    def _leave(self) -> None:
        session = self._session
        session.close(_settle)
        session.stopped = True
        for call in list(session.open.values()):
            call.ended = True
        for probe in session.probes:
            probe.retire()
        for kept in (session.open, session.late, session.awaited, session.dormant):
            kept.clear()
        while session.undo:
            with suppress(Exception):
                session.undo.pop()()
        self._code.restore()


def _settle() -> None:
    """Another thread may still be inside the recorder, about to swap some code."""
    deadline, own = monotonic() + _SECONDS_TO_SETTLE, _native("_thread", "get_ident", _thread.get_ident)()
    while monotonic() < deadline and any(_is_recording(f) for t, f in sys._current_frames().items() if t != own):
        _native("time", "sleep", sleep)(0.005)


def _is_recording(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code is not Session.safely.__code__:
        frame = frame.f_back
    return frame is not None


def _native(module: str, name: str, current: Callable[..., Any]) -> Any:
    """gevent replaces these with ones that work on its greenlets."""
    return getattr(sys.modules.get("gevent.monkey"), "saved", {}).get(module, {}).get(name, current)
