"""Decides which of the known tests have to run, and why."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from testcarve.impact.spreading import described, spread
from testcarve.model.impact import Change, DependencyMap, Ripples, Step
from testcarve.model.suite import KnownTest, Reason

_MOST_FILES_APART = 12
_UNFINISHED = {
    "failed": "it failed last time",
    "timed-out": "it timed out last time",
    "infrastructure-error": "it could not be run last time",
    "cancelled": "it did not get to run last time",
}


def reasons_for(
    changes: Sequence[Change], known: DependencyMap, ripples: Ripples, with_calls: bool
) -> dict[str, list[Reason]]:
    """For each test, the way from each changed file. Very many files are followed together."""
    are_few = len({change.path for change in changes}) <= _MOST_FILES_APART
    groups: dict[str, list[Step]] = defaultdict(list)
    for step, path in changes:
        groups[path if are_few else ""].append(step)
    reasons: dict[str, list[Reason]] = defaultdict(list)
    for path, steps in groups.items():
        for at, trace in spread(known, steps, ripples.follower()).items():
            test = known.contexts[at].removeprefix("test:")
            is_direct = sum(bool(step.text) for step in trace.steps()) == 1 and trace.step.node.startswith("call:")
            rank = (1 if test.startswith(f"{path}::") else 2) if is_direct else 3
            reasons[test].append(Reason(tuple(described(known, at, trace, with_calls)), path, rank))
    return reasons


def selection(
    tests: Mapping[str, KnownTest], reached: Mapping[str, list[Reason]], is_wanted: Callable[[Reason], bool]
) -> dict[str, list[Reason]]:
    """Likeliest failure first. A test that a wanted change reaches, and one that has not passed."""
    selected = {}
    for id, test in tests.items():
        reasons = list(dict.fromkeys(filter(is_wanted, (*reached.get(id, ()), *test.due))))
        status = test.result.status
        if status in _UNFINISHED:
            why = _UNFINISHED[status] if test.run else "it has never run"
            unfinished = Reason((why,), test.result.path, 1 if status == "cancelled" else 0)
            reasons += [unfinished] if reasons or is_wanted(unfinished) else []
        if reasons:
            selected[id] = sorted(reasons, key=lambda reason: reason.rank)
    return dict(sorted(selected.items(), key=lambda entry: entry[1][0].rank))
