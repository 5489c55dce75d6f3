"""Decides what to assert of a request, from what two replays read."""

import html
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec.structs import replace

from testcarve.model.scenarios import LEFT_OPEN, MAIL, ROWS, SESSION, Check, Replay, Row, Scenario, SignIn
from testcarve.model.values import (
    Access,
    Bytes,
    Items,
    Joined,
    Known,
    Table,
    Value,
    Var,
    Varying,
    fingerprint,
    rewrite,
    size,
    walk,
)
from testcarve.verify.expecting_rows import row_checks
from testcarve.verify.pages import Piece, is_markup, pieces
from testcarve.verify.varying import pattern, steady

_PICKLE = "\x80"
_CREDENTIAL = re.compile(r"token|secret|pass|key|sess|jwt|auth|sig|access|refresh", re.IGNORECASE)
_LONGEST_WORD = 16
_SHORT_TEXT = 400
_SHORT_DATA = 700  # characters
_MOST_VITAL = 5
_MOST_OPTIONAL = 60
_NUMBER = re.compile(r"(?<!\d)(\d{4,})(?!\d)")
_OF_THE_FRAMEWORK = re.compile(r"_auth_user_[bh]|_id$|_fresh$|.*csrf|_permanent$|testcookie|_session_|_messages")


class Texts(NamedTuple):
    """All that the project's files say, to tell where a piece of a page has come from."""

    templates: str
    code: str


def response_checks(scenario: Scenario, here: Replay, elsewhere: Replay, texts: Texts) -> tuple[Check, ...]:
    """The status comes first."""
    ours, theirs = _in_own_terms(scenario, here), _in_own_terms(scenario, elsewhere)
    status = here.probed.get(0)
    checks: list[Check] = []
    for number, probe in enumerate(scenario.probes):
        first, second = here.probed.get(number, Varying()), elsewhere.probed.get(number, Varying())
        part = probe.path[0] if probe.path else Access("field")
        if isinstance(first, Varying) or isinstance(second, Varying) or not probe.name.startswith("@"):
            continue
        if part == Access("reply", "text") and isinstance(first, str) and isinstance(second, str):
            is_redirect = isinstance(status, int) and status // 100 == 3
            checks += [] if is_redirect else _of_text(probe, (first, second), (ours, theirs), scenario, status, texts)
        elif probe.name == ROWS:
            before = ours(here.probed_before.get(number))
            checks += row_checks(scenario, probe, before, ours(first), theirs(second))
        elif probe.name == SESSION:
            checks += _of_session(scenario, steady(ours(first), theirs(second)))
        elif part.how == "cookie" and len(str(first)) > _LONGEST_WORD:
            checks.append(Check(probe, ".+", "matches"))
        elif check := _plain(probe, (first, second), steady(ours(first), theirs(second))):
            checks += _in_parts(check) if part.key == "json" else [replace(check, optional=_is_minor(check, status))]
            checks += _of_varying_texts(probe, check.expected, first, second) if check.how == "equals" else ()
    vital = [check for check in checks if not check.optional]
    return (*vital, *[check for check in checks if check.optional][: 2 * _MOST_OPTIONAL])


def _in_own_terms(scenario: Scenario, replay: Replay) -> Callable[[Value], Value]:
    """Each row's id becomes that row's key. Today's date varies, if it may have come from a server's own clock."""
    keys = {v: scenario.probes[n] for n, v in replay.probed.items() if not scenario.probes[n].name.startswith("@")}
    given = {part for part in walk(scenario.steps) if isinstance(part, str | Known)}
    today = datetime.now(UTC).date() if scenario.service and scenario.service.engine == "postgresql" else None

    def is_credential(name: Value, value: Value) -> bool:
        """With its clock pinned, a replay can sign the very token that the run was given."""
        is_long = isinstance(value, str) and len(value) > _LONGEST_WORD and bool(_CREDENTIAL.search(str(name)))
        return is_long and not any(isinstance(text, str) and len(text) > 5 and text in str(value) for text in given)

    def changed(part: Any) -> Any:
        is_today = isinstance(part, Known) and today is not None and part.args[:3] == today.timetuple()[:3]
        if isinstance(part, Table):
            return Table(tuple((key, Varying() if is_credential(key, item) else item) for key, item in part.entries))
        if isinstance(part, Bytes) and part.latin1.startswith(_PICKLE):
            return Varying()
        if isinstance(part, str) and ("\0" in part or (today and today.isoformat() in part and part not in given)):
            return Varying()
        if isinstance(part, str) and keys and any(int(number) in keys for number in _NUMBER.findall(part)):
            parts = [keys.get(int(each), each) if at % 2 else each for at, each in enumerate(_NUMBER.split(part))]
            return Joined(tuple(each for each in parts if each != ""))
        return Varying() if is_today and part not in given else keys.get(part, part) if type(part) is int else part

    return lambda value: rewrite(value, changed)


