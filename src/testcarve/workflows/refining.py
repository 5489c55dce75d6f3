"""Shortens a request's test, once it is chosen, for as long as it catches the same faults."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.requests import thinning
from testcarve.carve.requests.ids import without_ids
from testcarve.choose.selecting import with_needed_checks
from testcarve.model.language import Bench
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.scenarios import Scenario
from testcarve.model.values import fingerprint
from testcarve.workflows.requesting import RequestVerifier, as_test

_ROUNDS = 4
_LOST_AT_ONCE = 3


class Refinement:
    """Trying a fault is slow, so a step is held only to the *delicate* ones: those that an earlier round has lost."""

    def __init__(self, bench: Bench, verifier: RequestVerifier, test: Verified, catches: dict[Fault, Catch]) -> None:
        self.test, self.catches = test, catches
        self._bench, self._verifier = bench, verifier
        self._delicate: list[Fault] = []
        self._verdicts: dict[bytes, bool] = {}  # of the cheap question, which each round would ask again

    def run(self) -> None:
        first = self.test
        for shorten in (self._fewer_rows, self._fewer_columns):
            self._delicate, self._verdicts = [], {}
            with suppress(UnbuildableError):
                self._until_nothing_is_lost(shorten)
        is_whole = first.as_recorded and len(_scenario(self.test).steps) == len(_scenario(first).steps)
        replay = replace(self.test.replay, reached=first.replay.reached & self.test.replay.reached)
        test = as_test(_scenario(self.test), dataclasses.replace(self.test, replay=replay, as_recorded=is_whole))
        self.test = dataclasses.replace(test, key=first.key)  # by which a later run knows its candidate
        self.catches = {fault: Catch(self.test, catch.checks) for fault, catch in self.catches.items()}

    def _until_nothing_is_lost(self, shorten: Callable[[Scenario], Scenario]) -> None:
        for _ in range(_ROUNDS):
            scenario = shorten(_scenario(self.test))
            if fingerprint(scenario.steps) == fingerprint(_scenario(self.test).steps):
                return
            shorter = self._verifier.finish(replace(scenario, checks=()), self.test)
            caught = {fault: catch for fault in self.catches if (catch := self._bench.trial(fault, [shorter]))}
            if not (lost := [fault for fault in self.catches if fault not in caught]):
                self.test, self.catches = shorter, caught
                return
            self._delicate += sorted(lost, key=lambda fault: fault.at_import)[:_LOST_AT_ONCE]

    def _holds(self, scenario: Scenario, question: Callable[[], bool], test: Callable[[], Verified]) -> bool:
        if (key := fingerprint(scenario.steps)) not in self._verdicts:
            self._verdicts[key] = question()
        if not (self._verdicts[key] and self._delicate):
            return self._verdicts[key]
        with suppress(UnbuildableError):
            candidate = test()
            return all(self._bench.trial(fault, [candidate]) for fault in reversed(self._delicate))
        return False

    def _fewer_rows(self, whole: Scenario) -> Scenario:
        def still_works(scenario: Scenario) -> bool:
            return self._holds(
                scenario,
                lambda: self._verifier.goes_as(scenario, whole, self.test.replay),
                lambda: self._verifier.finish(scenario, self.test),
            )

        scenario = thinning.drop_rows(replace(whole, checks=()), still_works)
        is_shared = whole.service is not None and whole.service.client == "django"
        return next(filter(still_works, without_ids(scenario)), scenario) if is_shared else scenario

    def _fewer_columns(self, whole: Scenario) -> Scenario:
        def shows_the_same(scenario: Scenario) -> bool:
            return self._holds(
                scenario,
                lambda: self._verifier.passes(scenario, self.test.replay),
                lambda: dataclasses.replace(self.test, scenario=scenario),
            )

        scenario = thinning.drop_columns(with_needed_checks(whole, list(self.catches.values())), shows_the_same)
        return thinning.drop_rows(scenario, shows_the_same)  # those that only a column had referred to


def _scenario(test: Verified) -> Scenario:
    assert test.scenario is not None
    return test.scenario
