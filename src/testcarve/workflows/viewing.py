"""All that an editor shows of the saved code, read at one moment. Nothing here runs a test."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from testcarve.languages.javascript import buffers as node_buffers
from testcarve.languages.javascript.suite.code import NodeCode
from testcarve.languages.jvm import buffers as jvm_buffers
from testcarve.languages.jvm.suite.code import JvmCode
from testcarve.languages.python import buffers
from testcarve.model.buffers import Syntax
from testcarve.model.coverage import FileCoverage
from testcarve.model.protection import Function, RealUse
from testcarve.model.suite import Standing, standing
from testcarve.project.files import project_files
from testcarve.project.settings import load_settings
from testcarve.protect.verdicts import Assessment
from testcarve.store import Store
from testcarve.workflows.judging import Inquiry
from testcarve.workflows.offering import last_written
from testcarve.workflows.protecting import Explained, Reader
from testcarve.workflows.targets import functions_in, why_not_found

PAGES_TO_ROOT = "../.."
_PYTHON = {".py": Syntax(buffers.decode, buffers.definitions, buffers.is_same_code)}
SYNTAXES = _PYTHON | node_buffers.SYNTAXES | jvm_buffers.SYNTAXES  # by the suffix of a file
_OF_SUITES: dict[type, dict[str, Syntax]] = {NodeCode: node_buffers.SYNTAXES, JvmCode: jvm_buffers.SYNTAXES}


class Judged(NamedTuple):
    function: Function
    assessment: Assessment
    usage: RealUse
    is_recorded: bool  # as it is now, so that tests can be made of it


class ListedTest(Struct, frozen=True):
    """One that a run has met, or that is only written in a file."""

    id: str
    line: int
    standing: Standing
    seconds: float = 0
    error: str = ""


class View:
    """It holds no store open. One thread at a time may ask it to `explain`."""

    def __init__(self, root: Path) -> None:
        with Store.open(root) as store:
            inquiry = Inquiry(root, load_settings(root), store)
            self._reader = Reader(root, root, store, inquiry)
            self._reader.read_ahead()
            self.by_path: dict[str, dict[str, Judged]] = defaultdict(dict)  # and by the function's name
            for function, assessment in self._reader.assess_all().items():
                usage = self._reader.usage
                judged = Judged(function, assessment, usage.of(function.symbol), usage.is_recorded(function.symbol))
                self.by_path[function.path][function.symbol.partition("::")[2]] = judged
            self.coverage: dict[str, FileCoverage] = inquiry.situation.suite.coverage.all()
            self.latest_run = next(reversed(inquiry.situation.suite.runs()), None)
            self.tests = list(_tests(inquiry, self.latest_run.id if self.latest_run else 0))
            self.unreadable = dict(inquiry.code.unreadable)
        self._suffixes = tuple(_OF_SUITES.get(type(inquiry.code), _PYTHON))
        self.can_undo = bool(last_written(root))
        self.digests = {path: stamp.digest for path, stamp in inquiry.situation.now.files.items()}
        self.notices, self.recordings = self._reader.notices, len(self._reader.usage.summaries)

    def knows(self, path: str) -> bool:
        """Whether it is in the language of the project's suite."""
        return path.endswith(self._suffixes)

    def is_test_code(self, path: str) -> bool:
        return self._reader.code.is_test_code(path)

    def functions_in(self, target: str) -> list[Function]:
        """A target is a path from the root, or `path::name`."""
        return functions_in(_place(target), self._reader.code.functions.values())

    def why_not_found(self, target: str) -> str:
        return why_not_found(_place(target), self._reader.code)

    def explain(self, function: Function, most_paths: int) -> Explained:
        return self._reader.explain(function, most_paths)


def source_files(root: Path) -> int:
    return sum(path.endswith(tuple(SYNTAXES)) for path in project_files(root))


def keep_page(root: Path, name: str, markdown: str) -> Path:
    """As a file for the editor to open, from which `PAGES_TO_ROOT` leads to the root."""
    with Store.open(root) as store:
        file = store.cache_folder / f"{name}.md"
    file.parent.mkdir(exist_ok=True)
    file.write_text(markdown, "utf-8", "backslashreplace")
    return file


def _place(target: str) -> tuple[str, str, int]:
    path, _, name = target.partition("::")
    return "" if path == "." else path, name, 0


def _tests(inquiry: Inquiry, latest_run: int) -> Iterator[ListedTest]:
    code, situation = inquiry.code, inquiry.situation
    for id, test in situation.tests.items():
        if test.result.path in situation.now.files:
            written, found = code.written_as(id), standing(test, latest_run)
            line = code.line_of(written) if written in code.tests else test.result.line
            is_due = found in ("passed", "cached-pass") and id in situation.reached
            yield ListedTest(id, line, "due" if is_due else found, test.result.seconds, test.result.error)
    known = set(map(code.written_as, situation.tests))
    yield from (ListedTest(test, code.line_of(test), "due") for test in code.tests if test not in known)
