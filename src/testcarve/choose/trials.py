"""Which faults to seed, and which tests to try against each."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import chain, zip_longest

from testcarve.model.outcomes import Fault, Verified

_MOST_AT_MODULE_LEVEL = 60
# The most tests to try against one fault, and the most calls of the project's functions in them all.
_OF_FAVOURITES = 48, 120_000
_OF_OTHERS = 24, 30_000
_FAULTS_FOR_PROOF = 25


def _lot(fault: Fault) -> bytes:
    return hashlib.sha256(repr((fault.path, fault.symbol, fault.line, fault.index)).encode()).digest()


def sample(faults: Sequence[Fault], reached: set[str], most: int, declared: Set[str] = frozenset()) -> list[Fault]:
    """The faults in the code that tests reach; if too many, the same sample every time, spread over the functions."""
    files = {spot.partition("::")[0] for spot in (*reached, *declared)}
    groups: dict[str, list[Fault]] = defaultdict(list)
    for fault in sorted((fault for fault in faults if not fault.hides_errors), key=_lot):
        if fault.at_import and fault.declaration in declared:
            groups[fault.declaration].append(fault)
        elif fault.spot in reached or ((fault.ran_at_import or not fault.spot) and fault.path in files):
            groups[fault.symbol].append(fault)
    of_handlers = {spot.partition("::")[0] for spot in declared if "::" in spot}
    outside = [fault for fault in groups.pop("", []) if not (fault.path in of_handlers and _is_idle_view(fault))]
    outside = outside[:_MOST_AT_MODULE_LEVEL]
    share = min(1, most / max(len(outside) + sum(map(len, groups.values())), 1))
    picked = [f for group in (outside, *groups.values()) for f in group[: max(1, round(len(group) * share))]]
    return sorted(picked, key=lambda fault: (fault.path, fault.index))


def _is_idle_view(fault: Fault) -> bool:
    """One that a request went to would be a handler."""
    return fault.within.endswith(("View", "ViewSet", "Create", "Update", "Delete", "Detail", "List"))


class Lineups:
    def __init__(self, tests: Sequence[Verified], favourites: Sequence[Verified]) -> None:
        """`favourites` are likely to be kept anyway, so a fault that they catch costs no further test."""
        self._favourites = set(favourites)
        self._reaching: dict[str, list[Verified]] = defaultdict(list)
        self._declaring: dict[str, list[Verified]] = defaultdict(list)
        self._ways: dict[Verified, dict[str, set[str]]] = {}
        for test in sorted(tests, key=lambda test: (test.cost, test.replay.calls, test.place)):
            ways = self._ways[test] = defaultdict(set)
            for spot in test.replay.reached:
                self._reaching[spot].append(test)
                ways[spot.rpartition("@")[0]].add(spot)
            for path in {symbol.partition("::")[0] for symbol in ways}:
                self._reaching[path].append(test)
            for declaration in test.declared:
                self._declaring[declaration].append(test)

    def against(self, fault: Fault) -> list[Verified]:
        tests = self._reaching.get(fault.spot) or self._reaching.get(fault.path, [])
        if fault.at_import:
            handled, meeting = self._declaring.get(fault.declaration, []), self._declaring.get(fault.path, [])
            if handled:  # what a handler declares matters to its own requests alone
                tests = self._reaching.get(fault.spot, [])
            meeting = [test for test in meeting if test.scenario is None or not (fault.spot or handled)]
            tests = list(dict.fromkeys([*tests, *handled, *meeting]))
        earlier = [test for test in tests if test.scenario is None]
        favourites = [test for test in tests if test in self._favourites and test.scenario is not None]
        favourites.sort(key=lambda test: (_distance(test, fault), test.replay.calls))
        kinds: dict[object, list[Verified]] = defaultdict(list)
        for test in sorted(tests, key=lambda test: _distance(test, fault) == 2):
            if test.scenario is not None and test not in self._favourites:
                kinds[frozenset(self._ways[test].get(fault.symbol, ())), test.scenario.symbol].append(test)
        others = [test for test in chain.from_iterable(zip_longest(*kinds.values())) if test is not None]
        return earlier + _affordable(favourites, *_OF_FAVOURITES) + _affordable(others, *_OF_OTHERS)


def _distance(test: Verified, fault: Fault) -> int:
    """The test is about the broken function, or about a caller of it, or it only meets it while setting up."""
    if test.scenario is not None and (test.scenario.symbol == fault.symbol or fault.declaration in test.declared):
        return 0
    return 1 if fault.spot in test.replay.reached_by_act else 2


def _affordable(tests: list[Verified], most: int, most_calls: int) -> list[Verified]:
    chosen: list[Verified] = []
    calls = 0
    for test in tests:
        if len(chosen) < most and (not chosen or calls + test.replay.calls <= most_calls):
            chosen.append(test)
            calls += test.replay.calls
    return chosen


def likely_caught(test: Verified, faults: Sequence[Fault], caught: set[Fault]) -> list[Fault]:
    """Faults with which to show that a test can fail, starting in the function that it is about."""
    symbol = test.scenario.symbol if test.scenario else ""
    faults = [fault for fault in faults if test.replay.raised or not fault.hides_errors]
    met = [fault for fault in faults if fault.spot in test.replay.reached_by_act and not fault.at_import]
    met = met or [fault for fault in faults if fault.spot in test.replay.reached_by_act]
    met.sort(
        key=lambda fault: (
            fault.symbol != symbol and f"{fault.symbol}@0" not in test.declared,
            fault not in caught,
            _lot(fault),
        )
    )
    declared = [fault for fault in faults if fault.at_import and {fault.declaration, fault.path} & test.declared]
    declared.sort(
        key=lambda fault: (
            fault.declaration not in test.declared,
            fault not in caught,
            not symbol.startswith(fault.path),
            _lot(fault),
        )
    )
    return met[:_FAULTS_FOR_PROOF] + declared[:_FAULTS_FOR_PROOF]
