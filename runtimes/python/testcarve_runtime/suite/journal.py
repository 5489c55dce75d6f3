"""What one process tells testcarve, as one JSON object a line. A killed process keeps what it wrote."""

from __future__ import annotations

import os
from _thread import RLock
from io import FileIO
from json import JSONEncoder
from typing import Any

Link = tuple[str, str]  # what was used, and the place in the project that used it

_APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_encode = JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Journal:
    """A link is spelled out once, and is known by its number from then on."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}.jsonl")
        self._file: FileIO | None = None
        self._numbers: dict[Link, int] = {}
        self._held: list[str] = []
        self._lock = RLock()

    def hold(self, kind: str, /, **fields: Any) -> None:
        """It goes out with the next `write`."""
        self._held.append(_encode({"r": kind, **fields}))

    def write(self, kind: str, /, **fields: Any) -> None:
        with self._lock:
            self.hold(kind, **fields)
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
        numbers, links = self._numbers, links.copy()  # another thread may still be adding to it
        with self._lock:
            new = [link for link in links if link not in numbers]
            numbers.update(zip(new, range(len(numbers), len(numbers) + len(new)), strict=True))
            send = self.write if at_once else self.hold
            send("trail", context=context, new=new, links=list(map(numbers.__getitem__, links)))
