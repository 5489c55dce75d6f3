"""Decides what to assert, from what two replays read."""

from collections.abc import Callable, Iterator

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.model.scenarios import (
    ERROR,
    FILES,
    LOG,
    RESULT,
    STDERR,
    STDOUT,
    WARNING,
    Check,
    Let,
    Patch,
    Reading,
    Replay,
    Scenario,
)
from testcarve.model.values import (
    Build,
    Items,
    Known,
    Named,
    Number,
    StandIn,
    Value,
    Var,
    Varying,
    fingerprint,
    size,
    walk,
)
from testcarve.verify.varying import can_be_sorted, is_reordered, pattern, steady

_ENOUGH = 4  # checks on one object that need no fault to justify them
_MOST_OPTIONAL = 30
_BULKY = 300
_VIEWS = ("repr", "text")
_SENT = ("network", "process")


def expectations(scenario: Scenario, here: Replay, elsewhere: Replay, as_recorded: bool) -> tuple[Check, ...]:
    """The readings must already be in a test's terms."""
    partners = {fingerprint(reading.subject): reading.value for reading in elsewhere.readings}
    involved = [Var(FILES), *(part for part in walk(scenario.act) if isinstance(part, Var))]
    if here.result is None and here.raised is None and not here.changes:  # what matters may be what it does not do
        involved += [Var(STDOUT), Var(STDERR), Var(LOG), *(Var(s.name) for s in scenario.steps if isinstance(s, Let))]
    checks: list[tuple[Check, bool]] = []
    for reading in here.readings:
        partner = partners.get(fingerprint(reading.subject), UNSET)
        if partner is not UNSET and not _is_circular(reading, scenario) and (check := _check(reading, partner)):
            is_changed = reading.before is UNSET or fingerprint(reading.before) != fingerprint(reading.value)
            if is_changed or any(_is_part_of(reading.subject, whole) for whole in involved):
                checks.append((check, is_changed))

    vital = list(_vital(scenario, here, [check for check, is_changed in checks if is_changed]))
    is_nothing = [check.subject == Var(RESULT) and check.expected is None for check in vital]
    if not all(is_nothing):
        vital = [check for check, nothing in zip(vital, is_nothing, strict=True) if not nothing]
    taken = set(map(id, vital))
    others = [(not changed, size(c.expected), c) for c, changed in checks if id(c) not in taken and _may_help(c, here)]
    optional = [replace(check, optional=True) for *_, check in sorted(others, key=lambda row: row[:2])]
    if scenario.act.throws is not None and not vital and optional:  # what matters is what it has undone
        vital = [replace(optional.pop(0), optional=False)]
    vital = [
        replace(c, recorded=as_recorded and c.subject.name in (RESULT, ERROR) and not c.subject.path) for c in vital
    ]
    return (*vital, *optional[:_MOST_OPTIONAL])


def loosened(scenario: Scenario, failed: set[int]) -> Scenario | None:
    """Without the checks that failed, or without regard to order where that is all they could have failed on."""
    checks = []
    for number, check in enumerate(scenario.checks):
        if number not in failed:
            checks.append(check)
        elif check.how == "equals" and can_be_sorted(check.expected):
            checks.append(replace(check, how="unordered"))
    if checks and not scenario.act.raises and all(check.optional for check in checks):
        checks[0] = replace(checks[0], optional=False)
    return replace(scenario, checks=tuple(checks)) if checks or scenario.act.raises else None


def _is_circular(reading: Reading, scenario: Scenario) -> bool:
    """What a constructor makes cannot be checked by calling it again."""
    made = reading.value
    return reading.subject == Var(RESULT) and isinstance(made, Build) and scenario.act.target == Named(made.type)


def _is_part_of(part: Var, whole: Var) -> bool:
    return part.name == whole.name and part.path[: len(whole.path)] == whole.path


def _check(reading: Reading, partner: Value) -> Check | None:
    value = reading.value
    if reading.subject.name == WARNING and (value != partner or reading.subject.path):
        return None
    if is_reordered(value, partner):
        return Check(reading.subject, value, "unordered")
    agreed = steady(value, partner)
    if not isinstance(agreed, Varying):
        return Check(reading.subject, agreed)
    if isinstance(value, str) and isinstance(partner, str) and (shape := pattern(value, partner)):
        return Check(reading.subject, shape, "matches")
    if isinstance(value, Items) and isinstance(partner, Items) and len(value.items) == len(partner.items):
        return Check(reading.subject, value, "kind") if reading.subject == Var(RESULT) else None
    is_same_kind = _kind(value) == _kind(partner) and _kind(value) is not None
    return Check(reading.subject, value, "kind") if is_same_kind and reading.subject.name == RESULT else None


def _kind(value: Value) -> object:
    if isinstance(value, Number):
        return value.width or (int if "x" in value.text else float)
    return value.kind if isinstance(value, Known) else type(value) if isinstance(value, int | float | str) else None


