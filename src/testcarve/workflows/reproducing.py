"""Make of a pasted traceback, or a failed test's output, the smallest test that fails in the same way."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from testcarve.choose.naming import subject
from testcarve.choose.wording import words
from testcarve.languages.javascript.failures import read_stacks
from testcarve.languages.jvm.failures import read_stack_traces
from testcarve.languages.python.failures.pasted import plain_lines
from testcarve.languages.python.failures.tracebacks import read_failures
from testcarve.languages.python.layout import Destination
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.failures import Failure, Frame
from testcarve.model.language import Bench
from testcarve.model.outcomes import Chosen, Layout, Verified
from testcarve.model.values import rewrite, walk
from testcarve.project.personal import find_personal, replace_personal
from testcarve.project.settings import Settings, load_settings
from testcarve.project.writes import Change
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows.leads import Case, choose_frame, find_cases
from testcarve.workflows.offering import Offer, make_offer
from testcarve.workflows.progress import Progress, silent
from testcarve.workflows.provoking import NO_INPUTS, Origin, Reproduction
from testcarve.workflows.reproducing_jvm import JvmScene
from testcarve.workflows.reproducing_node import NodeScene
from testcarve.workflows.reproducing_python import PythonScene

Scene = PythonScene | NodeScene | JvmScene

_SCENES: dict[str, type[Scene]] = {"python": PythonScene, "javascript": NodeScene, "jvm": JvmScene}
_MOST_FAILURES = 20
_HOW_TO_RECORD = (
    "record a run that fails this way, with `testcarve generate --from-trace FILE -- CMD` or `testcarve record -- CMD`"
)
_ONLY_EQUALITY = (
    "only an assertion that compares the result of one call of the project with a literal can be carved out of a test; "
    "this test is its own reproduction"
)


@dataclass(frozen=True)
class Request:
    failures: Sequence[Failure]
    frame: str | None = None  # a number or a TARGET
    destination: Destination = dataclasses.field(default_factory=Destination)
    replace_personal: bool = False


class FrameOutcome(Struct, frozen=True):
    number: int
    symbol: str
    line: int
    chosen: bool
    reason: str | None  # why it was passed over


class FailureOutcome(Struct, frozen=True):
    error: str
    failed_test: str | None
    status: Literal["reproduced", "known", "not reproduced"]
    test: str | None
    inputs: Origin | None
    reason: str | None
    frames: list[FrameOutcome]


class Reproduced(Struct, frozen=True):
    failures: list[FailureOutcome]
    sandbox: str | None
    notices: list[str]
    offer: Offer | None

    @property
    def changes(self) -> list[Change]:
        return self.offer.changes if self.offer else []


def failures_in(data: bytes) -> list[Failure]:
    return read_failures(lines := plain_lines(data)) or read_stack_traces(lines) or read_stacks(lines)


def scene_of(root: Path, settings: Settings, failures: Sequence[Failure]) -> Scene:
    return _SCENES[failures[0].language if failures else "python"](root, settings)


def read_trace(data: bytes, name: str) -> list[Failure]:
    if failures := failures_in(data):
        return failures
    problem = "has no Python traceback, or stack trace of JavaScript or the JVM, in it" if data.strip() else "is empty"
    raise UsageError(
        f"{name} {problem}; give it from `Traceback (most recent call last):` down to the exception, "
        "an error with its `at` lines, or what a test runner printed"
    )


def reproduce(root: Path, request: Request, progress: Progress = silent) -> Reproduced:
    """Writes nothing to the project, and nothing of the text anywhere but the values that a test needs."""
    settings = load_settings(root)
    request = dataclasses.replace(
        request, replace_personal=request.replace_personal or settings.privacy.replace_personal
    )
    progress("reading the recordings", 0, 0)
    scene = scene_of(root, settings, request.failures)
    written, cases, notices = scene.written(), find_cases(request.failures, scene.locator), []
    if len(cases) > _MOST_FAILURES:
        notices.append(f"the text has {len(cases)} different failures, and only the first {_MOST_FAILURES} were tried")
    cases = scene.with_tracebacks(cases[:_MOST_FAILURES], progress)
    numbers = {frame: number for number, frame in enumerate((f for case in cases for f in case.frames), 1)}
    cases = cases if request.frame is None else [choose_frame(root, cases, request.frame)]
    known = {case: written[key] for case in cases for key in case.all_keys() if key in written}
    found: dict[Case, tuple[Reproduction, str]] = {}
    kind, offer = None, None
    if new := [case for case in cases if case not in known]:
        evidence = scene.gather(new, progress)
        if any(process.calls or process.requests for process in evidence.processes):
            with Sandbox(root, scene.project.files, settings.generate.sandbox) as sandbox:
                found, offer, said = _carve(scene, sandbox, evidence, new, request, progress)
            kind, notices = sandbox.kind, [*notices, *said, *sandbox.caveats()]
    notices += scene.notices + [risk for each, test in found.values() for risk in _risks(each, test, request)]
    outcomes = [_outcome(case, found.get(case), known.get(case), numbers) for case in cases]
    return Reproduced(outcomes, kind, list(dict.fromkeys(notices)), offer)


def _carve(
    scene: Scene,
    sandbox: Sandbox,
    recorded: Evidence,
    cases: list[Case],
    request: Request,
    progress: Progress,
) -> tuple[dict[Case, tuple[Reproduction, str]], Offer, list[str]]:
    with scene.set_up(sandbox, recorded, cases, request.destination, progress) as (bench, evidence, provoker):
        progress("reproducing the failure", 0, 0)
        offers = {case: provoker.reproductions(case) for case in cases}
        best = {case: next(offers[case], None) for case in cases}
        while True:
            tests = {case: _chosen(each, evidence, request.replace_personal) for case, each in best.items() if each}
            progress("running the final tests", 0, 0)
            layout, failures = _run_final(bench, list(tests.values()))
            if not failures:
                break
            for case in (case for case, test in tests.items() if test in failures):
                case.why_not[getattr(best[case], "frame", None)] = failures[tests[case]]
                best[case] = next(offers[case], None)
        offer = make_offer(bench, sandbox, layout)
    return {case: (each, layout.tests[tests[case]]) for case, each in best.items() if each}, offer, bench.notices


def _chosen(found: Reproduction, evidence: Evidence, is_anonymous: bool) -> Chosen:
    scenario, crash = found.scenario, found.replay.crash
    if is_anonymous:
        scenario = rewrite(scenario, lambda part: replace_personal(part) if isinstance(part, str) else part)
    outcome = f"does_not_raise_{words(crash.name)}" if crash else "gives_the_expected_result"
    name = f"{subject(evidence.symbols[scenario.symbol])}_{'does_not_crash' if scenario.service else outcome}"
    return Chosen(Verified(found.replay, scenario, key=found.key), scenario, name, (), 0)


def _run_final(bench: Bench, tests: list[Chosen]) -> tuple[Layout, dict[Chosen, str]]:
    """A test passes here if the project's runner reports it as an expected failure."""
    layout = bench.lay_out(tests)
    if layout.too_long or not tests:
        return layout, dict.fromkeys(layout.too_long, "its test would be too long to review")
    if (failures := bench.run_files(layout)) is None:
        return _run_final(bench, tests)
    why = "the project's runner does not report its test as an expected failure"
    return layout, {test: f"{why}: {failures[name]}" for test, name in layout.tests.items() if name in failures}