def _plain(probe: Var, raw: tuple[Value, Value], agreed: Value) -> Check | None:
    if not isinstance(agreed, Varying):
        return Check(probe, agreed)
    first, second = raw
    if isinstance(first, str) and isinstance(second, str) and first != second and "\0" not in first + second:
        return Check(probe, found, "matches") if (found := pattern(first, second)) else None
    return None


def _of_varying_texts(subject: Var, agreed: Value, first: Value, second: Value) -> Iterator[Check]:
    """Inside data, a text that holds a new id stands as anything. A fault may need the rest of it."""
    match agreed, first, second:
        case Varying(), str(one), str(other) if " " in one and _NUMBER.sub("", one) == _NUMBER.sub("", other):
            check = _plain(subject, (one, other), agreed)
            yield from [replace(check, optional=True)] if check else []
        case Table(entries), Table(ours), Table(theirs):
            for key, item in (entry for entry in entries if isinstance(entry[0], str)):
                below = _below(subject, Access("index", key))
                yield from _of_varying_texts(below, item, dict(ours).get(key), dict(theirs).get(key))
        case Items(items=items), Items(items=ours), Items(items=theirs):
            for at, each in enumerate(zip(items[:_MOST_VITAL], ours, theirs, strict=False)):
                yield from _of_varying_texts(_below(subject, Access("index", at)), *each)


def _is_minor(check: Check, status: Value) -> bool:
    subject, part = check.subject, check.subject.path[0] if check.subject.path else Access("field")
    if part.how == "header":
        return part.key not in ("location", "content-disposition")
    is_empty = isinstance(check.expected, Items) and all(item == Table() for item in check.expected.items)
    is_idle = is_empty or (part.key == "templates" and status != 200)
    return is_idle or subject.name == LEFT_OPEN or (subject.name == MAIL and bool(subject.path))


def _in_parts(check: Check) -> list[Check]:
    """Big data that has a part which varies cannot move to a file, so it is checked part by part."""
    parts = list(_parts(check.subject, check.expected)) if check.how == "equals" else [check]
    room = _SHORT_DATA
    for at, part in enumerate(parts):
        room -= size(part.expected) + 40
        parts[at] = replace(part, optional=at > 0 and room < 0)
    return parts


def _parts(subject: Var, value: Value) -> Iterator[Check]:
    is_fixed = not any(isinstance(part, Varying | Var) for part in walk(value))
    problems = dict(value.entries).get("detail") if isinstance(value, Table) else None
    if isinstance(problems, Items) and all(isinstance(p, Table) and "loc" in dict(p.entries) for p in problems.items):
        # The rest of a validation error is the library's to change.
        yield from _columns(_below(subject, Access("index", "detail")), problems, ["loc", "msg"])
    elif isinstance(value, Varying):
        return
    elif is_fixed or size(value) <= _SHORT_DATA or not isinstance(value, Table | Items):
        yield Check(subject, value)
    elif isinstance(value, Table):
        for key, item in sorted(value.entries, key=lambda entry: size(entry[1])):
            yield from _parts(_below(subject, Access("index", key)), item)
    elif all(isinstance(item, Table) for item in value.items) and len(value.items) > 1:
        yield from _columns(subject, value, [key for key, _ in getattr(value.items[0], "entries", ())])
    else:
        yield Check(_below(subject, Access("length")), len(value.items))
        for at, item in enumerate(value.items[:_MOST_VITAL]):
            yield from _parts(_below(subject, Access("index", at)), item)


