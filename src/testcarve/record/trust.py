"""Whether recorded code is still the project's code. It needs no parser, so it serves every language."""

import hashlib
import re
from pathlib import Path

from testcarve.model.trace import Source, Symbol


def digest(lines: list[bytes]) -> str:
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16]


class Trust:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._lines: dict[str, list[bytes] | None] = {}

    def lines(self, path: str) -> list[bytes] | None:
        """None if it is no file of the project."""
        if path not in self._lines:
            try:
                file = (self._root / path).resolve()
                is_own = file.is_relative_to(self._root) and file.is_file()
                self._lines[path] = file.read_bytes().splitlines() if is_own else None
            except (OSError, ValueError):
                self._lines[path] = None
        return self._lines[path]

    def is_unchanged(self, source: Source) -> bool:
        return digest(self.lines(source.path) or []) == source.digest

    def mentions(self, symbol: Symbol) -> bool:
        name = re.compile(rb"\b%s\b" % re.escape(symbol.member.encode()))
        return any(map(name.search, self.lines(symbol.path) or []))

    def holds(self, symbol: Symbol) -> bool:
        """Whether the function's lines are still in its file, wherever an edit around it has moved them."""
        lines, length = self.lines(symbol.path) or [], symbol.last_line - symbol.first_line + 1
        starts = sorted(range(len(lines) - max(length, 1) + 1), key=lambda start: abs(start - symbol.first_line))
        return any(digest(lines[start : start + length]) == symbol.digest for start in starts)
