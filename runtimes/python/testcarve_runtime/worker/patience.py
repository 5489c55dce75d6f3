"""Gives up on a module that never finishes loading, such as one with a loop at its top."""

from __future__ import annotations

import importlib
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_NOTE = "endless-"


class _Overdue(BaseException):
    """The loop may well catch every `Exception`."""


class Patience:
    def __init__(self, seconds: float, shared_folder: str) -> None:
        """What one worker has waited for in vain is noted in the folder, so that no other waits again."""
        self._seconds, self._folder = seconds, shared_folder

    def import_module(self, name: str) -> ModuleType:
        note = os.path.join(self._folder, _NOTE + name)
        if not os.path.exists(note):
            try:
                with _interrupted(self._seconds) if hasattr(signal, "setitimer") else _ended(self._seconds, note):
                    return importlib.import_module(name)
            except _Overdue:
                open(note, "w").close()
        raise ImportError(f"importing it takes more than {self._seconds:g} s; move its work into a function")


def given_up(shared_folder: str) -> set[str]:
    return {name for name in os.listdir(shared_folder) if name.startswith(_NOTE)}


@contextmanager
def _interrupted(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _Overdue

    usual = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


@contextmanager
def _ended(seconds: float, note: str) -> Iterator[None]:
    """Without signals nothing breaks into a blocking call. The next process finds the note."""

    def end() -> None:
        open(note, "w").close()
        os._exit(1)

    (timer := threading.Timer(seconds, end)).start()
    try:
        yield
    finally:
        timer.cancel()
