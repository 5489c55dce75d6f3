"""Keeps the few tests, and the few checks in each, that say as much as all candidates together."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from testcarve.choose.costs import says_little
from testcarve.choose.covering import cover
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.scenarios import Scenario
from testcarve.model.values import filled_parts, size

_PLAIN = 5  # lines; a function that can be tested this briefly gets tests of its own, not only its callers'


def behaviour(test: Verified) -> set[Hashable]:
    """The branches that it takes. A new exception type or status counts as one, and so does a field of the result."""
    features: set[Hashable] = set(test.replay.reached)
    if test.scenario is None:
        return features
    symbol = test.scenario.symbol
    if test.replay.raised:
        features.add((symbol, test.replay.raised))
    if test.scenario.service:
        return features | {(symbol, f"answers {test.scenario.checks[0].expected}")}
    if says_little(test.scenario) or test.is_incidental:
        return features
    if test.cost <= _PLAIN or (test.call is not None and test.call.outermost):
        features.add((symbol, "directly"))
    if test.cost <= _PLAIN and test.call is not None and test.call.outermost:
        features.update((symbol, f"fills {name}") for name in filled_parts(test.replay.result))
    if test.cost <= _PLAIN:
        features.update((spot, "directly") for spot in test.replay.reached_by_act if spot.startswith(f"{symbol}@"))
    return features


def select(tests: Sequence[Verified], catches: Mapping[Fault, Catch], written: set[str]) -> list[Verified]:
    """`tests` include those of earlier runs, and `written` has their keys: what they do needs no new test."""
    features = {test: behaviour(test) for test in tests}
    for fault, catch in catches.items():
        if catch.test in features:
            features[catch.test].add(fault)
    covered = set().union(*(features[test] for test in tests if test.scenario is None or test.key in written))
    # An earlier test is known by what it reaches, not by what it is about.
    covered |= {f for test in tests for f in features[test] if isinstance(f, tuple) and _is_met(f, test, covered)}
    return cover({test: has for test, has in features.items() if test.scenario and test.key not in written}, covered)


def _is_met(feature: tuple[str, str], test: Verified, covered: set[Hashable]) -> bool:
    return bool(covered) and (
        test.replay.reached_by_act <= covered if feature[1] != "directly" else _spot(feature) in covered
    )


def _spot(feature: tuple[str, str]) -> str:
    return feature[0] if "@" in feature[0].rpartition("::")[2] else f"{feature[0]}@0"


def with_needed_checks(scenario: Scenario, catches: Sequence[Catch]) -> Scenario:
    kept = {number for number, check in enumerate(scenario.checks) if not check.optional}
    waiting = [set(catch.checks) for catch in catches if catch.checks and kept.isdisjoint(catch.checks)]
    while waiting:
        gains: dict[int, int] = defaultdict(int)
        for numbers in waiting:
            for number in numbers:
                gains[number] += 1
        best = max(sorted(gains), key=lambda number: gains[number] / (40 + size(scenario.checks[number])))
        kept.add(best)
        waiting = [numbers for numbers in waiting if best not in numbers]
    return replace(scenario, checks=tuple(replace(scenario.checks[n], optional=False) for n in sorted(kept)))
