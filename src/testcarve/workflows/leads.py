"""What a pasted text says of each failure, in the project's terms, and the frames at which to reproduce it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testcarve.languages.python.failures.claims import Claim
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence, Process
from testcarve.model.failures import Failure, Frame, Locates, Raised
from testcarve.workflows.progress import Progress
from testcarve.workflows.targets import check_targets

REQUEST = "request"


@dataclass(eq=False)
class Lead:
    """One exception of a failure."""

    raised: Raised
    frames: list[Frame]  # one for each function of the project, the innermost first
    place: Frame | None  # where it left the project's own code
    line: str  # the source there
    shown: dict[Frame, list[Process]] = field(default_factory=dict)  # the calls that the text shows

    def key(self, subject: str) -> str:
        """It stands for the failure, whatever the inputs, so that a second run adds nothing."""
        where = f"{self.place.path} {self.place.function}" if self.place else self.raised.message
        return hashlib.sha256(ascii((self.raised.name, where, self.line, subject)).encode()).hexdigest()[:6]

    def all_keys(self) -> list[str]:
        return [*(self.key(frame.symbol.id) for frame in self.frames if frame.symbol), self.key(REQUEST)]


@dataclass(eq=False)
class Case:
    """One failure, and what is known of it so far."""

    failure: Failure
    test: str | None
    leads: list[Lead]
    assertion: Frame | None = None  # in the test itself
    claim: Claim | None = None
    runs: list[Process] = field(default_factory=list)  # of that test, in the sandbox
    chosen: Frame | None = None
    why_not: dict[Frame | None, str] = field(default_factory=dict)

    @property
    def frames(self) -> list[Frame]:
        return [frame for lead in self.leads for frame in lead.frames]

    @property
    def error(self) -> str:
        return self.failure.chain[0].name if self.failure.chain else "failure"

    @property
    def claim_key(self) -> str:
        case = self.failure.test.case if self.failure.test else ""
        return hashlib.sha256(ascii((self.test, case)).encode()).hexdigest()[:6]

    def open_leads(self) -> list[Lead]:
        """What a test logs on the way to a failed assertion may be no bug, unless a status of 500 is what failed."""
        if self.chosen:
            return [lead for lead in self.leads if self.chosen in lead.frames]
        return [] if self.assertion and "500" not in self.failure.chain[0].message else self.leads

    def all_keys(self) -> list[str]:
        if self.chosen and self.chosen.symbol:
            return [lead.key(self.chosen.symbol.id) for lead in self.open_leads()]
        return [
            *([self.claim_key] if self.assertion else []),
            *(k for lead in self.open_leads() for k in lead.all_keys()),
        ]


def find_cases(failures: Sequence[Failure], locator: Locates) -> list[Case]:
    """A crash that a log repeats, or that fails many tests, counts once."""
    cases: dict[object, Case] = {}
    for failure in failures:
        case = Case(failure, locator.test_of(failure), _distinct([_lead(raised, locator) for raised in failure.chain]))
        if case.leads and case.error in ("AssertionError", "Failed"):
            frames = locator.frames(failure.chain[0])
            if frames and locator.is_test_code(frames[0].path) and not case.leads[0].frames:
                case.assertion, case.leads = frames[0], case.leads[1:]
        cases.setdefault(case.leads[0].key("") if case.leads and not case.assertion else case.claim_key, case)
    return list(cases.values())


def _lead(raised: Raised, locator: Locates) -> Lead:
    own = [frame for frame in locator.frames(raised) if not locator.is_test_code(frame.path)]
    frames = {frame.symbol.id: frame for frame in reversed(own) if frame.symbol}
    # The frames that only started a server say nothing of where a library raised.
    place = next((frame for frame in own[:1] if frame.symbol or frame.entry is raised.entries[-1]), None)
    line = locator.lines(place.path)[place.line - 1].strip() if place and place.line else ""
    order = dict.fromkeys(frame.symbol.id for frame in own if frame.symbol)
    return Lead(raised, [frames[symbol] for symbol in order], place, line)


def _distinct(leads: list[Lead]) -> list[Lead]:
    return [lead for at, lead in enumerate(leads) if lead.key("") not in (other.key("") for other in leads[:at])]


def choose_frame(root: Path, cases: list[Case], written: str) -> Case:
    """The frames are numbered from 1, through all the failures."""
    frames = [(case, frame) for case in cases for frame in case.frames]
    if re.fullmatch(r"-?\d{1,9}", written):
        found = [pair for number, pair in enumerate(frames, 1) if number == int(written)]
    elif "." in written and Path(written.partition(":")[0]).exists():
        ((path, name, line),) = check_targets(root, [written])
        found = [pair for pair in frames if _is_in(pair[1], path, name, line)]
    else:
        found = [
            (case, frame)
            for case, frame in frames
            if f".{frame.function}".endswith(f".{written}") or frame.path.startswith(f"{written.rstrip('/')}/")
        ]
    if not found:
        listed = "".join(f"\n  {n}  {frame.path}::{frame.function}" for n, (_, frame) in enumerate(frames, 1))
        advice = f"choose one by its number or as a TARGET:{listed}" if listed else "it has none in the project's code"
        raise UsageError(f"--frame {written} is no frame of the traceback; {advice}")
    case, frame = found[0]
    case.chosen = frame
    return case


def _is_in(frame: Frame, path: str, name: str, line: int) -> bool:
    if not (frame.symbol and f"{frame.path}/".startswith(f"{path}/" if path else "")):
        return False
    if line:
        return line == frame.entry.line or frame.symbol.first_line <= line <= frame.symbol.last_line
    return not name or f"{frame.function}.".startswith(f"{name}.")


def run_failed_tests(cases: Sequence[Case], rerun: Callable[[set[str]], Evidence], progress: Progress) -> Evidence:
    """Each case that names a test gets the processes of that run."""
    run = Evidence()
    if tests := {case.test for case in cases if case.test and case.frames}:
        progress("running the failed test", 0, 0)
        run = rerun(tests)
    for case in (case for case in cases if case.test):
        case.runs = list(run.processes)
    return run
