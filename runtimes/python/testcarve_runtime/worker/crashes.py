"""Says which exception a replay met, and where in the project."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from traceback import walk_tb
from types import FrameType
from typing import Any

from testcarve_runtime.worker.modules import Modules

_TEST_MODULE = "carved_test"
_CONTROL = (StopIteration, StopAsyncIteration, GeneratorExit)
_LONGEST_MESSAGE = 300
_MOST_PLACES = 40


def describe_crash(error: BaseException, escaped: BaseException | None, modules: Modules) -> dict[str, Any]:
    """`escaped` is what the test itself got, if anything."""
    frames = [(frame.f_code, line or 0) for frame, line in walk_tb(error.__traceback__)]
    places = [(_path(code.co_filename, modules), line, code.co_name) for code, line in frames]
    try:
        message = str(error)[:_LONGEST_MESSAGE].encode("utf-8", "replace").decode()
    except Exception:
        message = ""
    return {
        "name": type(error).__name__,
        "message": message,
        "places": [place for place, _ in groupby(places) if place[0]][-_MOST_PLACES:],
        "escapes_as": "" if escaped is None else _public_type(escaped, modules),
        "builtin": next(f"builtins:{cls.__name__}" for cls in type(error).__mro__ if cls.__module__ == "builtins"),
    }


@contextmanager
def watching(modules: Modules, seen: list[BaseException]) -> Iterator[None]:
    """Adds to `seen` each exception that passes through a frame of the project, in any new thread too."""

    def on_event(frame: FrameType, event: str, details: Any) -> Any:
        if event == "exception" and not issubclass(details[0], _CONTROL):
            seen.append(details[1])
        return on_event

    def on_call(frame: FrameType, event: str, details: Any) -> Any:
        frame.f_trace_lines = False
        return on_event if frame.f_code.co_filename in files else None

    files = set(map(modules.file, modules.sources))
    sys.settrace(on_call)
    threading.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)


def _path(file: str, modules: Modules) -> str:
    """Empty outside the project."""
    path = file.removeprefix(modules.file(""))
    return "" if path in (file, f"{_TEST_MODULE}.py") else path.replace(os.sep, "/")


def _public_type(error: BaseException, modules: Modules) -> str:
    def is_importable(cls: type) -> bool:
        found: Any = sys.modules.get(cls.__module__)
        for part in cls.__qualname__.split("."):
            found = getattr(found, part, None)
        is_private = "._" in f".{cls.__module__}.{cls.__qualname__}"
        return found is cls and not is_private and cls.__module__ not in (_TEST_MODULE, *modules.scripts)

    cls = next(filter(is_importable, type(error).__mro__))
    return f"{cls.__module__}:{cls.__qualname__}"
