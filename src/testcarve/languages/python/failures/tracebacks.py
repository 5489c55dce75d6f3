"""Reads the failures in CPython's tracebacks, and in what pytest and unittest print."""

import ast
import re
import warnings
from collections.abc import Iterator

from testcarve.model.failures import Entry, FailedTest, Failure, Raised

_FRAME = re.compile(r'\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<function>\S+))?')
_PLACE = re.compile(
    r"(?P<path>(?:[A-Za-z]:)?[^\s:<>][^:]*\.py|<[^<>]+>):(?P<line>\d{1,9}):"
    r"(?: in (?P<function>\S+)| (?P<error>[\w.]+)(?:: (?P<message>.*))?| (?P<claim>assert .*))?$"
)
_ERROR = re.compile(r"(?P<error>[A-Za-z_][\w.<>]*)(?:: ?(?P<message>.*))?$")
_PYTEST_TITLE = re.compile(r"_+ (?:ERROR at \w+ of )?(?P<name>[^\W_][\w.]*)(?P<case>\[.*\])? _+$")
_UNITTEST_TITLE = re.compile(r"(?:ERROR|FAIL): (?P<name>\w+) \((?P<owner>[\w.]+)\)")
_SUMMARY = re.compile(r"(?:FAILED|ERROR) (?P<path>\S.*?\.py)::(?P<name>[\w:]+)(?P<case>\[.*?\](?= |$))?")
_LINK = re.compile(r"During handling of the above exception|The above exception was the direct cause")
_MEMBER = re.compile(r"\+-+(?:\+-+)? \d+ -+$")
_VARIABLE = re.compile(r"([A-Za-z_]\w*) += (.*)")
_NEXT_VARIABLE = re.compile(r", (?=[A-Za-z_]\w* = )")
_DEFINITION = re.compile(r"\s+(?:async )?def (\w+)")
_DECORATION = re.compile(r"[\s~^]*$|\s*(?:\.\.\.<\d+ lines?>\.\.\.|\[Previous line repeated)")


def read_failures(lines: list[str]) -> list[Failure]:
    reader = _Reader()
    for line in lines:
        reader.read(line)
    reader.finish()
    return reader.failures


