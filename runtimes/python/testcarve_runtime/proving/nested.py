"""Hears which functions that a test defines are called, as a check in any other is never made."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import CO_NESTED
from types import CodeType, FrameType

from testcarve_runtime.proving.checking import EVERYWHERE, Calls


@contextmanager
def nested_calls(test: CodeType) -> Iterator[Calls]:
    """It slows the test down."""
    calls: Calls = {}

    def heard(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (code := frame.f_code).co_flags & CO_NESTED:
            place, caller = (code.co_filename, code.co_firstlineno), frame.f_back
            while caller is not None and caller.f_code is not test:
                caller = caller.f_back
            calls[place] = max(calls.get(place, 0), (caller and caller.f_lineno) or EVERYWHERE)

    threading.setprofile(heard)
    sys.setprofile(heard)
    try:
        yield calls
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
