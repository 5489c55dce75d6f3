"""Say how well the tests protect each function. Nothing here runs a test."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from testcarve.model.errors import TestcarveError
from testcarve.model.protection import Doubt, Function, FunctionVerdict, Gap, RealUse, Verdict
from testcarve.project import git
from testcarve.project.settings import load_settings
from testcarve.protect.advice import next_command
from testcarve.protect.risk import RECENT_DAYS, Risk, risk
from testcarve.protect.verdicts import Assessment, label, weakest
from testcarve.record.usage import Summary, Usage, summary_of
from testcarve.store import Store
from testcarve.workflows.judging import Inquiry
from testcarve.workflows.targets import as_target, check_targets, functions_in, why_not_found

_FEW_FUNCTIONS, _FEW_PATHS = 3, 5


class Survey(Struct, frozen=True):
    functions: list[FunctionVerdict]
    gaps: list[Gap]


class Gaps(Struct, frozen=True):
    gaps: list[Gap]
    used: int  # the functions that real runs call
    recordings: int
    notices: list[str]


class Way(Struct, frozen=True):
    """From a test to a function."""

    test: str
    evidence: Literal["proven", "run", "inferred", "static"]
    path: tuple[str, ...]


class Explained(Struct, frozen=True):
    symbol: str
    line: int
    verdict: Verdict
    label: str
    uncertainty: Doubt | None
    reason: str
    tests: list[str]  # the proven ones first
    proven: list[str]
    paths: list[Way]
    risk: Risk
    usage: RealUse
    dependants: list[str]
    command: str


class Explanation(Struct, frozen=True):
    """Of several functions, the weakest verdict and the highest risk."""

    target: str
    verdict: Verdict
    label: str
    reason: str
    tests: list[str]
    risk: Risk | None
    functions: list[Explained]
    recordings: int
    notices: list[str]


def survey(root: Path) -> Survey:
    """Symbols and commands are from the root."""
    with _reading(root, root.resolve()) as reader:
        assessed = reader.assess_all()
        functions = [FunctionVerdict(f.symbol, f.first, found.verdict, found.label) for f, found in assessed.items()]
        return Survey(functions, reader.gaps(assessed))


def gaps(root: Path) -> Gaps:
    """Symbols and commands are from the working directory."""
    with _reading(root, Path.cwd().resolve()) as reader:
        assessed = reader.assess_all()
        used = sum(bool(reader.usage.of(function.symbol).calls) for function in assessed)
        notices = [*reader.notices, *reader.unreadable("")]
        return Gaps(reader.gaps(assessed), used, len(reader.usage.summaries), notices)


def explain(root: Path, target: str) -> Explanation:
    (place,) = check_targets(root, [target])
    with _reading(root, Path.cwd().resolve()) as reader:
        functions = functions_in(place, reader.code.functions.values())
        most_paths = None if len(functions) <= _FEW_FUNCTIONS else _FEW_PATHS
        explained = [reader.explain(function, most_paths) for function in functions]
        unreadable = reader.unreadable(place[0])
        verdict = "unknown" if unreadable else weakest([each.verdict for each in explained])
        tests = list(dict.fromkeys(test for each in explained for test in each.tests))
        counted = {test for each in explained for test in each.proven} if verdict == "protected" else tests
        protected = sum(each.verdict == "protected" for each in explained)
        if unreadable or not explained:
            reason = "; ".join(unreadable) or why_not_found(place, reader.code)
        else:
            reason = (
                f"{protected} of {len(explained)} functions are protected" if explained[1:] else explained[0].reason
            )
        highest = max((each.risk for each in explained), key=lambda it: "lmh".index(it.level[0]), default=None)
        shown, recordings = label(verdict, len(counted)), len(reader.usage.summaries)
        return Explanation(target, verdict, shown, reason, tests, highest, explained, recordings, reader.notices)


@contextmanager
def _reading(root: Path, folder: Path) -> Iterator["Reader"]:
    settings = load_settings(root)
    with Store.reading(root) as store:
        yield Reader(root.resolve(), folder, store, Inquiry(root.resolve(), settings, store))


class Reader:
    """`folder` is where its targets and commands are from."""

    def __init__(self, root: Path, folder: Path, store: Store, inquiry: Inquiry) -> None:
        self._root, self._folder, self._store = root, folder, store
        self.code, self._judge, self._reach = inquiry.code, inquiry.judge, inquiry.judge.reach

    @cached_property
    def notices(self) -> list[str]:
        return self._store.take_notices()

    @cached_property
    def usage(self) -> Usage:
        shelf = self._store.shelf("usage", Summary)
        known, ids = shelf.all(), [recording.id for recording in self._store.recordings()]
        summaries = {id: summary_of(self._store.trace_folder(id), known.get(id)) for id in ids}
        if summaries != known:
            with suppress(TestcarveError):  # they only save time, and the project may be read-only
                shelf.put(summaries)
                shelf.drop(known.keys() - summaries.keys())
        return Usage(self._root, summaries.values())

    def read_ahead(self) -> None:
        """After this it has no more need of the store."""
        for name in ("notices", "usage", "_recent_lines"):
            getattr(self, name)

    def assess_all(self) -> dict[Function, Assessment]:
        return {function: self._judge.assess(function) for function in self.code.functions.values()}

    def unreadable(self, place: str) -> list[str]:
        inside = (p for p in self.code.unreadable if not place or p == place or p.startswith(f"{place}/"))
        return [f"{path} does not parse ({self.code.unreadable[path]})" for path in inside]

    def gaps(self, assessed: dict[Function, Assessment]) -> list[Gap]:
        found = []
        for function, assessment in assessed.items():
            calls = self.usage.of(function.symbol).calls
            if calls and (command := self._command(function, assessment)):
                symbol, level = self._target(function), self._risk(function, assessment).level
                found.append(Gap(symbol, function.first, calls, assessment.verdict, level, assessment.reason, command))
        return sorted(found, key=lambda gap: -gap.calls)

    def explain(self, function: Function, most_paths: int | None) -> Explained:
        symbol, assessment = function.symbol, self._judge.assess(function)
        reached, ids = self._reach.of(symbol), self._reach.ids
        proven = {row for test in assessment.proven for row in (test, *self._judge.rows(test))}
        groups = (
            self._reach.calling(symbol),
            reached.entering | reached.sharing,
            reached.relying | reached.unfollowed,
        )
        others = dict.fromkeys(test for group in groups for test in ids(group) if test not in proven)
        tests = [*assessment.proven, *others, *assessment.static]
        return Explained(
            symbol=self._target(function),
            line=function.first,
            verdict=assessment.verdict,
            label=assessment.label,
            uncertainty=assessment.doubt,
            reason=assessment.reason,
            tests=tests,
            proven=list(assessment.proven),
            paths=list(self._ways(symbol, tests[:most_paths], assessment)),
            risk=self._risk(function, assessment),
            usage=self.usage.of(symbol),
            dependants=self._dependants(symbol),
            command=self._command(function, assessment),
        )

    def _ways(self, symbol: str, tests: list[str], assessment: Assessment) -> Iterator[Way]:
        reached, places = self._reach.of(symbol), self._reach.places
        static = None
        for test in tests:
            rows = (row for row in (test, *self._judge.rows(test)) if row in places)
            row = next((row for row in rows if reached.tests >> places[row] & 1), None)
            evidence: Literal["run", "inferred", "static"]
            if row is None:
                static = self.code.static_paths(symbol) if static is None else static
                evidence, path = "static", static.get(test, (symbol,))
            else:
                was_seen = (reached.entering | reached.sharing) >> places[row] & 1
                evidence, path = "run" if was_seen else "inferred", self._reach.path(row, symbol)
            yield Way(test, "proven" if test in assessment.proven else evidence, tuple(map(_shown, path)))

    def _dependants(self, symbol: str) -> list[str]:
        callers = (caller for caller in self._reach.callers(symbol) if caller in self.code.functions)
        found = {*self.code.dependants(symbol), *callers} - {symbol}
        return sorted(each for each in found if not self.code.is_test_code(each))

    def _risk(self, function: Function, assessment: Assessment) -> Risk:
        changed = self._recent_lines.get(function.path, ())
        is_recent = any(lines.start <= function.last and function.first < lines.stop for lines in changed)
        proof = self._judge.knowledge.proofs.get(function.symbol)
        is_recent |= proof is not None and proof.digest != function.digest
        return risk(assessment, self.usage.of(function.symbol), len(self._dependants(function.symbol)), is_recent)

    @cached_property
    def _recent_lines(self) -> dict[str, list[range]]:
        suffixes = {posixpath.splitext(function.path)[1] for function in self.code.functions.values()}
        return git.recent_lines(self._root, RECENT_DAYS, suffixes)

    def _target(self, function: Function) -> str:
        return as_target(self._root, function.symbol, self._folder)

    def _command(self, function: Function, assessment: Assessment) -> str:
        options = "" if self._folder.is_relative_to(self._root) else f" --root {shlex.quote(str(self._root))}"
        target = shlex.quote(self._target(function)) + options
        return next_command(assessment, target, self.usage.is_recorded(function.symbol))


def _shown(step: str) -> str:
    """A statement is named by its digest, which says nothing to a person."""
    path, colons, name = step.partition("::")
    return (path + colons + name.partition("@")[0].rstrip(".")).removesuffix("::")