def expression(text: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Reader:
    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self._raised = Raised()
        self._test: FailedTest | None = None
        self._is_native = False  # among the frames of a traceback in CPython's own form
        self._indent = 0  # of its last frame
        self._entry = Entry()  # pytest's long form says last where a frame is
        self._is_short = False
        self._open = ""  # the variable whose value may go on in the next line
        self._is_linked = self._is_member = self._is_captured = False
        self._group: list[Raised] = []

    def read(self, line: str) -> None:
        if self._read_title(line):
            return
        if found := _FRAME.match(line):
            if not self._is_native:
                self.finish()
            self._is_native, self._indent = True, _indent(line)
            self._raised.entries.append(Entry(found["path"], int(found["line"]), found["function"] or ""))
        elif self._is_native:
            self._read_native(line)
        else:
            self._read_pytest(line)

    def finish(self) -> None:
        raised, self._raised = self._raised, Raised()
        self._entry, self._is_native, self._is_short, self._open = Entry(), False, False, ""
        if not (raised.error and raised.entries):
            return
        last = self.failures[-1] if self.failures else None
        if last and self._is_captured and last.test is self._test:
            last.chain.append(raised)
        elif last and (self._is_linked or (self._is_member and last.chain is self._group)):
            last.chain = [raised, *last.chain]
        else:
            self.failures.append(Failure([raised, *(self._group if self._is_member else ())], self._test))
        if raised.name.endswith("ExceptionGroup") and not self._is_captured:
            self._group = self.failures[-1].chain
        self._is_linked = self._is_member = False

    def _read_title(self, line: str) -> bool:
        """Whether the line ends a traceback by starting something else."""
        title, summary = _PYTEST_TITLE.match(line) or _UNITTEST_TITLE.match(line), _SUMMARY.match(line)
        is_link, is_member = bool(_LINK.search(line)), bool(_MEMBER.search(line))
        is_captured, is_section = bool(re.match("-+ Captured ", line)), line.startswith("=====")
        if not (
            title or summary or is_link or is_member or is_captured or is_section or line.startswith("Traceback (")
        ):
            return False
        self.finish()
        self._is_linked |= is_link
        self._is_member |= is_member
        self._is_captured |= is_captured
        if title or is_section:
            self._test = _titled(title) if title else None
            self._is_linked = self._is_member = self._is_captured = False
        if summary:
            self._note(FailedTest(summary["name"].replace("::", "."), summary["case"] or "", summary["path"]))
        return True

    def _note(self, test: FailedTest) -> None:
        """pytest's summary says where each test is, and may be all that there is of one."""
        same = [f.test for f in self.failures if f.test and (f.test.name, f.test.case) == (test.name, test.case)]
        if unplaced := next((each for each in same if not each.path), None):
            unplaced.path = test.path
        elif not any(each.path == test.path for each in same):
            self.failures.append(Failure([], test))

    def _read_native(self, line: str) -> None:
        entry, text, indent = self._raised.entries[-1], line.strip(), _indent(line)
        found = _ERROR.match(text)
        is_class = bool(found and found["error"].rpartition(".")[2].lstrip("_")[:1].isupper())
        if found and (indent < self._indent or (indent == self._indent and is_class)):  # a chat drops indentation
            self._raised.error, self._raised.message = found["error"], found["message"] or ""
            self.finish()
        elif entry.source and (variable := _VARIABLE.match(text)):
            entry.variables[variable[1]] = variable[2]
        elif not _DECORATION.match(line):
            entry.source.append(text)

    def _read_pytest(self, line: str) -> None:
        raised, entry, is_open, self._open = self._raised, self._entry, self._open, ""
        if place := _PLACE.match(line):
            self._read_place(place)
        elif line.startswith("_ _ "):
            self._entry, self._is_short = Entry(), False
        elif line.startswith("E "):
            text = line[1:].strip()
            if not raised.error and (
                found := _ERROR.match(f"AssertionError: {text}" if text[:7] == "assert " else text)
            ):
                raised.error, raised.message = found["error"], found["message"] or ""
            elif text.startswith("assert ") and not raised.message.startswith("assert "):
                raised.message = text  # the first line was the test's own message
        elif line.startswith(">") or (self._is_short and not entry.source and line):
            entry.source = [line.removeprefix(">").strip()]
        elif _VARIABLE.match(line.lstrip() if self._is_short else line):
            for self._open, value in _variables(line.strip()):
                entry.variables[self._open] = value
        elif is_open and line.startswith(" "):
            entry.variables[is_open] += line
            self._open = is_open
        elif not entry.function and (definition := _DEFINITION.match(line)):
            entry.function = definition[1]

    def _read_place(self, place: re.Match[str]) -> None:
        if (place["error"] or "").endswith("Warning") and place["message"]:
            return
        if self._is_short and self._raised.error:
            self.finish()
        raised, entry = self._raised, Entry(function=place["function"]) if place["function"] else self._entry
        entry.path, entry.line = place["path"], int(place["line"])
        raised.entries.append(entry)
        self._is_short = bool(place["function"])
        self._entry = entry if self._is_short else Entry()
        if place["error"] or place["claim"]:
            raised.error = place["error"] or "AssertionError"
            raised.message = raised.message or place["message"] or place["claim"] or ""
            self.finish()


def _titled(title: re.Match[str]) -> FailedTest:
    if title.re is _PYTEST_TITLE:
        return FailedTest(title["name"], title["case"] or "")
    *module, owner = title["owner"].removesuffix(f".{title['name']}").split(".")
    return FailedTest(f"{owner}.{title['name']}", path=f"{'/'.join(module)}.py")


def _variables(line: str) -> Iterator[tuple[str, str]]:
    """pytest puts several arguments on one line, and a value may hold what looks like the start of the next."""
    pieces, pending = _NEXT_VARIABLE.split(line), ""
    for number, piece in enumerate(pieces, 1):
        pending = f"{pending}, {piece}" if pending else piece
        name, _, value = (part.strip() for part in pending.partition("="))
        if number == len(pieces) or value[:1] not in "'\"" or expression(value):
            yield name, value
            pending = ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
