"""Holds the replay of a request against what was recorded, and against another replay."""

import re
from collections.abc import Iterator, Set
from typing import Literal

from msgspec import UNSET, UnsetType

from testcarve.model.scenarios import RESULT, ROWS, SENT, Replay, Scenario
from testcarve.model.trace import Request
from testcarve.model.values import Access, Items, Table, Value, Var, Varying, fingerprint
from testcarve.verify.pages import is_markup, pieces, tags

_HAS_DIGITS = re.compile(r"[\w:.+/=\0-]*[\d\0][\w:.+/=\0-]*|(?<=://)(?:testserver|localhost)[\w:.+/=-]*")
_OF_AN_ID = re.compile(r"(?:^|_)(?:id|pk)$|[a-z]Id$")
_ZERO = re.compile(r"(?<![\w.:,-])0(?:\.0+)?(?![\w.:,-])")
_MOST_OF_A_PAGE = 0.7


def reply(scenario: Scenario, replay: Replay, part: str) -> Value | UnsetType:
    probe = Var(RESULT, (Access("reply", part),))
    return replay.probed.get(scenario.probes.index(probe), UNSET) if probe in scenario.probes else UNSET


def agreement(
    request: Request, branches: Set[str], scenario: Scenario, replay: Replay
) -> Literal["exact", "close"] | None:
    """It is close if only ids, times and tokens differ, or if the recording admits that it lacks some rows."""
    if obstacle(request, branches, scenario, replay):
        return None
    recorded = request.reply.value if request.reply else UNSET
    is_exact = recorded is not UNSET and fingerprint(_body(scenario, replay)) == fingerprint(recorded)
    return "exact" if is_exact and request.quality == "whole" else "close"


def obstacle(request: Request, branches: Set[str], scenario: Scenario, replay: Replay) -> str | None:
    """Completes "it was skipped because …"."""
    status = reply(scenario, replay, "status")
    if replay.failure:
        return f"its request does not replay: {replay.failure}"
    if status != request.status:
        why = "; secrets are replaced, so one that the code has as a literal no longer fits" * (status == 401)
        return f"its request replays with status {status}, not the recorded {request.status}{why}"
    if not branches <= replay.reached:
        return "its request takes other branches in a replay; it may depend on something that was not recorded"
    if (
        request.quality == "whole"
        and request.reply
        and not _is_alike(request.reply.value, _body(scenario, replay), request.status)
    ):
        return "its request replays with another body; it may depend on something that was not recorded"
    return None


def _body(scenario: Scenario, replay: Replay) -> Value:
    found = (reply(scenario, replay, part) for part in ("json", "text"))
    return next((value for value in found if value is not UNSET), "")


def _is_alike(recorded: Value, replayed: Value, status: int) -> bool:
    match recorded, replayed:
        case _, Varying():
            return True
        case Table(ours), Table(theirs):
            if (by_key := dict(theirs)).keys() == dict(ours).keys():  # an object's fields may come in any order
                theirs = tuple((key, by_key[key]) for key, _ in ours)
            return len(ours) == len(theirs) and all(
                _is_alike(key, other_key, status) and (_OF_AN_ID.search(str(key)) or _is_alike(item, other, status))
                for (key, item), (other_key, other) in zip(ours, theirs, strict=True)
            )
        case Items(items=ours), Items(items=theirs):
            return len(ours) == len(theirs) and all(map(_is_alike, ours, theirs, [status] * len(ours)))
        case str(), str() if is_markup(recorded) or is_markup(replayed):
            # A server that is debugging has other pages of error, and a page may show a notice that was waiting.
            seen, shown = ({_HAS_DIGITS.sub("#", p.text) for p in pieces(page)} for page in (recorded, replayed))
            return status >= 400 or len(seen & shown) >= _MOST_OF_A_PAGE * len(seen | shown)
        case str(), str():
            is_same_text = _HAS_DIGITS.sub("#", recorded) == _HAS_DIGITS.sub("#", replayed)
            words = zip(_HAS_DIGITS.findall(recorded), _HAS_DIGITS.findall(replayed), strict=False)
            return is_same_text and all(a == b or not (a.isdigit() and b.isdigit()) or _is_big(a, b) for a, b in words)
        case bool(), _:
            return recorded is replayed
        case int(), int():
            return recorded == replayed or _is_big(recorded, replayed)
        case float(), float():
            return True
    return fingerprint(recorded) == fingerprint(replayed)


def _is_big(*numbers: int | str) -> bool:
    """It may be a time, or an id from a counter that the sandbox has moved. A small one is a count, and must agree."""
    return any(len(str(number)) > 3 for number in numbers)


def manner(scenario: Scenario, replay: Replay) -> object:
    """What a shorter scenario must keep: the branches, the status, the shape of the reply, and what it changes."""
    body = _body(scenario, replay)
    shape: object = frozenset(_paths(body, ""))
    if isinstance(body, str):  # a count that has fallen to zero no longer shows what it counts
        shape = tags(body) if is_markup(body) else bool(body), sum(bool(_ZERO.search(p.text)) for p in pieces(body))
    changes = {
        scenario.probes[number].path[0].key: _growth(replay.probed_before.get(number), value)
        for number, value in replay.probed.items()
        if scenario.probes[number].name == ROWS
    }
    sent = [len(getattr(value, "items", ())) for n, value in replay.probed.items() if scenario.probes[n].name == SENT]
    return replay.failure is None, replay.reached_by_act, reply(scenario, replay, "status"), shape, changes, sent


def _paths(value: Value, above: str) -> Iterator[str]:
    yield above
    yield from [f"{above} is filled"] if isinstance(value, int | float) and value else []
    for key, item in value.entries if isinstance(value, Table) else ():
        yield from _paths(item, f"{above}.{_HAS_DIGITS.sub('#', str(key))}")
    for item in value.items if isinstance(value, Items) else ():
        yield from _paths(item, f"{above}[]")


def _growth(before: Value, after: Value) -> int | None:
    """None if nothing changed."""
    if not (isinstance(before, Items) and isinstance(after, Items)) or fingerprint(before) == fingerprint(after):
        return None
    return (len(after.items) > len(before.items)) - (len(after.items) < len(before.items))
