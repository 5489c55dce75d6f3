"""What one process tells testcarve, as one JSON object a line. A killed process keeps what it wrote."""

from __future__ import annotations

import os
from _thread import RLock
from io import FileIO
from json import JSONEncoder
from json.encoder import encode_basestring as _quoted
from typing import Any

Link = tuple[str, str]  # what was used, and the place in the project that used it

_APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_encode = JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class _Numbers(dict[Link, str]):
    """A link is spelled out once, and is known by its number from then on."""

    def __init__(self) -> None:
        self.unspelled: list[str] = []

    def __missing__(self, link: Link) -> str:
        self.unspelled.append(f"[{_quoted(link[0])},{_quoted(link[1])}]")
        number = self[link] = str(len(self))
        return number


class Journal:
    """The lines that every test has are put together by hand, as the encoder takes several times as long."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}.jsonl")
        self._file: FileIO | None = None
        self._numbers = _Numbers()
        self._held: list[str] = []
        self._lock = RLock()

    def hold(self, kind: str, /, **fields: Any) -> None:
        """It goes out with the next `write`."""
        self._held.append(_encode({"r": kind, **fields}))

    def write(self, kind: str, /, **fields: Any) -> None:
        self._write(_encode({"r": kind, **fields}))

    def write_began(self, test: str) -> None:
        self._write(f'{{"r":"began","id":{_quoted(test)}}}')

    def write_passed(self, test: str, seconds: float) -> None:
        self._write(f'{{"r":"ended","result":{{"id":{_quoted(test)},"status":"passed","seconds":{seconds:.7f}}}}}')

    def _write(self, line: str) -> None:
        with self._lock:
            self._held.append(line)
            held, self._held = self._held, []
            self._send("\n".join([*held, ""]).encode("utf-8", "replace"))

    def _send(self, line: bytes) -> None:
        for _ in range(2):
            try:
                self._file = self._file or FileIO(os.open(self._path, _APPENDING, 0o600), "a", closefd=False)
                self._file.write(line)
                return
            except OSError:  # a daemon closes every descriptor; and a child may outlive the run and its folder
                self._file = None

    def write_trail(self, context: str, links: set[Link], at_once: bool = False) -> None:
        numbers = self._numbers
        with self._lock:
            used = ",".join(map(numbers.__getitem__, list(links)))  # another thread may still be adding to them
            new, numbers.unspelled = ",".join(numbers.unspelled), []
            send = self._write if at_once else self._held.append
            send(f'{{"r":"trail","context":{_quoted(context)},"new":[{new}],"links":[{used}]}}')