def _may_help(check: Check, replay: Replay) -> bool:
    name = check.subject.name
    if name == WARNING or (name == ERROR and not replay.raised_on_purpose):
        return False
    return not (name == FILES and isinstance(check.expected, Known))


def _vital(scenario: Scenario, replay: Replay, changed: list[Check]) -> Iterator[Check]:
    """Results, exceptions, output, what was sent or saved, and the plainest signs of changed state."""
    by_name: dict[str, list[Check]] = {}
    for check in changed:
        by_name.setdefault(check.subject.name, []).append(check)
    is_sent = _what_was_sent(scenario)
    involved = {*scenario.watched, *(part.name for part in walk(scenario.act) if isinstance(part, Var))}
    has_result = any(check.expected is not None for check in by_name.get(RESULT, ())) or ERROR in by_name
    has_news = has_result or not by_name.keys().isdisjoint({*involved, FILES, STDOUT, STDERR})
    for name in sorted(by_name, key=lambda name: name not in (RESULT, ERROR)):
        checks = by_name[name]
        if name == ERROR:  # the wording of a library's errors changes with its version
            is_exit = any(check.subject.path[0].key == "code" for check in checks)
            yield from checks[-1:] if is_exit else checks[:1] if replay.raised_on_purpose else ()
        elif name in (STDOUT, STDERR, WARNING) or (name == LOG and not has_news):
            yield from checks
        elif name == LOG:
            continue
        elif name == FILES:
            has_rows = {check.subject.path[0].key for check in checks if len(check.subject.path) > 1}
            files = [c for c in checks if len(c.subject.path) > 1 or c.subject.path[0].key not in has_rows]
            yield from [check for check in files if check.expected != Known("folder") or len(files) == 1][: 2 * _ENOUGH]
        elif any(access.how == "calls" for check in checks for access in check.subject.path):
            matter = (check for check in checks if is_sent(check) or _is_lone_draw(check, scenario))
            yield from (check for check in matter if size(check.expected) < 2 * _BULKY)
        elif name == RESULT:
            yield from _plainest(checks, _ENOUGH)
        elif name in involved or ":" in name or not has_news:
            fields = [check for check in checks if not check.subject.path or check.subject.path[-1].how not in _VIEWS]
            brief = [check for check in fields or checks if size(check.expected) < _BULKY or not check.subject.path]
            yield from _plainest(brief if has_result else fields or checks, 2 if has_result else _ENOUGH - 1)


def _plainest(checks: list[Check], most: int) -> list[Check]:
    if whole := [check for check in checks if not check.subject.path]:
        return whole
    small = [check for check in checks if size(check.expected) < _BULKY] or checks
    exact = [check for check in small if check.how == "equals" and not any(isinstance(p, Varying) for p in walk(check))]
    brief = [check for check in exact if size(check.expected) < _BULKY // 2 or check.subject.path[-1].how == "text"]
    for view in _VIEWS:
        if views := [
            c for c in brief if c.subject.path[-1].how == view and all(a.how != "field" for a in c.subject.path)
        ]:
            return views[:most]

    def plainness(check: Check) -> tuple[bool, bool, int]:
        is_empty = check.expected is None or (isinstance(check.expected, Items) and not check.expected.items)
        return check.subject.path[-1].how == "type", is_empty, len(check.subject.path)

    ranked = sorted(exact or small, key=plainness)
    best = [check for check in ranked[:most] if plainness(check)[:2] == plainness(ranked[0])[:2]]
    return [check for check in checks if any(check is chosen for chosen in best)]


def _is_lone_draw(check: Check, scenario: Scenario) -> bool:
    """Its stand-in gives the recorded answer whatever range or choices it is asked to draw from."""
    is_random = any(isinstance(s, Patch) and (s.name, s.kind) == (check.subject.name, "random") for s in scenario.steps)
    return is_random and _is_one_question(check)


def _is_one_question(check: Check) -> bool:
    calls = check.expected.items if isinstance(check.expected, Items) else ()
    return len(calls) == 1 and isinstance(calls[0], Known) and bool(calls[0].args or calls[0].named)


def _what_was_sent(scenario: Scenario) -> Callable[[Check], bool]:
    """A stand-in's calls matter in themselves if they go to another program, or if nobody uses their answers.

    So does a collaborator's only call, since it gives its one answer whatever it is asked. A recorder may not have
    seen what that was.
    """
    sent, asked_once = set[tuple[str, object]](), set[tuple[str, object]]()
    for step in scenario.steps:
        if isinstance(step, Let | Patch) and isinstance(step.value, StandIn):
            for reply in step.value.replies:
                is_command = all(answer.value is None for answer in reply.answers)
                if is_command or (isinstance(step, Patch) and step.kind in _SENT):
                    sent.add((step.name, reply.member))
                elif reply.access == "call" and len(reply.answers) == 1 and isinstance(step, Let):
                    (sent if reply.answers[0].args else asked_once).add((step.name, reply.member))

    def is_sent(check: Check) -> bool:
        member = check.subject.name, check.subject.path[0].key or ""
        return member in sent or (member in asked_once and _is_one_question(check))

    return is_sent
