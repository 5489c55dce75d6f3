"""Empties functions in the scratch copy, for as long as a trial lasts."""

from __future__ import annotations

import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from testcarve_runtime.proving.emptying import Emptied, Module

_SECOND = 10**9


class Emptier:
    def __init__(self, project: str) -> None:
        self._project = project
        self._modules: dict[str, Module] = {}
        self._writes = itertools.count(1)

    def emptied(self, path: str, line: int) -> Emptied | None:
        if path not in self._modules:
            with open(os.path.join(self._project, path), "rb") as file:
                self._modules[path] = Module(file.read())
        return self._modules[path].emptied(line)

    @contextmanager
    def on_disk(self, path: str, source: bytes) -> Iterator[None]:
        """For a child process, and for a module that is not loaded yet. Its time tells it from any cached bytecode."""
        file = os.path.join(self._project, path)
        before = os.stat(file)
        with open(file, "rb") as reading:
            original = reading.read()
        _write(file, source, before, before.st_mtime_ns + 2 * _SECOND * next(self._writes))
        try:
            yield
        finally:
            with suppress(OSError):  # the broken code has removed its folder, which is mended from outside
                _write(file, original, before, before.st_mtime_ns)


def _write(file: str, content: bytes, like: os.stat_result, modified: int) -> None:
    os.chmod(file, like.st_mode | stat.S_IWUSR)
    with open(file, "r+b") as writing:  # opening it empty would have some file systems flush it
        writing.write(content)
        writing.truncate()
    os.chmod(file, like.st_mode)
    os.utime(file, ns=(modified, modified))
