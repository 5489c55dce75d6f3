"""Starts tracking this process."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from _thread import get_ident
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

from testcarve_runtime.suite import garbage, session
from testcarve_runtime.suite.environment import Environment
from testcarve_runtime.suite.files import Files
from testcarve_runtime.suite.loading import COMPILERS, Loading
from testcarve_runtime.suite.tracker import Tracker

Handler = Callable[[tuple[Any, ...], FrameType | None], None]


def start(settings: dict[str, Any], folder: str) -> None:
    tracker = Tracker(settings, folder)
    if tracker.leads:
        garbage.postpone()
    atexit.register(lambda: garbage.leave() if tracker.leads else gc.unfreeze())  # the first, so that it runs last
    loading = Loading(tracker)
    files = Files(tracker, [folder, *settings["own_folders"]])
    environment = Environment(tracker, settings["needed"])
    session.current = session.Session(tracker, settings, folder)
    session.current.before_finishing += loading.note_extensions, loading.note_search_path
    if settings["coverage"]:
        from testcarve_runtime.suite.covering import Covering

        session.current.before_finishing.append(Covering(tracker, settings["coverage"]).harvest)
    handlers: dict[str, Handler] = loading.handlers() | files.handlers() | environment.handlers()
    busy: set[int] = set()
    modules = sys.modules.keys()

    def call(handler: Handler, args: tuple[Any, ...], frame: FrameType | None) -> None:
        """What a handler does is not the test's doing, and must not break the test."""
        thread = get_ident()
        if thread in busy:
            return
        busy.add(thread)
        try:
            handler(args, frame)
        except (OSError, RecursionError):  # the working folder is gone, or the stack is full
            pass
        except Exception as error:
            tracker.use(f"anything:what it does could not be followed ({type(error).__name__})")
        finally:
            busy.discard(thread)

    def on_inspecting(args: tuple[Any, ...], frame: FrameType | None) -> None:
        loading.on_inspecting(args[0], args[1], frame)

    def hook(event: str, args: tuple[Any, ...]) -> None:
        """Most events are the tracker's own looks at frames."""
        if event == "object.__getattr__":
            if type(args[0]) is FunctionType and (
                args[1] == "__defaults__" or (args[1] == "__code__" and not modules.isdisjoint(COMPILERS))
            ):
                call(on_inspecting, args, sys._getframe().f_back)
        elif event != "sys._getframe" and event in handlers:
            call(handlers[event], args, sys._getframe().f_back)

    files.hear_stat(call)
    environment.hear_reads(call)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=tracker.follow)
    sys.addaudithook(hook)
