"""Finds the child processes that a context may have relied on: those that lived while it ran."""

from __future__ import annotations

import os
from os import kill, listdir, stat

_PREFIX = "child:"


class Children:
    """Each Python child keeps a journal in its leader's folder, under a name that starts with its process id."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        os.utime(folder, (0, 0))  # while that stands, no child has written, and the folder need not be listed
        self._folder = folder
        self._ended: set[str] = set()
        self._listdir, self._kill, self._stat = listdir, kill, stat  # pyfakefs replaces the names of every module

    def since_last_look(self) -> list[str]:
        try:
            if not self._stat(self._folder).st_mtime:
                return []
            found = [name for name in self._listdir(self._folder) if name not in self._ended]
        except OSError:
            return []
        self._ended.update(name for name in found if not self._is_alive(int(name.partition("-")[0])))
        return [_PREFIX + name for name in found]

    def _is_alive(self, pid: int) -> bool:
        if os.name != "posix":  # there, this signal would end the process
            return False
        try:
            self._kill(pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
        return True
