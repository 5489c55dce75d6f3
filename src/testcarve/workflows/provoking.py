"""The loop between carving and verifying, for a failure: scenarios that provoke it again, as small as they go."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve import shrinking
from testcarve.carve.building import Builder, UnbuildableError
from testcarve.carve.drafting import Drafter
from testcarve.carve.paring import pare
from testcarve.carve.requests import thinning
from testcarve.carve.requests.ids import without_ids
from testcarve.carve.requests.visits import Visit, left_to_requests
from testcarve.languages.python.failures.claims import Claim
from testcarve.languages.python.stack import is_test_file
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence, Process
from testcarve.model.failures import Frame
from testcarve.model.language import Bench
from testcarve.model.scenarios import RESULT, Bug, Check, Crash, Invoke, Replay, Row, Scenario, Step, Variable
from testcarve.model.trace import Call
from testcarve.model.values import Access, Error, Var, size, walk
from testcarve.verify import responses
from testcarve.verify.agreement import alike
from testcarve.workflows.leads import REQUEST, Case, Lead
from testcarve.workflows.serving import Services

Origin = Literal["recording", "test run", "text"]

NO_INPUTS = "no recorded call of it raised that error, and the text does not show its arguments as literals"

_MOST_CALLS = 6  # from the recordings, for one frame
_MOST_VISITS = 4
_MOST_REFUSED_ROWS = 6
_LONGEST_HISTORY = 45
_SERVER_ERROR = 500
_ASSERTION = "builtins:AssertionError"
_STATUS = Check(Var(RESULT, (Access("reply", "status"),)), _SERVER_ERROR)
_VARYING = re.compile(r"0x[0-9a-f]+|/\S+/|\d+")
_ONLY_IN_REQUEST = "it works on the framework's objects or the database, so only a request can test it"
_UNSTEADY = "it does not fail in the same way under another clock, zone or hash seed"


@dataclass(frozen=True, eq=False)
class Reproduction:
    scenario: Scenario
    replay: Replay
    key: str
    origin: Origin
    frame: Frame | None = None
    has_same_message: bool = True


class Provoker:
    def __init__(
        self, bench: Bench, evidence: Evidence, catalog: Catalog, services: Services[Any], visits: Sequence[Visit]
    ) -> None:
        self._bench, self._evidence, self._catalog, self._services = bench, evidence, catalog, services
        self._visits, self._drafter = visits, Drafter(evidence, catalog)
        self._left = left_to_requests(evidence, visits)

    def reproductions(self, case: Case) -> Iterator[Reproduction]:
        """The best first. Each frame that gives none gets its reason in the case."""
        if case.claim and not case.chosen:
            yield from self._of_claim(case, case.claim)
        for lead in case.open_leads():
            for frame in [case.chosen] if case.chosen else lead.frames:
                yield from self._at(frame, lead, case)
            if not case.chosen or case.why_not.get(case.chosen) == _ONLY_IN_REQUEST:
                yield from self._of_requests(lead, case)

    # A crash in a call.

    def _at(self, frame: Frame, lead: Lead, case: Case) -> Iterator[Reproduction]:
        assert frame.symbol is not None
        obstacle = self._drafter.invoker.obstacle(Call(0, frame.symbol.id, 0, closure=1))
        reasons: list[str] = []
        unlike = None
        for origin, process, call in self._calls(frame, lead, case):
            try:
                scenario, replay = self._whole(process, call, lead)
                is_alike = _has_message(lead, replay)
                if is_alike or unlike is None:
                    scenario = self._marked(self._smallest(scenario, replay), replay, lead)
                    found = Reproduction(scenario, replay, lead.key(frame.symbol.id), origin, frame, is_alike)
                    if is_alike:
                        yield found
                        return
                    unlike = found
            except UnbuildableError as error:
                reasons.append(str(error))
        if unlike:
            yield unlike
        else:
            case.why_not[frame] = next(iter(reasons), obstacle or NO_INPUTS)

    def _calls(self, frame: Frame, lead: Lead, case: Case) -> list[tuple[Origin, Process, Call]]:
        """A late call has no outcome, and only a replay tells how it ends."""
        assert frame.symbol is not None
        shown = [("text", process, call) for process in lead.shown.get(frame, ()) for call in process.calls.values()]
        found = [
            ("test run" if process in case.runs else "recording", process, call)
            for process in reversed(self._evidence.processes)
            if process.recording
            for call in process.calls.values()
            if frame.symbol.id in (call.symbol, call.wraps)
            and (_is_named(call.raised, lead) or (call.quality == "late" and not call.raised))
        ]
        found.sort(key=lambda row: (*_distance(row[2].raised, lead), row[2].quality != "whole", size(row[2].args)))
        return [*found[:_MOST_CALLS], *shown]  # type: ignore[list-item]

    def _whole(self, process: Process, call: Call, lead: Lead) -> tuple[Scenario, Replay]:
        if (process.name, call.id) in self._left:
            raise UnbuildableError(_ONLY_IN_REQUEST)
        if obstacle := self._drafter.invoker.obstacle(call):
            raise UnbuildableError(obstacle)
        reason = ""
        for draft in self._drafter.drafts(process, replace(call, raised=None)):
            scenario = _with_act(draft.scenario, replace(draft.scenario.act, raises=None))
            scenario = replace(scenario, accessors=(), watched=())
            replay = self._bench.replay(scenario)
            if replay.returned_iterator and not replay.failure:
                scenario = _with_act(scenario, replace(scenario.act, drive="iterate"))
                replay = self._bench.replay(scenario)
            if (why := _unlike(lead, replay)) is None:
                return replace(scenario, fresh_modules=scenario.fresh_modules or draft.shares_state), replay
            reason = reason or why
        raise UnbuildableError(reason)

    def _smallest(self, whole: Scenario, replay: Replay) -> Scenario:
        def keeps(scenario: Scenario) -> bool:
            return _is_same(replay, self._bench.replay(scenario))

        full = shrinking.tidy(whole, whole.steps) or whole
        short = shrinking.drop_steps(shrinking.thin_out(full, keeps), keeps, shrinking.is_pin)
        small = shrinking.drop_steps(pare(short, keeps), keeps, _stays)
        plain = replace(small, fresh_modules=False)
        is_plain = small.fresh_modules and not any(isinstance(step, Variable) for step in small.steps)
        for scenario in (*([plain] if is_plain and keeps(plain) else []), small, short, full):
            if len(scenario.steps) > _LONGEST_HISTORY:
                raise UnbuildableError("it needs too long a history of calls")
            if _is_same(replay, self._bench.replay(scenario, elsewhere=True)):
                given = self._bench.replay(scenario, reads=True).readings
                return self._isolated(shrinking.with_only_answers_given(shrinking.timeless(scenario), given))
        raise UnbuildableError(_UNSTEADY)

    def _isolated(self, scenario: Scenario) -> Scenario:
        """It imports the project anew if it would leave module-level state changed."""
        guarded = _with_act(scenario, replace(scenario.act, raises=self._catalog.any_error))
        return replace(scenario, fresh_modules=scenario.fresh_modules or self._bench.audit(guarded).leaks)

    def _marked(self, scenario: Scenario, replay: Replay, lead: Lead) -> Scenario:
        assert replay.crash is not None
        raises = self._catalog.public.get(replay.raised or "", "")
        raises = raises if raises and not raises.startswith("./") else replay.crash.escapes_as
        # A test that imports the project anew meets other classes than its mark has named.
        is_own = raises.partition(":")[0] in {source.module for source in self._evidence.sources.values()}
        if is_own and (scenario.fresh_modules or (scenario.service and scenario.service.is_fresh)):
            raises = replay.crash.builtin
        title = f"{replay.crash.name}{f' in {lead.place.function}' if lead.place else ''}"
        return replace(scenario, bug=Bug(title, raises or _ASSERTION))

    # A crash in a request.

    def _of_requests(self, lead: Lead, case: Case) -> Iterator[Reproduction]:
        def distance(visit: Visit) -> tuple[bool, bool]:
            return min(_distance(e, lead) for e in (visit.request.raised, *(call.raised for call in visit.calls)))

        crashed = (visit for visit in reversed(self._visits) if visit.request.status in (0, _SERVER_ERROR))
        for visit in sorted(crashed, key=distance)[:_MOST_VISITS]:
            try:
                scenario, replay = self._whole_request(visit, lead)
                scenario = self._marked(self._least_request(scenario, replay), replay, lead)
            except UnbuildableError as error:
                case.why_not.setdefault(None, f"{visit.request.method} {visit.request.path}: {error}")
                continue
            key = lead.key(case.chosen.symbol.id if case.chosen and case.chosen.symbol else REQUEST)
            origin: Origin = "test run" if any(run.name == visit.process.name for run in case.runs) else "recording"
            yield Reproduction(
                replace(scenario, checks=(_STATUS,)), replay, key, origin, None, _has_message(lead, replay)
            )
            return

    def _whole_request(self, visit: Visit, lead: Lead) -> tuple[Scenario, Replay]:
        reason = ""
        for draft in self._services.drafter_for(visit, self._visits, self._catalog).drafts(visit):
            scenario = replace(shrinking.timeless(draft), bug=Bug(), probes=(_STATUS.subject,))
            for _ in range(_MOST_REFUSED_ROWS):  # the application may have made them itself
                replay = self._bench.replay(scenario)
                steps = enumerate(scenario.steps)
                refused = [(at, "", "") for at, s in steps if isinstance(s, Row) and s.name == replay.failed_row]
                if not (replay.failure and refused and (rest := thinning.without(scenario, refused, False))):
                    break
                scenario = rest
            why = _unlike(lead, replay) or (None if _has_failed(scenario, replay) else "its replay is answered well")
            if why is None:
                return scenario, replay
            reason = reason or why
        raise UnbuildableError(reason)

    def _least_request(self, whole: Scenario, replay: Replay) -> Scenario:
        def keeps(scenario: Scenario, elsewhere: bool = False) -> bool:
            again = self._bench.replay(scenario, elsewhere=elsewhere)
            return _is_same(replay, again) and _has_failed(scenario, again)

        small = thinning.drop_rows(thinning.drop_extras(whole, keeps), keeps)
        if whole.service and whole.service.client == "django":
            small = next(filter(keeps, without_ids(small)), small)
        small = pare(thinning.drop_columns(small, keeps), keeps)
        if steady := next((scenario for scenario in (small, whole) if keeps(scenario, elsewhere=True)), None):
            return steady
        raise UnbuildableError(_UNSTEADY)

    # A failed assertion.

    def _of_claim(self, case: Case, claim: Claim) -> Iterator[Reproduction]:
        """What the test expects rests on all its inputs, and the bug may be that a call did nothing. So only the calls
        that it made for its other assertions are dropped."""
        invoker = self._drafter.invoker
        calls = [(process, call) for process in case.runs for call in process.calls.values() if call.outermost]
        calls = [(p, call) for p, call in calls if invoker.subject(call).member == claim.function]
        calls = [(p, call) for p, call in calls if call.result is not UNSET and alike(call.result, claim.actual)]

        def gives(scenario: Scenario, elsewhere: bool = False) -> bool:
            replay = self._bench.replay(scenario, elsewhere=elsewhere)
            return not (replay.failure or replay.raised) and alike(replay.result, claim.actual)

        try:
            if not calls:
                raise UnbuildableError(f"in the sandbox, no call of {claim.function} gave the value that it shows")
            process, call = max(calls, key=lambda pair: pair[1].id)
            if obstacle := invoker.obstacle(call):
                raise UnbuildableError(f"{claim.function} cannot be tested: {obstacle}")
            drafts = (draft.scenario for draft in self._drafter.drafts(process, call))
            whole = next(filter(gives, sorted(drafts, key=lambda scenario: -_calls_in(scenario))), None)
            if whole is None or not gives(whole, elsewhere=True):
                raise UnbuildableError(f"{claim.function} gives another value when it is called without its test")
            expected = Builder(self._catalog, self._evidence.types).value(claim.expected)
        except UnbuildableError as error:
            case.why_not[None] = str(error)
            return
        act, is_pure = whole.act, invoker.subject(call).role in ("function", "getter") or call.receiver_after is UNSET

        def stays(step: Step) -> bool:
            return not (is_pure and isinstance(step, Invoke) and (step.target, step.member) == (act.target, act.member))

        scenario = self._isolated(shrinking.timeless(shrinking.drop_steps(whole, gives, stays)))
        title = f"{invoker.subject(call).id.partition('::')[2]} fails {(case.test or '').partition('::')[2]}"
        scenario = replace(scenario, checks=(Check(Var(RESULT), expected),), accessors=(), watched=())
        if self._bench.audit(scenario, once=True).failed_checks != (0,):
            case.why_not[None] = "its assertion holds when it is made without its test"
            return
        scenario = replace(scenario, bug=Bug(title, _ASSERTION))
        yield Reproduction(scenario, self._bench.replay(scenario), case.claim_key, "test run")


def _with_act(scenario: Scenario, act: Invoke) -> Scenario:
    return replace(scenario, steps=(*scenario.steps[:-1], act))


def _calls_in(scenario: Scenario) -> int:
    return sum(isinstance(step, Invoke) for step in scenario.steps)


def _stays(step: Step) -> bool:
    return shrinking.is_pin(step) and not isinstance(step, Variable)


def _is_named(error: Error | None, lead: Lead) -> bool:
    return error is not None and lead.raised.is_named(re.split("[:.]", error.type)[-1])


def _distance(error: Error | None, lead: Lead) -> tuple[bool, bool]:
    parts = [str(part) for part in walk(error.args) if isinstance(part, str | int)] if error else []
    return not _is_named(error, lead), not all(part.partition("\n")[0] in lead.raised.message for part in parts)


def _has_message(lead: Lead, replay: Replay) -> bool:
    """Either may have been cut short."""
    ours, theirs = (_gist(text) for text in (replay.crash.message if replay.crash else "", lead.raised.message))
    return ours.startswith(theirs.removesuffix("...")) or theirs.startswith(ours)


def _gist(message: str) -> str:
    return _VARYING.sub("#", message.partition("\n")[0].strip())


def _unlike(lead: Lead, replay: Replay) -> str | None:
    """Why the replay is not the failure of the text."""
    if replay.failure:
        return replay.failure if "sandbox" in replay.failure else f"it could not be set up: {replay.failure}"
    if replay.crash is None:
        return "its replay does not raise; the bug may be fixed, or depend on something that is not known"
    if not lead.raised.is_named(replay.crash.name):
        return f"its replay raises {replay.crash.name}; it depends on something that is not known"
    path, line, _ = _place(replay.crash)
    if lead.place is None or lead.place.symbol is None:
        return None if _has_message(lead, replay) else f"its replay raises another {replay.crash.name}"
    symbol = lead.place.symbol
    is_there = line == lead.place.line or (not lead.place.line and symbol.first_line <= line <= symbol.last_line)
    if (path == lead.place.path and is_there) or replay.crash.name == "RecursionError":
        return None
    return f"its replay raises {replay.crash.name} at another place{f', {path}:{line}' if path else ''}"


def _place(crash: Crash) -> tuple[str, int, str]:
    return next((place for place in reversed(crash.places) if not is_test_file(place[0])), ("", 0, ""))


def _is_same(whole: Replay, other: Replay) -> bool:
    if other.failure or not (whole.crash and other.crash):
        return False
    ours, theirs = ((crash.name, crash.escapes_as, _gist(crash.message)) for crash in (whole.crash, other.crash))
    if ours[0] == "RecursionError":
        return theirs[0] == ours[0]
    return ours == theirs and _place(whole.crash) == _place(other.crash)


def _has_failed(scenario: Scenario, replay: Replay) -> bool:
    status = responses.reply(scenario, replay, "status")
    return bool(replay.crash and replay.crash.escapes_as) or (isinstance(status, int) and status >= _SERVER_ERROR)
