"""Keeps instrumented code between runs.

Code holds its literals, and one of them may be a secret. So an entry is masked with a stream that is derived from
its source, and can only be read by one who has that source anyway. Masking is dear, so it is compressed first.
"""

from __future__ import annotations

import marshal
import zlib
from hashlib import sha256, shake_256
from os import sep
from types import CodeType
from typing import Any

# The branches and the roots that a twin watches, and whether it counts its calls.
Needs = tuple[frozenset[int], frozenset[int], bool]

_TWINS_KEPT = 8  # of one function
_open = open


class Entry:
    def __init__(self, folder: str, name: str, source: bytes) -> None:
        """`source` is all that the content depends on."""
        self._path = f"{folder}{sep}{sha256(name.encode()).hexdigest()[:16]}.code"
        self._stream = shake_256(source)

    def load(self) -> Any:
        """None if it is missing, damaged or made from another source."""
        try:
            with _open(self._path, "rb") as file:
                return marshal.loads(zlib.decompress(self._masked(file.read())))
        except (OSError, zlib.error):
            return None

    def save(self, content: Any) -> None:
        """Whoever reads it half written, or written by two at once, finds it damaged."""
        packed = zlib.compress(marshal.dumps(content), zlib.Z_BEST_SPEED)
        try:
            with _open(self._path, "wb") as file:
                file.write(self._masked(packed))
        except OSError:
            pass

    def _masked(self, data: bytes) -> bytes:
        mask = int.from_bytes(self._stream.digest(len(data)), "little")
        return (int.from_bytes(data, "little") ^ mask).to_bytes(len(data), "little")


class TwinShelf:
    """The twins that this run and earlier ones compiled for one file, by the position of their function."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._twins: dict[tuple[int, int], dict[Needs, CodeType]] | None = None
        self._is_saved = True

    def of(self, position: tuple[int, int]) -> dict[Needs, CodeType]:
        if self._twins is None:
            self._twins = self._entry.load() or {}
        return self._twins.setdefault(position, {})

    def add(self, position: tuple[int, int], needs: Needs, code: CodeType) -> CodeType:
        twins = self.of(position)
        if len(twins) >= _TWINS_KEPT:
            del twins[next(iter(twins))]
        twins[needs], self._is_saved = code, False
        return code

    def save(self) -> None:
        if not self._is_saved:
            self._is_saved = True
            self._entry.save(self._twins)
