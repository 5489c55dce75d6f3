"""Appends records to this process's trace file.

The file is opened for each write. So a killed program keeps all that it wrote, its descriptors are numbered as they
would have been, and one that closes them all cannot make us write into a file of its own.
"""

from __future__ import annotations

import os
from _thread import RLock
from json import JSONEncoder
from os import close, getpid, replace, urandom, write
from os import open as open_file
from typing import Any

from testcarve_runtime.redaction import Redactor

FORMAT = 1

_encode = JSONEncoder(separators=(",", ":"), check_circular=False).encode
_WRITE = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
_open = open


class Trace:
    def __init__(self, folder: str, redactor: Redactor) -> None:
        self._folder = folder
        self._redactor = redactor
        self.start_afresh()

    def start_afresh(self) -> None:
        self._stem = os.path.join(self._folder, f"{getpid()}-{urandom(3).hex()}")
        self._lock = RLock()
        self.size = 0

    def append(self, record: dict[str, Any], scrub: bool = False) -> None:
        """Pass `scrub` for a record that was begun before some secret was learnt."""
        line = _encode(record)
        with self._lock:
            fresh = self._redactor.take_fresh()
            if fresh and self.size:
                self._overwrite(fresh)
            if fresh or scrub:
                line = self._redactor.scrub(line)
            self.size += _put(f"{self._stem}.jsonl", line, os.O_APPEND)

    def replace_counts(self, record: dict[str, Any]) -> None:
        """Counts go on changing, so they have a file of their own that does not grow."""
        with self._lock:
            _put(f"{self._stem}.part", _encode(record), os.O_TRUNC)
            replace(f"{self._stem}.part", f"{self._stem}.counts.jsonl")

    def _overwrite(self, secrets: list[tuple[str, str]]) -> None:
        """A value can pass under a harmless name before it shows itself as a secret. Stand-ins have its length."""
        with _open(f"{self._stem}.jsonl", "r+b") as file:
            cleaned = written = file.read()
            for secret, stand_in in secrets:
                cleaned = cleaned.replace(_encode(secret)[1:-1].encode(), _encode(stand_in)[1:-1].encode())
            if cleaned != written:
                file.seek(0)
                file.write(cleaned)


def _put(path: str, line: str, mode: int) -> int:
    descriptor = open_file(path, _WRITE | mode, 0o600)
    try:
        return write(descriptor, f"{line}\n".encode())
    finally:
        close(descriptor)
