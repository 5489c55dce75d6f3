"""Finds in the project the frames of a traceback, which may come from another machine or an older version."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.python.unrecorded.reading import SourceReader
from testcarve.model.failures import Entry, FailedTest, Failure, Frame, Raised
from testcarve.model.trace import Symbol

_INSTALLED = re.compile(r".*(?:site|dist)-packages/")
_STANDARD = re.compile(r"/lib(?:64)?/python3[\d.t]*/|/Python3\d+/Lib/", re.IGNORECASE)
_INLINE = ("", "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class Locator(SourceReader):
    def __init__(self, project: PythonProject, recorded: Mapping[str, Symbol]) -> None:
        super().__init__(project, recorded)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in project.files:
            self._by_name[posixpath.basename(path)].append(path)

    def is_test_code(self, path: str) -> bool:
        return is_test_file(path)

    def frames(self, raised: Raised) -> list[Frame]:
        """The innermost first, those of tests too."""
        pairs = zip(raised.entries, [None, *raised.entries], strict=False)
        return [frame for entry, caller in pairs if (frame := self._frame(entry, caller))][::-1]

    def test_of(self, failure: Failure) -> str | None:
        """The failed test as `path::Class.name`, if the project has it."""
        frames = [frame for raised in failure.chain for frame in self.frames(raised) if is_test_file(frame.path)]
        named = (FailedTest(f.function) for f in reversed(frames) if f.function.rpartition(".")[2].startswith("test"))
        if (test := failure.test or next(named, None)) is None:
            return None
        owner, _, name = test.name.rpartition(".")
        definition = re.compile(rf"\s*class {re.escape(owner)}\b" if owner else rf"(?:async )?def {re.escape(name)}\(")
        paths = [*self._paths(test.path), *(frame.path for frame in reversed(frames))]
        paths += [path for path in self._project.files if path.endswith(".py") and is_test_file(path)]
        return next((f"{path}::{test.name}" for path in paths if any(map(definition.match, self.lines(path)))), None)

    def statement(self, entry: Entry) -> Iterator[str]:
        """Ever longer texts from the frame's line on. A traceback may show only the first line of a call."""
        frame = self._frame(entry, None)
        lines = self.lines(frame.path)[frame.line - 1 :][:40] if frame and frame.line else entry.source
        return ("\n".join(lines[:end]).strip() for end in range(1, len(lines) + 1))

    def _paths(self, written: str) -> list[str]:
        """The files that it may stand for, by how much of the end of their paths agrees."""
        written = written.replace("\\", "/")
        parts, paths = written.split("/")[::-1], self._by_name.get(posixpath.basename(written), [])
        if (inside := written.removeprefix(f"{self._project.root.as_posix()}/")) in paths:
            return [inside]
        if installed := _INSTALLED.match(written):  # flask/app.py is not the project's app.py
            module = written[installed.end() :].removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            return [path for path in paths if self.source(path).module == module]
        if _STANDARD.search(written):
            return []
        return sorted(paths, key=lambda path: -len(posixpath.commonprefix([parts, path.split("/")[::-1]])))

    def _frame(self, entry: Entry, caller: Entry | None) -> Frame | None:
        frames = [frame for path in self._paths(entry.path) if (frame := self._frame_in(path, entry, caller))]
        return min(frames, key=lambda frame: not frame.line, default=None)

    def _frame_in(self, path: str, entry: Entry, caller: Entry | None) -> Frame | None:
        lines, is_named = self.lines(path), entry.function not in (*_INLINE, "<module>")
        symbols = [s for s in self.functions(path) if not is_named or _own_name(s) == entry.function]
        symbols = [s for s in symbols if is_named or not entry.function or _own_name(s) != "<lambda>"]

        def around(line: int) -> Symbol | None:
            found = [symbol for symbol in symbols if symbol.first_line <= line <= symbol.last_line]
            return max(found, key=lambda symbol: symbol.first_line) if found and entry.function != "<module>" else None

        shown = "".join(entry.source[0].split()) if entry.source else ""
        same = [n for n, line in enumerate(lines, 1) if "".join(line.split()) == shown] if shown else [entry.line]
        same = [n for n in same if n <= len(lines) and (not is_named or around(n))]
        if same:
            line = min(same, key=lambda number: abs(number - entry.line))
            return Frame(path, line, around(line), entry, caller)
        if is_named and symbols:
            return Frame(path, 0, around(entry.line) or symbols[0], entry, caller)
        return None


def _own_name(symbol: Symbol) -> str:
    return symbol.id.partition("::")[2].partition("#")[0].rpartition(".")[2]
