"""Appends records to this process's trace file.

The file is opened for each write. So a killed program keeps all that it wrote, its descriptors are numbered as they
would have been, and one that closes them all cannot make us write into a file of its own.
"""

from __future__ import annotations

import os
from _thread import RLock
from json import JSONEncoder
from os import F_OK, access, close, getpid, replace, urandom, write
from os import open as open_file
from typing import Any, BinaryIO

from testcarve_runtime.redaction import Redactor

FORMAT = 1

_encode = JSONEncoder(separators=(",", ":"), check_circular=False).encode
_WRITE = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
_MOST_RECENT = 50_000
_open = open


class Trace:
    def __init__(self, folder: str, redactor: Redactor, switch: str = "") -> None:
        """With a `switch`, nothing more is added once that file is gone."""
        self._folder, self._switch = folder, switch
        self.is_off = False
        self._redactor = redactor
        self.start_afresh()

    def start_afresh(self) -> None:
        self.name = f"{getpid()}-{urandom(3).hex()}"
        self._stem = os.path.join(self._folder, self.name)
        self._lock = RLock()
        self.size = 0
        self._index = _Index()

    def append(self, record: dict[str, Any], scrub: bool = False) -> None:
        """Pass `scrub` for a record that was begun before some secret was learnt."""
        if self._switch and self._has_been_switched_off():
            return
        line = _encode(record)
        with self._lock:
            if (self.forget_new_secrets() or scrub) and self._has_secret(line):
                line = self._redactor.scrub(line)
            self.size += _put(f"{self._stem}.jsonl", line, os.O_APPEND)

    def replace_counts(self, record: dict[str, Any]) -> None:
        """Counts go on changing, so they have a file of their own that does not grow."""
        if self._switch and self._has_been_switched_off():
            return
        with self._lock:
            _put(f"{self._stem}.part", _encode(record), os.O_TRUNC)
            replace(f"{self._stem}.part", f"{self._stem}.counts.jsonl")

    def forget_new_secrets(self) -> bool:
        """A value can pass under a harmless name before it shows itself as a secret. Returns whether any was learnt."""
        with self._lock:
            fresh = self._redactor.take_fresh()
            if fresh and self.size:
                with _open(f"{self._stem}.jsonl", "r+b") as file:
                    self._index.catch_up(file)
                    pairs = [(_written(secret), _written(stand_in)) for secret, stand_in in fresh]
                    if found := [pair for pair in pairs if self._index.may_hold(pair[0])]:
                        _overwrite(file, found)
                        self._index = _Index()
            return bool(fresh)

    def _has_been_switched_off(self) -> bool:
        self.is_off = self.is_off or not access(self._switch, F_OK)
        return self.is_off

    def _has_secret(self, line: str) -> bool:
        texts = '"'.join(set(line.replace('\\"', "\0").split('"'))).replace("\0", '\\"')
        return self._redactor.scrub(texts) != texts


class _Index:
    """The distinct stretches between the quotes of a trace. A server learns a secret with each cookie that it sets,
    and these are far less to search than the file."""

    def __init__(self) -> None:
        self._read = 0
        self._recent: set[bytes] = set()
        self._text = bytearray()

    def catch_up(self, file: BinaryIO) -> None:
        file.seek(self._read)
        for line in file:
            if len(self._recent) > _MOST_RECENT:
                self._recent.clear()
            new = set(line.split(b'"')) - self._recent
            self._recent |= new
            self._text += b'"'.join(new) + b'"'
            self._read += len(line)

    def may_hold(self, text: bytes) -> bool:
        return max(text.split(b'"'), key=len) in self._text


def _written(text: str) -> bytes:
    return _encode(text)[1:-1].encode()


def _overwrite(file: BinaryIO, secrets: list[tuple[bytes, bytes]]) -> None:
    """In place, as a stand-in has the length of its secret."""
    file.seek(0)
    content = file.read()
    for secret, stand_in in secrets:
        content = content.replace(secret, stand_in)
    file.seek(0)
    file.write(content)


def _put(path: str, line: str, mode: int) -> int:
    descriptor = open_file(path, _WRITE | mode, 0o600)
    try:
        return write(descriptor, f"{line}\n".encode())
    finally:
        close(descriptor)
