"""Gives up on a module that never finishes loading, such as one with a loop at its top."""

from __future__ import annotations

import importlib
import os
import signal
from types import ModuleType


class _Overdue(BaseException):
    """The loop may well catch every `Exception`."""


class Patience:
    def __init__(self, seconds: float, shared_folder: str) -> None:
        """What one worker has waited for in vain is noted in the folder, so that no other waits again."""
        self._seconds, self._folder = seconds, shared_folder

    def import_module(self, name: str) -> ModuleType:
        note = os.path.join(self._folder, f"endless-{name}")
        if not os.path.exists(note):
            usual = signal.signal(signal.SIGALRM, _interrupt)
            signal.setitimer(signal.ITIMER_REAL, self._seconds, 0.1)
            try:
                return importlib.import_module(name)
            except _Overdue:
                signal.setitimer(signal.ITIMER_REAL, 0)
                open(note, "w").close()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, usual)
        raise ImportError(f"importing it takes more than {self._seconds:g} s; move its work into a function")


def _interrupt(*_: object) -> None:
    raise _Overdue
