"""Reads V8's stack traces, as Node and the test runners print them, and finds their frames in the project."""

import posixpath
import re
from collections import defaultdict
from functools import cache
from urllib.parse import unquote

from testcarve.languages.javascript.detecting import SOURCE, is_for_tests
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import Read, symbols_of
from testcarve.model.failures import Entry, Failure, Frame, Raised

_ERROR = re.compile(r"(?:^|[\s\]])(?P<name>(?:[A-Z][\w$]*)?(?:Error|Exception))(?: \[\w+\])?(?:: ?(?P<message>.*))?$")
_PLACE = r"(?P<path>[^()]+?):(?P<line>\d{1,9}):\d+"
_FRAMES = (
    re.compile(rf"\bat (?:async |new )*(?P<function>.*?) \({_PLACE}\)"),
    re.compile(rf"(?:\bat (?:async )?|\u276f (?P<function>[\w$.#<>]+ )?){_PLACE}(?: \{{)?$"),
)
_LONGEST_FRAME = 1000  # the time that these patterns take grows with the square of a line
_PLACELESS = re.compile(r"\bat .*[)>]$|\.\.\. \d+ lines matching")
_CAUSE = re.compile(r"\[cause\]:|Caused by:|Cause:")
_INSTALLED = re.compile(r"^node:|(^|/)node_modules/")


def read_stacks(lines: list[str]) -> list[Failure]:
    """An error of the project's own class may have any name, so the line above a first frame counts too."""
    failures: list[Failure] = []
    head, is_open, above = None, False, ""
    for line in lines:
        if frame := next(filter(None, (each.search(line[:_LONGEST_FRAME]) for each in _FRAMES)), None):
            if not is_open:
                name, _, message = above.strip().partition(": ")
                raised, is_cause = head or (Raised([], name, message), False)
                failures[-1].chain.append(raised) if is_cause and failures else failures.append(
                    Failure([raised], language="javascript")
                )
            entry = Entry(unquote(frame["path"].removeprefix("file://")), int(frame["line"]), frame["function"] or "")
            failures[-1].chain[-1].entries.insert(0, entry)
            head, is_open = None, True
        elif line.strip() and not (is_open and _PLACELESS.search(line[:_LONGEST_FRAME])):
            is_open, above = False, line
            if (found := _ERROR.search(line)) and not re.match(r"\s*>?\s*\d+ ?\|", line):
                head = (
                    Raised([], found["name"], found["message"] or "", found["name"] == "Error"),
                    bool(_CAUSE.search(line)),
                )
    return failures


class NodeLocator:
    def __init__(self, project: NodeProject) -> None:
        self._root = project.root
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in filter(SOURCE.search, project.files):
            self._by_name[posixpath.basename(path)].append(path)
        self.read = cache(self._read)

    def is_test_code(self, path: str) -> bool:
        return is_for_tests(path)

    def lines(self, path: str) -> list[str]:
        return (self._root / path).read_text("utf-8", "replace").split("\n")

    def frames(self, raised: Raised) -> list[Frame]:
        """The innermost first, those of tests too."""
        pairs = zip(raised.entries, [None, *raised.entries], strict=False)
        return [frame for entry, caller in pairs if (frame := self._frame(entry, caller))][::-1]

    def test_of(self, failure: Failure) -> str | None:
        """The file of the failed test. Its title is not in a stack trace."""
        paths = (frame.path for raised in failure.chain for frame in self.frames(raised))
        return failure.test.name if failure.test else next(filter(is_for_tests, paths), None)

    def _read(self, path: str) -> Read:
        return symbols_of(self._root, path)

    def _frame(self, entry: Entry, caller: Entry | None) -> Frame | None:
        """A path of another machine is matched by its end. A line that has moved is known by its function's name."""
        parts = entry.path.replace("\\", "/").partition("?")[0].split("/")[::-1]
        paths = [] if _INSTALLED.search(entry.path) else self._by_name.get(parts[0], [])
        if not paths:
            return None
        path = max(paths, key=lambda each: len(posixpath.commonprefix([parts, each.split("/")[::-1]])))
        name, symbols = entry.function.strip().partition(" [as ")[0].rpartition(".")[2], self.read(path).symbols
        around = [each for each in symbols if each.first_line <= entry.line <= each.last_line]
        named = [
            each
            for each in symbols
            if name and each.name.removesuffix(".constructor").endswith((f":{name}", f".{name}"))
        ]
        named = [] if name == "<anonymous>" else named
        if named and not any(each in around for each in named):
            return Frame(path, 0, named[0], entry, caller)
        symbol = next((each for each in reversed(around) if each in named or not named), None)
        return Frame(path, entry.line, symbol, entry, caller) if entry.line <= len(self.lines(path)) else None