def _risks(found: Reproduction, test: str, request: Request) -> Iterator[str]:
    if not found.has_same_message:
        yield f"{test} raises the same exception at the same place, but with another message"
    if found.replay.raised_on_purpose and found.frame:
        yield (
            f"the project raises that exception on purpose; if the bug is not in {found.frame.function} but in a "
            "caller, choose that one with --frame"
        )
    texts = (part for part in walk((found.scenario.steps, found.scenario.checks)) if isinstance(part, str))
    for kind in () if request.replace_personal else sorted({kind for text in texts for kind, _ in find_personal(text)}):
        yield f"{test} holds personal data ({kind}); --replace-personal replaces it"


def _outcome(
    case: Case, found: tuple[Reproduction, str] | None, known: str | None, numbers: dict[Frame, int]
) -> FailureOutcome:
    chosen, is_open = found[0].frame if found else None, not (found or known)
    tried = [case.chosen] if case.chosen else [frame for lead in case.open_leads() for frame in lead.frames]
    why_not = dict.fromkeys(tried if is_open else (), NO_INPUTS) | case.why_not
    frames = [
        FrameOutcome(numbers[f], f"{f.path}::{f.function}", f.line or f.entry.line, f is chosen, why_not.get(f))
        for f in case.frames
    ]
    if found:
        return FailureOutcome(case.error, case.test, "reproduced", found[1], found[0].origin, None, frames)
    if known:
        return FailureOutcome(case.error, case.test, "known", known, None, None, frames)
    return FailureOutcome(case.error, case.test, "not reproduced", None, None, _why_not(case), frames)


def _why_not(case: Case) -> str:
    if why := case.why_not.get(None):
        return why
    if case.assertion and not case.chosen:
        return _ONLY_EQUALITY if case.failure.language == "python" else "a failed check is its own reproduction"
    if case.frames:
        return f"{'choose another frame, or ' if case.chosen else ''}{_HOW_TO_RECORD}"
    if any(lead.place for lead in case.leads):
        return "it was raised by module-level code, and only functions can be tested; move that code into one"
    if case.test:
        return "it was raised in the test itself, and in no function of the project"
    return (
        "none of its frames is in a function of this project; check the folder, or pass --root. "
        f"If it is of a request to a service, {_HOW_TO_RECORD}"
    )