def _columns(subject: Var, rows: Items, keys: list[Value]) -> Iterator[Check]:
    for key in keys:
        column = tuple(dict(getattr(row, "entries", ())).get(key, Varying()) for row in rows.items)
        if not any(isinstance(cell, Varying) for cell in column) and size(column) <= _SHORT_DATA:
            yield Check(_below(subject, Access("each"), Access("index", key)), Items("list", column))


def _below(subject: Var, *path: Access) -> Var:
    return Var(subject.name, (*subject.path, *path))


def _of_session(scenario: Scenario, after: Value) -> Iterator[Check]:
    """What it gained, lost or changed."""
    signing = next((step for step in scenario.steps if isinstance(step, SignIn)), SignIn())
    before: dict[Value, Value] = dict(signing.session)
    now = dict(after.entries) if isinstance(after, Table) else before
    if signing.user and not signing.by_header:
        before["_auth_user_id"] = now.get("_auth_user_id", "")
    for key in (key for key in before | now if not _OF_THE_FRAMEWORK.match(str(key))):
        if not isinstance(value := now.get(key), Varying) and size(value) <= _SHORT_DATA:
            is_same = fingerprint(value) == fingerprint(before.get(key)) or (key == "_flashes" and value is None)
            yield Check(Var(SESSION, (Access("index", key),)), value, optional=is_same)


def _of_text(
    probe: Var,
    raw: tuple[str, str],
    terms: tuple[Callable[[Value], Value], ...],
    scenario: Scenario,
    status: Value,
    texts: Texts,
) -> list[Check]:
    if len(raw[0]) <= _SHORT_TEXT and not raw[0].lstrip().lower().startswith("<!doctype"):
        whole = _plain(probe, raw, steady(terms[0](raw[0]), terms[1](raw[1])))
        if whole or not is_markup(raw[0]):
            return [replace(whole, optional=not raw[0])] if whole else []
    others = {fingerprint(terms[1](piece.text)) for piece in pieces(raw[1])}
    found = {piece: terms[0](piece.text) for piece in pieces(raw[0])}
    kept = {p: value for p, value in found.items() if fingerprint(value) in others and not isinstance(value, Varying)}
    data = {text for step in scenario.steps for text in _data_of(step) if len(text) > 1}

    is_refusal = isinstance(status, int) and status >= 400

    def rank(piece: Piece) -> int:
        """Below 4 it needs no fault to justify it."""
        text, is_fixed = html.unescape(piece.text), piece.text in texts.templates
        if piece.kind == "alert":
            return 0
        if piece.kind == "attribute":
            return 3 if text.startswith("value") and text[7:-1] in data else 5 if not is_fixed else 7
        if not is_fixed and (any(each in text for each in data) or (len(text) > 3 and text in texts.code)):
            return 1
        return 2 if not is_fixed and re.search(r"\d", text) and not is_refusal else 6 if is_fixed else 4

    ranked = sorted(kept, key=rank)
    vital = [piece for piece in ranked if rank(piece) < 4]
    vital = [p for p in vital if p.kind != "heading" or not any(o.text in p.text != o.text for o in vital)][
        :_MOST_VITAL
    ]
    vital = vital or [p for p in kept if p.kind == "heading" and p.text.split()[0] in texts.templates][:1]
    vital = list({piece.text: piece for piece in kept if piece in vital}.values())
    checks = [Check(probe, kept[piece], "contains") for piece in vital]
    checks += [Check(probe, kept[p], "contains", optional=True) for p in ranked[:_MOST_OPTIONAL] if p not in vital]
    shown = sorted(
        {piece.text: piece for piece in kept if rank(piece) == 1}.values(), key=lambda p: raw[0].index(p.text)
    )
    checks += [
        Check(probe, Items("list", (kept[a], kept[b])), "in_order", optional=True) for a, b in pairwise(shown[:8])
    ]
    unseen = sorted(
        text for text in data if len(text) < 60 and html.escape(text) == text and text not in raw[0] + raw[1]
    )
    return checks + [Check(probe, text, "lacks", optional=True) for text in unseen[: _MOST_VITAL * 3]]


def _data_of(step: object) -> Iterator[str]:
    """The texts that a scenario's rows and requests bring."""
    pairs = [*step.values] if isinstance(step, Row) else [*getattr(step, "query", ())]
    pairs += [pair for part in walk(getattr(step, "body", None)) if isinstance(part, Table) for pair in part.entries]
    return (value for _, value in pairs if isinstance(value, str))
