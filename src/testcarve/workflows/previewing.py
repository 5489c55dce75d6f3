"""What a preview shows of an offer, whether its tests come from recordings, from signatures or from a failure."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

from msgspec import Struct

from testcarve.languages.javascript import project as node_project
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE, runs_in_node
from testcarve.languages.javascript.failures import NodeLocator
from testcarve.languages.jvm import project as jvm_project
from testcarve.languages.jvm.detecting import runs_on_jvm
from testcarve.languages.jvm.failures import JvmLocator
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.layout import Destination
from testcarve.languages.python.project import open_project
from testcarve.languages.python.stack import is_test_file
from testcarve.model.counting import count
from testcarve.model.errors import NotRecordedError, UsageError
from testcarve.model.failures import FailedTest, Locates
from testcarve.project.settings import load_settings
from testcarve.store import Store
from testcarve.store.suite import SuiteStore
from testcarve.workflows import generating, reproducing
from testcarve.workflows.leads import find_cases
from testcarve.workflows.offering import Offer, last_destination
from testcarve.workflows.opening import open_as_recorded
from testcarve.workflows.progress import Progress
from testcarve.workflows.proposal import ProposedTest

_ORIGINS = {"recording": "the recording", "test run": "a run of the failed test", "text": "the values in its output"}
_RECORDED = {
    "whole": "recorded whole",
    "late": "recorded late",
    "truncated": "recorded in part",
    "debugger": "at a debugger's stop",
}


class Observation(Struct, frozen=True):
    inputs: str
    outputs: str


class PreviewedTest(Struct, frozen=True):
    id: str
    code: str
    reason: str
    confidence: str
    evidence: str
    observed: list[Observation]  # one for each row of a parametrized test
    stand_ins: list[str]
    risks: list[str]


class Preview(Struct, frozen=True):
    summary: list[str]
    tests: list[PreviewedTest]
    skipped: list[str]
    notices: list[str]
    offer: Offer | None
    is_guessed: bool = False  # from signatures


class Choices(Struct, frozen=True):
    """What a form can offer. The first of each list is what would be used anyway."""

    frameworks: list[str]
    mocks: list[str]
    test_dir: str
    test_files: list[str]
    destination: str | None
    language: str = "python"


class Frame(Struct, frozen=True):
    path: str
    line: int
    function: str
    number: int | None  # by which to ask for its test; None in the test's own code


class FromFailure(Struct, frozen=True):
    test: str
    frame: int | None = None


def choices(root: Path) -> Choices:
    if runs_on_jvm(root, settings := load_settings(root)):
        jvm = jvm_project.open_project(root, settings)
        libraries = ["mockk", "mockito-kotlin"] * any(path.endswith(".kt") for path in jvm.sources)
        return Choices(
            ["junit5", "junit4"],
            libraries,
            settings.generate.test_dir or "",
            jvm.test_files,
            last_destination(root),
            "jvm",
        )
    if runs_in_node(root, settings):
        node = node_project.open_project(root, settings)
        tests = [path for path in node.files if SOURCE.search(path) and TEST_FILE.search(path)]
        return Choices(
            [node.framework], [], settings.generate.test_dir or "", tests, last_destination(root), "javascript"
        )
    project = open_as_recorded(root, settings)
    stack, packages = project.stack, project.interpreter.packages
    frameworks = [stack.framework, *(["pytest"] if "pytest" in packages else []), "unittest"]
    mocks = [project.settings.generate.mocks, "unittest.mock", *(["pytest-mock"] if "pytest_mock" in packages else [])]
    sources = (path for path in project.files if path.endswith(".py") and is_test_file(path))
    files = [path for path in sources if posixpath.basename(path) not in ("conftest.py", "__init__.py")]
    distinct = (list(dict.fromkeys(each)) for each in (frameworks, mocks))
    return Choices(next(distinct), next(distinct), stack.test_dir, files, last_destination(root))


def of_recordings(root: Path, request: generating.Request, progress: Progress) -> Preview:
    proposal = generating.generate(root, request, progress)
    code, ids = proposal.offer.code(), dict.fromkeys(test.id for test in proposal.tests)
    tests = [_previewed([test for test in proposal.tests if test.id == id], code[id]) for id in ids]
    skipped = [f"{each.symbol}: {each.reason}" for each in proposal.functions if each.status == "skipped"]
    summary = list(_summary(proposal, len(tests), request.from_signatures))
    return Preview(summary, tests, skipped, proposal.notices, proposal.offer, request.from_signatures)


def of_whatever_is_known(root: Path, request: generating.Request, progress: Progress) -> Preview:
    """Falls back on the signatures of targets that no recording has."""
    try:
        return of_recordings(root, request, progress)
    except NotRecordedError:
        if request.flows or request.recordings or not request.targets:
            raise
    return of_recordings(root, replace(request, from_signatures=True), progress)


def of_a_failure(root: Path, request: FromFailure, progress: Progress) -> Preview:
    """The test of a frame is marked as a known bug, and fails as long as the bug is there."""
    failures = reproducing.read_trace(_details(root, [request.test])[request.test].encode(), request.test)
    for each in (each for each in failures if each.language != "python"):
        each.test = FailedTest(request.test)
    frame = None if request.frame is None else str(request.frame)
    found = reproducing.reproduce(root, reproducing.Request(failures, frame, Destination()), progress)
    code, tests, summary, skipped = found.offer.code() if found.offer else {}, [], [], []
    for failure in found.failures:
        skipped += [f"{frame.symbol}: {frame.reason}" for frame in failure.frames if frame.reason]
        if failure.test and failure.inputs:
            reason = f"reproduces the {failure.error} of {request.test}, and is marked as an expected failure"
            evidence = f"its inputs come from {_ORIGINS[failure.inputs]}"
            confidence = "low" if failure.inputs == "text" else "high"
            tests.append(
                PreviewedTest(failure.test, dedent(code[failure.test]), reason, confidence, evidence, [], [], [])
            )
            summary.append(f"Reproduced the {failure.error}")
        else:
            summary.append(f"{failure.test} reproduces it already" if failure.test else f"No test: {failure.reason}")
    return Preview(summary, tests, skipped, found.notices, found.offer)


def frames(root: Path, tests: Sequence[str]) -> dict[str, list[Frame]]:
    """The project's frames in the stack trace of each failed test, innermost first."""
    details = _details(root, tests)
    settings = load_settings(root)
    locator: Locates
    if runs_on_jvm(root, settings):
        locator = JvmLocator(jvm_project.open_project(root, settings))
    elif runs_in_node(root, settings):
        locator = NodeLocator(node_project.open_project(root, settings))
    else:
        locator = Locator(open_project(root, settings), {})
    found: dict[str, list[Frame]] = {}
    for test, detail in details.items():
        failures = reproducing.failures_in(detail.encode())
        numbered = [frame for case in find_cases(failures, locator) for frame in case.frames]
        numbers = {id(frame.entry): number for number, frame in enumerate(numbered, 1)}
        seen = [frame for failure in failures for raised in failure.chain for frame in locator.frames(raised)]
        found[test] = [Frame(f.path, f.line or f.entry.line, f.function, numbers.get(id(f.entry))) for f in seen]
    return found


