"""The loop between carving and verifying, for requests: each becomes tests that have passed, or a reason why not."""

import dataclasses
import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.relocating import relocate
from testcarve.carve.requests import thinning
from testcarve.carve.requests.drafting import RequestDrafter
from testcarve.carve.requests.visits import Pick, Visit
from testcarve.carve.shrinking import timeless
from testcarve.model.language import ServiceBench
from testcarve.model.outcomes import Verified
from testcarve.model.scenarios import FILES, RESULT, SESSION, Check, File, Patch, Replay, Row, Scenario, WorkingFolder
from testcarve.model.values import Temp, fingerprint, size, walk
from testcarve.verify import responses
from testcarve.verify.expecting import expectations
from testcarve.verify.expecting_responses import Texts, response_checks
from testcarve.workflows.parallel import in_parallel
from testcarve.workflows.progress import Progress

_MOST_REFUSED_ROWS = 6
_CHARACTERS_PER_LINE = 110


@dataclass
class Found:
    tests: list[Verified] = field(default_factory=list)
    failures: dict[Visit, str] = field(default_factory=dict)
    leaks: bool = False  # some request leaves state behind in the process


class RequestVerifier:
    def __init__(self, bench: ServiceBench, texts: Texts, declared: frozenset[str]) -> None:
        """`declared` are the files whose declarations any request may meet."""
        self.passed: set[tuple[str, int]] = set()  # routes and statuses
        self._bench, self._texts, self._declared = bench, texts, declared

    def replays_cold(self, visit: Visit, drafts: Iterable[Scenario]) -> float:
        """1 if it does, and less if only without some of its rows."""
        with suppress(UnbuildableError):
            for draft in drafts:
                scenario, replay = self._replay(draft, is_cold=True)
                if responses.agreement(visit.request, visit.branches, scenario, replay):
                    return 1 if scenario is draft else 0.4
        return 0

    def verify(self, ranked: Sequence[Pick], drafter: RequestDrafter, progress: Progress) -> Found:
        found = Found()
        groups = in_parallel("replaying requests", lambda pick: self._tests(pick, drafter, found), ranked, progress)
        found.tests = list({test.key: test for tests in groups for test in tests}.values())
        return found

    # Replay the whole, and hold it against the recording.

    def _replay(self, scenario: Scenario, is_cold: bool = False) -> tuple[Scenario, Replay]:
        """Without the rows that the database refuses, as when the application has made them itself."""
        for _ in range(_MOST_REFUSED_ROWS):
            replay = self._bench.try_out(scenario) if is_cold else self._bench.replay(scenario)
            refused = [
                (n, "", "") for n, s in enumerate(scenario.steps) if isinstance(s, Row) and s.name == replay.failed_row
            ]
            if not (
                replay.failure and refused and (rest := thinning.without(scenario, refused, with_dependants=False))
            ):
                break
            scenario = rest
        return scenario, replay

    def _tests(self, pick: Pick, drafter: RequestDrafter, found: Found) -> list[Verified]:
        """One with all the rows that it met and, for the first of its kind, one with the fewest that will do."""
        visit, seen, is_first = pick
        request, reason = visit.request, ""
        try:
            for draft in drafter.drafts(visit):
                whole, replay = self._replay(timeless(draft))
                if agrees := responses.agreement(request, visit.branches, whole, replay):
                    break
                reason = reason or responses.obstacle(request, visit.branches, whole, replay) or ""
            else:
                raise UnbuildableError(reason)
            declared = self._declared | ({f"{visit.handler}@0"} if visit.handler else set())
            blank = Verified(replay, call=visit.as_call(), seen=seen, replays=5, declared=declared)
            rich = self.finish(whole, blank)
            assert rich.scenario is not None
            checks = tuple(c for c in rich.scenario.checks if not (c.optional and c.subject.name == SESSION))
            tidy = replace(rich.scenario, checks=checks)
            tidy = thinning.drop_extras(tidy, lambda shorter: self.passes(shorter, rich.replay))
            lean = replace(tidy, checks=())
            lean = thinning.drop_rows(lean, lambda shorter: self.goes_as(shorter, whole, replay)) if is_first else lean
            rich = as_test(tidy, dataclasses.replace(rich, as_recorded=agrees == "exact"))
            tests = [rich] if lean.steps == tidy.steps else [self.finish(lean, blank), rich]
        except UnbuildableError as error:
            found.failures[visit] = str(error)
            return []
        found.leaks |= self._bench.audit(tidy).leaks
        self.passed.add((visit.route.id, request.status))
        return tests

    def passes(self, scenario: Scenario, like: Replay | None = None) -> bool:
        audit = self._bench.audit(scenario, once=True)
        return not (audit.failure or audit.failed_checks) and (like is None or like.reached_by_act <= audit.reached)

    def goes_as(self, scenario: Scenario, other: Scenario, replay: Replay) -> bool:
        return responses.manner(scenario, self._bench.replay(scenario)) == responses.manner(other, replay)

    # Find what to assert.

    def finish(self, scenario: Scenario, like: Verified) -> Verified:
        """With checks that pass. Raises UnbuildableError if it cannot have any."""
        bench = self._bench
        reads = any(isinstance(part, Patch | File | WorkingFolder | Temp) for part in walk(scenario.steps))
        here, elsewhere = bench.replay(scenario, reads=reads), bench.replay(scenario, elsewhere=True, reads=reads)
        if here.failure or elsewhere.failure or here.probed.get(0) != elsewhere.probed.get(0):
            raise UnbuildableError("it behaves differently under another clock, zone or hash seed")
        checks = [*response_checks(scenario, here, elsewhere, self._texts), *_of_pins(scenario, here, elsewhere)]
        scenario = replace(scenario, checks=tuple(checks))
        audits = bench.audit(scenario, once=True), bench.audit(scenario, elsewhere=True)
        failed = {number for audit in audits for number in audit.failed_checks}
        if failure := audits[0].failure or audits[1].failure or (0 in failed and "its status varies"):
            raise UnbuildableError(f"its test does not pass: {failure}")
        scenario = replace(scenario, checks=tuple(check for number, check in enumerate(checks) if number not in failed))
        replay = replace(here, readings=(), seconds=audits[1].seconds)
        return as_test(scenario, dataclasses.replace(like, replay=replay, as_recorded=False))


def as_test(scenario: Scenario, like: Verified) -> Verified:
    checks = [
        replace(c, recorded=c is scenario.checks[0] or (like.as_recorded and c.subject.name == RESULT))
        for c in scenario.checks
    ]
    vital = tuple(check for check in checks if not check.optional)
    cost = len(scenario.steps) + 0.7 * len(vital) + size((scenario.act, vital)) / _CHARACTERS_PER_LINE
    key = hashlib.sha256(fingerprint(scenario.steps)).hexdigest()[:6]
    return dataclasses.replace(like, scenario=replace(scenario, checks=tuple(checks)), key=key, cost=cost)


def _of_pins(scenario: Scenario, *replays: Replay) -> list[Check]:
    """The files that it wrote, and what it sent through a stand-in."""
    names = {FILES, *(step.name for step in scenario.steps if isinstance(step, Patch))}

    def own(replay: Replay) -> Replay:
        readings = tuple(reading for reading in replay.readings if reading.subject.name in names)
        return replace(replay, readings=relocate(readings, {replay.temp: ""} if replay.temp else {}))

    return list(expectations(scenario, own(replays[0]), own(replays[1]), False)) if replays[0].readings else []
