"""Finds the saved functions again in a text with unsaved edits."""

import difflib
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from testcarve.model.buffers import Definition, Syntax
from testcarve.model.digests import content_digest
from testcarve.workflows import reporting
from testcarve.workflows.viewing import SYNTAXES, Judged, View

_LINE_END = re.compile(r"\r\n|\r|\n")


class Placed(NamedTuple):
    name: str
    lines: Definition  # in the editor's text
    judged: Judged | None  # None if it is new or has been edited, so that no verdict holds for it


class Follower:
    """For one open file."""

    def __init__(self, root: Path, path: str) -> None:
        self.syntax: Syntax | None = SYNTAXES.get(PurePosixPath(path).suffix)
        self._root, self._path = root, path
        self._digest, self._saved = "", list[str]()
        self._last: tuple[View, str, list[Placed]] | None = None

    def functions(self, view: View, text: str) -> list[Placed]:
        if self._last is None or self._last[0] is not view or self._last[1] != text:
            self._last = view, text, sorted(self._placed(view, text), key=lambda placed: placed.lines)
        return self._last[2]

    def moved_lines(self, view: View, text: str) -> dict[int, int]:
        """Where each line of the saved text is now, if it is unchanged. They count from 1."""
        old, new = self._saved_lines(view), lines_of(text)
        start = _shared_start(old, new)
        end = _shared_start(old[start:][::-1], new[start:][::-1])
        between = difflib.SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
        blocks = [(a + start, b + start, size) for a, b, size in between.get_matching_blocks()]
        blocks += [(0, 0, start), (len(old) - end, len(new) - end, end)]
        return {a + step: b + step for a, b, size in blocks for step in range(1, size + 1)}

    def is_behind(self, view: View) -> bool:
        """Whether the file has changed on the disk since the view was made."""
        self._saved_lines(view)
        return self._digest != view.digests.get(self._path, "")

    def _saved_lines(self, view: View) -> list[str]:
        """As the view saw them. There are none if that text is gone."""
        wanted = view.digests.get(self._path, "")
        if self._digest != wanted:
            content = reporting.content(self._root, self._path) or b""
            is_same = content_digest(content) == wanted and self.syntax is not None
            self._digest = wanted if is_same else ""
            self._saved = lines_of(self.syntax.decode(content)) if self.syntax and is_same else []
        return self._saved

    def _placed(self, view: View, text: str) -> list[Placed]:
        if self.syntax is None or view.is_test_code(self._path) or not view.knows(self._path):
            return []
        known, saved, lines = view.by_path.get(self._path, {}), self._saved_lines(view), lines_of(text)
        found = self.syntax.definitions(text)
        placed = []
        for name, at in (self._by_their_lines(view, text) if found is None else found).items():
            judged = known.get(name)
            old = saved[judged.function.first - 1 : judged.function.last] if judged else []
            new = lines[at.first - 1 : at.last]
            is_same = old == new or (judged is not None and at.digest == judged.function.digest)
            is_same = is_same or (bool(old) and self.syntax.is_same_code("\n".join(old), "\n".join(new)))
            placed.append(Placed(name, at, judged if is_same else None))
        return placed

    def _by_their_lines(self, view: View, text: str) -> dict[str, Definition]:
        """In the middle of an edit, or where the syntax is newer than our own interpreter."""
        moved, saved, found = self.moved_lines(view, text), self._saved_lines(view), {}
        for name, (function, *_) in view.by_path.get(self._path, {}).items():
            kept = [line for line in range(function.first, function.last + 1) if line in moved]
            own = re.compile(rf"\b{re.escape(name.rpartition('.')[2].partition('#')[0])}\s*[(\[]")
            if named := next((line for line in kept if own.search(saved[line - 1])), None):
                found[name] = Definition(moved[kept[0]], moved[named], moved[kept[-1]])
        return found


def _shared_start(old: list[str], new: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))
