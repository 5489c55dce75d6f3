"""Hears foreign code that runs where no probe can see it: called from C, or driven by the event loop.

A profile function adds no frame under what it watches. It is only set while something is awaited, for a bounded number
of events, and never in the place of the program's own.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from opcode import opname
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.codes import identity

if TYPE_CHECKING:
    from testcarve_runtime.recorder.calls import OpenCall

Hear = Callable[[FrameType, str, Any], None]

_PATIENCE = 20_000  # events


class _Listener:
    def __init__(self) -> None:
        self.waiting: dict[int, tuple[OpenCall, Hear]] = {}  # by the identity of a frame, or of code for all its frames
        self._patience = _PATIENCE

    def __call__(self, frame: FrameType, event: str, value: Any) -> None:
        self._patience -= 1
        if event == "call" or event == "return":
            found = self.waiting.get(identity(frame)) or self.waiting.get(identity(frame.f_code))
            if found and not found[0].ended:
                found[0].probe.session.safely(found[1], frame, event, value)
            if self._patience < 0 or all(call.ended for call, _ in self.waiting.values()):
                sys.setprofile(None)


def listen(call: OpenCall, source: FrameType | CodeType, hear: Hear) -> None:
    """Until `call` ends, tell `hear` whenever `source` starts, resumes, suspends or returns."""
    listener = sys.getprofile() or _Listener()
    if type(listener) is _Listener:
        listener.waiting[identity(source)] = call, hear
        sys.setprofile(listener)


def has_returned(frame: FrameType, event: str) -> bool:
    """As opposed to suspended or raised."""
    return event == "return" and opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")


def yielded_items(event: str, value: Any) -> list[Any]:
    """What an asynchronous generator has just yielded, if anything. It comes in a wrapper."""
    return (
        gc.get_referents(value) if event == "return" and type(value).__name__ == "async_generator_wrapped_value" else []
    )
