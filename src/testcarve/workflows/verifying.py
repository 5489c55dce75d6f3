"""The loop between carving and verifying: each recorded call becomes tests that have passed, or a reason why not."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve import shrinking
from testcarve.carve.building import UnbuildableError
from testcarve.carve.drafting import Draft, Drafter
from testcarve.carve.hashing import against_a_twin
from testcarve.carve.ranking import Candidate
from testcarve.carve.relocating import relocate
from testcarve.carve.translating import in_test_terms
from testcarve.choose.costs import cost
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.language import Bench
from testcarve.model.outcomes import Verified
from testcarve.model.scenarios import RESULT, Check, Clock, Invoke, Patch, Replay, Scenario, Seed, Step, Variable
from testcarve.model.values import Instance, Items, Known, Table, filled_parts, fingerprint, size, walk
from testcarve.verify.agreement import agreement, alike, disagreement, recorded_result
from testcarve.verify.expecting import expectations
from testcarve.workflows.parallel import in_parallel
from testcarve.workflows.progress import Progress

_FAILURES_BEFORE_GIVING_UP = 3
_PER_WAY = (4, 3, 2)  # finalists that take the same branches, by the call's depth
_LONGEST_HISTORY = 45
_SHORT_HISTORY = 12
_MOST_STEPS = 800  # in all the replays of one function
_FEW_ITEMS = 20
_INCIDENTAL = ("constructor", "getter", "enter")


@dataclass(frozen=True)
class _Replayed:
    candidate: Candidate
    draft: Draft
    replay: Replay
    is_exact: bool
    needs_another_seed: bool = False  # its result varies, but the two usual replays happen to agree


class Verifier:
    def __init__(
        self,
        bench: Bench,
        drafter: Drafter,
        evidence: Evidence,
        catalog: Catalog,
        known_bugs: Set[tuple[str, str]] = frozenset(),
    ) -> None:
        """`known_bugs` are crashes that no test may expect, by the last names of the exception and its function."""
        self._known_bugs = known_bugs
        self.reasons: dict[str, str] = {}  # for a function, why one of its calls gave no test
        self._bench, self._drafter, self._evidence, self._catalog = bench, drafter, evidence, catalog

    def verify(self, ranked: dict[str, list[Candidate]], keep_all: bool, progress: Progress) -> list[Verified]:
        groups = sorted(ranked.values(), key=len, reverse=True)
        replayed = in_parallel("replaying calls", self._replay_all, groups, progress)
        finalists = [item for group in replayed for item in (group if keep_all else _shortlist(group))]
        tests = in_parallel("verifying tests", lambda item: self._tests_from(item, keep_all), finalists, progress)
        return list({test.key: test for test in chain.from_iterable(tests)}.values())

    def _fail(self, symbol: str, reason: str) -> None:
        self.reasons.setdefault(symbol, reason)

    # Replay the whole, and hold it against the recording.

    def _replay_all(self, candidates: list[Candidate]) -> list[_Replayed]:
        found: list[_Replayed] = []
        failures = 0
        for candidate in candidates:
            is_hopeless = failures >= _FAILURES_BEFORE_GIVING_UP + len(found) and candidate.depth > 0
            is_costly = sum(len(item.draft.scenario.steps) for item in found) > _MOST_STEPS and not candidate.is_first
            if is_costly or (is_hopeless and not (candidate.is_first and candidate.depth < 2)):
                continue
            if replayed := self._replay(candidate):
                found.append(replayed)
            else:
                failures += 1
        return found

    def _replay(self, candidate: Candidate) -> _Replayed | None:
        call = self._drafter.invoker.as_seen_outside(candidate.call)
        branches_without = cache(partial(self._drafter.timeline(candidate.process).branches, candidate.call))
        symbol = self._drafter.invoker.subject(call)
        close, reason = None, ""
        try:
            for draft in self._drafter.drafts(candidate.process, candidate.call):
                replay = self._bench.replay(draft.scenario)
                if self._is_known_bug(replay):
                    self._fail(symbol.id, "it crashes, and a test marks that as a known bug")
                    return None
                branches = branches_without(draft.replaced_closures)
                result = relocate(recorded_result(call, symbol.role, draft.scenario.act.drive), draft.places)
                if "with" in draft.scenario.act.drive and any(getattr(s, "depth", 0) for s in draft.scenario.steps):
                    result = UNSET  # its block may have changed what it handed out
                agrees = agreement(call, result, branches, _moved(replay))
                if replay.returned_iterator and replay.failure is None:
                    draft, replay = self._drained(draft, replay)
                    agrees = agrees or agreement(call, result, branches, replace(replay, result=None))
                if agrees == "exact" or (agrees and _is_approximate(candidate, draft.scenario)):
                    return _Replayed(candidate, draft, replay, agrees == "exact")
                if agrees and close is None:
                    close = _Replayed(candidate, draft, replay, False)
                if not reason or ("sandbox" in (replay.failure or "") and not draft.is_guess):
                    reason = disagreement(call, replay, agrees, candidate.process.header.root)
        except UnbuildableError as error:
            reason = str(error)
        if close is not None and not candidate.process.outdated:
            if self._is_excused(close):
                return close
            if any(_results_differ(close.replay, other) for other in self._bench.reseeded(close.draft.scenario)):
                return dataclasses.replace(close, needs_another_seed=True)
        self._fail(symbol.id, reason)
        return None

    def _is_known_bug(self, replay: Replay) -> bool:
        if replay.crash is None:
            return False
        functions = [name for _, _, name in replay.crash.places if name == "<lambda>" or not name.startswith("<")]
        return bool(functions) and (replay.crash.name, functions[-1]) in self._known_bugs

    def _drained(self, draft: Draft, replay: Replay) -> tuple[Draft, Replay]:
        """An iterator says nothing until it is run through. One that seems endless gives only its first items."""
        scenario = draft.scenario
        for limit in (10 * _FEW_ITEMS, None, _FEW_ITEMS // 4):
            drained = _with_act(scenario, replace(scenario.act, drive="iterate", limit=limit))
            attempt = self._bench.replay(drained)
            is_endless = len(getattr(attempt.result, "items", ())) == 10 * _FEW_ITEMS
            if is_endless:
                drained = _with_act(scenario, replace(drained.act, limit=_FEW_ITEMS // 4))
                return dataclasses.replace(draft, scenario=drained), self._bench.replay(drained)
            if attempt.failure or attempt.raised:
                break
            if limit is None:
                return dataclasses.replace(draft, scenario=drained), attempt
        return draft, replay

    def _is_excused(self, close: _Replayed) -> bool:
        """A result may differ from the recorded one if the recording admits to holes, or if it differs every time."""
        call = close.candidate.call
        objects = [part for part in walk((call.receiver, call.args)) if isinstance(part, Instance)]
        if call.quality != "whole" or any(not part.whole_history and not part.name for part in objects[:1]):
            return True
        if "with" in close.draft.scenario.act.drive and isinstance(close.replay.result, Items | Table | Instance):
            return True  # what it hands to its block is recorded as the block starts, and read after its end
        return _results_differ(close.replay, self._bench.replay(close.draft.scenario, elsewhere=True))

    # Only then shrink it, and find what to assert.

    def _tests_from(self, whole: _Replayed, keep_all: bool) -> list[Verified]:
        def same_way(scenario: Scenario) -> Replay | None:
            replay = self._bench.replay(scenario)
            is_same = (
                replay.failure is None
                and replay.raised == whole.replay.raised
                and replay.changes >= whole.replay.changes
            )
            return replay if is_same and whole.replay.reached_by_act <= replay.reached_by_act else None

        def same_result(scenario: Scenario) -> bool:
            replay = same_way(scenario)
            if replay is None or (self._catalog.is_typed and _message(replay) != _message(whole.replay)):
                return False  # without one of its setters, an object would be told of as `null`
            return alike(_moved(whole.replay).result, _moved(replay).result, reach=1)

        full = shrinking.tidy(whole.draft.scenario, whole.draft.scenario.steps) or whole.draft.scenario
        medium = shrinking.thin_out(full, lambda scenario: bool(same_way(scenario)))
        is_short = sum(isinstance(step, Invoke) for step in full.steps) <= _SHORT_HISTORY
        keeps = same_result if is_short else lambda scenario: bool(same_way(scenario))
        small = self._without_needless_pins(shrinking.drop_steps(medium, keeps, shrinking.is_pin), same_result)
        small = shrinking.without_needless_ids(small, same_result)
        tiny = small if keep_all else shrinking.trim_data(small, lambda scenario: bool(same_way(scenario)))
        # The longer forms stay in the running, for the faults that only their values show.
        is_richer = medium is not full or (whole.candidate.depth == 0 and whole.replay.result in (None, UNSET))
        forms = [small] if keep_all else [tiny, small, medium] if is_richer else [tiny, small]
        tests: list[Verified] = []
        for scenario in {fingerprint(form): form for form in forms if len(form.steps) <= _LONGEST_HISTORY}.values():
            as_recorded = whole.is_exact and (scenario is full or (is_short and scenario is small))
            tests += filter(None, [self._finish(scenario, whole, as_recorded)])
        if not tests:
            self._fail(full.symbol, "it needs too long a history of calls")
        return tests

    def _without_needless_pins(self, scenario: Scenario, keeps: shrinking.Keeps) -> Scenario:
        """Modules may have read variables as they were imported. Most tests do not depend on those."""
        if not scenario.fresh_modules:
            return scenario
        at_import = {setup.effect.target for process in self._evidence.processes for setup in process.setups}

        def stays(step: Step) -> bool:
            return not (isinstance(step, Variable) and step.name in at_import)

        fewer = shrinking.drop_steps(scenario, keeps, stays)
        plain = replace(fewer, fresh_modules=False)
        return plain if all(map(stays, fewer.steps)) and keeps(plain) else fewer

    def _finish(self, scenario: Scenario, whole: _Replayed, as_recorded: bool) -> Verified | None:
        bench, symbol, scenario = self._bench, scenario.symbol, shrinking.timeless(scenario)
        here, elsewhere = bench.replay(scenario, reads=True), bench.replay(scenario, elsewhere=True, reads=True)
        if whole.needs_another_seed:
            elsewhere = next((r for r in bench.reseeded(scenario, reads=True) if _results_differ(here, r)), elsewhere)
        if here.failure or elsewhere.failure or here.raised != elsewhere.raised:
            self._fail(symbol, "it behaves differently under another clock, zone or hash seed")
            return None
        here, elsewhere = (in_test_terms(r, scenario, self._catalog, self._evidence.types) for r in (here, elsewhere))
        raises = scenario.act.raises or (here.raised and self._catalog.public.get(here.raised))
        scenario = _with_act(scenario, replace(scenario.act, raises=raises if here.raised else None))
        scenario = shrinking.with_only_answers_given(scenario, here.readings)
        key = hashlib.sha256(fingerprint(scenario.steps)).hexdigest()[:6]
        scenario = replace(scenario, checks=expectations(scenario, here, elsewhere, as_recorded))
        if scenario.act.member == self._catalog.hash_member and not here.raised:
            scenario = against_a_twin(scenario)

        scenario = replace(scenario, fresh_modules=scenario.fresh_modules or whole.draft.shares_state)
        audit = bench.audit(scenario)
        if audit.leaks and not scenario.fresh_modules:
            scenario = replace(scenario, fresh_modules=True)
            audit = bench.audit(scenario)
        again = bench.audit(scenario, elsewhere=True)
        failed = {*audit.failed_checks, *again.failed_checks}
        checks = tuple(check for number, check in enumerate(scenario.checks) if number not in failed)
        if audit.failure or again.failure:
            self._fail(symbol, f"its test does not pass: {audit.failure or again.failure}")
            return None
        if whole.candidate.call.lacks_outcome and _misses_the_result(here, checks):
            is_late = whole.candidate.call.quality == "late"
            why = "it was recorded too late to see all" if is_late else "its result varies, and no recording shows all"
            self._fail(symbol, f"{why} that it asked of the outside")
            return None
        if not scenario.act.raises and all(check.optional for check in checks):
            self._fail(symbol, "nothing that it does can be checked through public names")
            return None
        scenario = replace(scenario, checks=checks, accessors=())
        return Verified(
            replace(here, readings=(), seconds=again.seconds),
            scenario,
            whole.candidate.call,
            key,
            cost(scenario, whole.draft.inferred) + (not as_recorded) / 4,
            whole.candidate.seen,
            as_recorded,
            replays=5,
            is_incidental=self._evidence.symbols[symbol].role in _INCIDENTAL and not here.raised,
        )


def _with_act(scenario: Scenario, act: Invoke) -> Scenario:
    return replace(scenario, steps=(*scenario.steps[:-1], act))


def _moved(replay: Replay) -> Replay:
    return replace(replay, result=relocate(replay.result, {replay.temp: ""})) if replay.temp else replay


def _misses_the_result(replay: Replay, checks: tuple[Check, ...]) -> bool:
    """Whether it returned a plain value of which no more than the type is checked."""
    telling = [c for c in checks if c.subject.name == RESULT and c.how != "kind"]
    is_checked = any(not c.subject.path or c.subject.path[-1].how != "type" for c in telling)
    return isinstance(replay.result, str | int | float | Known) and not is_checked


def _results_differ(replay: Replay, other: Replay) -> bool:
    return other.failure is None and not alike(_moved(replay).result, _moved(other).result)


def _is_approximate(candidate: Candidate, scenario: Scenario) -> bool:
    """Whether the scenario is known not to give the call exactly what it had."""
    pinned = any(isinstance(s, Clock | Seed) or (isinstance(s, Patch) and s.kind == "timer") for s in scenario.steps)
    return candidate.call.lacks_outcome or (not candidate.process.outdated and (pinned or candidate.call.redacted))


def _shortlist(group: list[_Replayed]) -> list[_Replayed]:
    """A few of each way through the code: the briefest, and the one that does the most."""
    taken: Counter[object] = Counter()
    by_size = sorted(group, key=lambda item: (not item.is_exact, size(item.draft.scenario.steps)))
    busiest: dict[object, _Replayed] = {}
    for item in by_size:
        way = _way(item)
        if way not in busiest or item.replay.calls > busiest[way].replay.calls:
            busiest[way] = item
    kept = []
    for item in sorted(by_size, key=lambda item: item is not busiest[_way(item)]):
        taken[_way(item)] += 1
        is_heavy = item.replay.calls > 500
        is_made_up = item.candidate.call.quality == "signature"  # these are few, and one may lie on a boundary
        if is_made_up or taken[_way(item)] <= (2 if is_heavy else _PER_WAY[item.candidate.depth]):
            kept.append(item)
    return kept


def _way(item: _Replayed) -> object:
    result = item.replay.result
    filled = filled_parts(result) if item.candidate.depth == 0 else None
    return item.replay.reached_by_act, item.replay.raised, result if isinstance(result, bool) else filled


def _message(replay: Replay) -> str:
    return replay.crash.message if replay.crash else ""