def _details(root: Path, tests: Sequence[str]) -> dict[str, str]:
    with Store.open(root) as store:
        known = {test: SuiteStore(store).tests.get(test) for test in tests}
    for test in (test for test, found in known.items() if found is None):
        raise UsageError(f"no run has a result of {test}; run it first")
    return {test: found.result.detail for test, found in known.items() if found}


def _previewed(rows: list[ProposedTest], code: str) -> PreviewedTest:
    first, is_guessed = rows[0], rows[0].recording == "signature"
    seen = f"seen {count(sum(row.times_seen for row in rows), 'time')}, {_RECORDED.get(first.recording)}"
    seen = "never seen in a run" if is_guessed else seen
    faults = count(sum(row.faults_caught for row in rows), "fault")
    return PreviewedTest(
        id=first.id,
        code=dedent(code),
        reason=first.reason,
        confidence=min((row.confidence for row in rows), key=["none", "low", "medium", "high"].index),
        evidence=f"{seen}; {first.replays_passed} replays passed; {faults} caught",
        observed=[] if is_guessed else [Observation(row.inputs, row.outputs) for row in rows],
        stand_ins=list(dict.fromkeys(each for row in rows for each in row.stand_ins)),
        risks=list(dict.fromkeys(each for row in rows for each in row.risks)),
    )


def _summary(proposal: generating.Proposal, tests: int, is_guessed: bool) -> Iterator[str]:
    if tests:
        yield f"{count(tests, 'test')} verified in {'a sandbox' if proposal.sandbox else 'a scratch copy'}"
    else:
        is_fruitless = all(function.status == "skipped" for function in proposal.functions)
        yield "No test could be made" if is_fruitless else "Nothing new to add"
    if proposal.earlier_tests or proposal.own_tests:
        yield f"{count(proposal.earlier_tests + proposal.own_tests, 'test')} of the project counted"
    if not is_guessed:
        yield f"{proposal.branches_kept:,} of {count(proposal.branches_run, 'branch')} of the run covered"
    yield f"{proposal.faults_caught:,} of {count(proposal.faults_sampled, 'seeded fault')} caught"
