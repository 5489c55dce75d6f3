"""Reads the JVM's stack traces, and finds their frames in the project."""

import posixpath
import re

from testcarve.languages.jvm.detecting import is_for_tests
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.sources import symbols_in
from testcarve.model.failures import Entry, Failure, Frame, Raised

_FRAME = re.compile(
    r"(?:^|\s)at (?:[^\s(]*/)?(?P<owner>[\w.$]+)\.(?P<method>[^.(]+)\((?P<file>[^:()]*)(?::(?P<line>\d{1,9}))?\)"
)
_ERROR = re.compile(r"(?:^|[\s\[])(?P<name>(?:[a-z_]\w*\.)+[A-Z][\w$]*)(?:: ?(?P<message>.*))?$")
_CAUSE = re.compile(r"Caused by:|Suppressed:")
_OMITTED = re.compile(r"\.\.\. \d+ (more|common frames omitted)")


def read_stack_traces(lines: list[str]) -> list[Failure]:
    """A message may have several lines, so the exception is the last one named above a first frame."""
    failures: list[Failure] = []
    head, is_open, above = None, False, ""
    for line in lines:
        frame = _FRAME.search(line)
        if frame and (frame["file"].endswith((".java", ".kt")) or is_open):
            if not is_open:
                name, _, message = above.strip().removeprefix("Caused by: ").partition(": ")
                raised, is_cause = head or (Raised([], name, message), False)
                raised.error = re.sub(
                    r"^.*(Assertion\w*Error|ComparisonFailure|MultipleFailuresError)$",
                    "AssertionError",
                    raised.error.replace("$", "."),
                )
                if is_cause and failures:
                    failures[-1].chain.append(raised)
                else:
                    failures.append(Failure([raised], language="jvm"))
            path = posixpath.join(frame["owner"].rpartition(".")[0].replace(".", "/"), frame["file"])
            failures[-1].chain[-1].entries.insert(0, Entry(path, int(frame["line"] or 0), frame["method"]))
            head, is_open = None, True
        elif line.strip() and not _OMITTED.search(line):
            is_open, above = False, line
            if found := _ERROR.search(line):
                head = Raised([], found["name"], found["message"] or ""), bool(_CAUSE.search(line))
    return failures


class JvmLocator:
    def __init__(self, project: JvmProject) -> None:
        self._project = project

    def is_test_code(self, path: str) -> bool:
        return is_for_tests(path)

    def lines(self, path: str) -> list[str]:
        return self._project.read(path).decode(errors="replace").split("\n")

    def frames(self, raised: Raised) -> list[Frame]:
        """The innermost first, those of tests too."""
        pairs = zip(raised.entries, [None, *raised.entries], strict=False)
        return [frame for entry, caller in pairs if (frame := self._frame(entry, caller))][::-1]

    def test_of(self, failure: Failure) -> str | None:
        frames = (frame for raised in failure.chain for frame in self.frames(raised)[::-1])
        found = (frame.symbol.id for frame in frames if frame.symbol and is_for_tests(frame.path))
        return failure.test.name if failure.test else next(found, None)

    def _frame(self, entry: Entry, caller: Entry | None) -> Frame | None:
        """A line that has moved is known by its method's name. A lambda counts as the function around it."""
        project, (package, name) = self._project, posixpath.split(entry.path)
        named = (path for path in (*project.sources, *project.test_files) if posixpath.basename(path) == name)
        path = next((path for path in named if project.outline(path).package == package.replace("/", ".")), None)
        if path is None:
            return None
        member = re.sub(r"^lambda\$|\$.*", "", entry.function)
        symbols = symbols_in(path, project.outline(path))
        around, alike = (
            [s for s in symbols if s.first_line <= entry.line <= s.last_line],
            [s for s in symbols if s.member == member],
        )
        has_moved = bool(alike) and not any(each in around for each in alike) and "$" not in entry.function
        symbol = next(iter(alike if has_moved else around), None)
        return (
            Frame(path, 0 if has_moved else entry.line, symbol, entry, caller)
            if has_moved or entry.line <= len(self.lines(path))
            else None
        )
