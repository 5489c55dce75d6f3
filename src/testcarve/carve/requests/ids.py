"""Lets the database number a scenario's rows, where tests share one whose counters go on from test to test."""

import re
from collections.abc import Iterator
from itertools import count, islice, product
from typing import Any, NamedTuple

from msgspec.structs import replace

from testcarve.model.scenarios import Ask, Row, Scenario, SignIn, Step
from testcarve.model.services import Service
from testcarve.model.trace import Content, Pairs
from testcarve.model.values import Access, Items, Joined, Table, Value, Var

_MOST_GUESSES = 12
_MOST_MENTIONS = 7
_NUMBER = re.compile(r"(?<![\w.-])(\d+)(?![\w-])")
_OF_AN_ID = re.compile(r"(?:^|_)(?:id|pk)s?$")


class _Mention(NamedTuple):
    number: int
    hint: str  # the words before it


def key_of(row: str) -> Var:
    return Var(row, (Access("field", "pk"),))


def without_ids(scenario: Scenario) -> Iterator[Scenario]:
    """Each is a guess at which numbers in the requests are ids, and whose. The likeliest come first."""
    assert scenario.service is not None
    service = scenario.service
    ids = {s.name: (s.table, n) for s in scenario.steps if isinstance(s, Row) and (n := _id(s, service)) is not None}
    mentions: list[_Mention] = []

    def note(mention: _Mention) -> None:
        mentions.append(mention)

    for step in scenario.steps:
        _mentioning(step, note)
    options = [_owners(mention, ids) for mention in mentions]
    open_to_guess = [at for at, owners in enumerate(options) if len(owners) > 1][:_MOST_MENTIONS]
    guesses = sorted(islice(product(*(range(len(options[at])) for at in open_to_guess)), 5000), key=sum)
    for guess in guesses[:_MOST_GUESSES]:
        chosen, places = dict(zip(open_to_guess, guess, strict=True)), count()

        def owner(_: _Mention, chosen: dict[int, int] = chosen, places: Iterator[int] = places) -> str | None:
            return options[at := next(places)][chosen.get(at, 0)]

        steps = tuple(_uncounted(_mentioning(step, owner), service) for step in scenario.steps)
        yield replace(scenario, steps=steps, probes=(*scenario.probes, *map(key_of, ids)))


def _counted(row: Row, service: Service) -> set[str]:
    model = service.model(row.table)
    return {field.name for field in model.fields if field.is_counted} if model and row.how != "find" else set()


def _id(row: Row, service: Service) -> int | None:
    return next((v for name, v in row.values if name in _counted(row, service) and isinstance(v, int)), None)


def _uncounted(step: Step, service: Service) -> Step:
    if not isinstance(step, Row):
        return step
    return replace(step, values=tuple(pair for pair in step.values if pair[0] not in _counted(step, service)))


def _owners(mention: _Mention, ids: dict[str, tuple[str, int]]) -> list[str | None]:
    """The rows whose id it may be. None says that it is just a number."""
    stems = [word[:4] for word in re.findall(r"[a-z]{3,}", mention.hint.lower())]

    def distance(row: str | None) -> float:
        if row is None:
            return 99 if "/" in mention.hint or _OF_AN_ID.search(mention.hint) else 50
        return next((at for at, stem in enumerate(reversed(stems)) if stem in row), 60)

    return sorted([None, *(row for row, (_, number) in ids.items() if number == mention.number)], key=distance)


def _mentioning(step: Step, owner: Any) -> Step:
    """`owner` is asked about each number in turn, and names the row whose key takes its place."""

    def changed(value: Value, hint: str) -> Value:
        if isinstance(value, Table):
            return Table(tuple((changed(k, hint), changed(item, str(k))) for k, item in value.entries))
        if isinstance(value, Items):
            return Items(value.kind, tuple(changed(item, hint) for item in value.items))
        if isinstance(value, int) and not isinstance(value, bool):
            return key_of(row) if (row := owner(_Mention(value, hint))) else value
        if not (isinstance(value, str) and (value.isdigit() or value.startswith("/"))):
            return value
        parts: list[Value] = list(pieces := _NUMBER.split(value))
        for at in range(1, len(pieces), 2):
            if row := owner(_Mention(int(pieces[at]), hint + "".join(pieces[:at]))):
                parts[at] = key_of(row)
        return value if parts == pieces else Joined(tuple(part for part in parts if part != ""))

    def each(pairs: Pairs) -> Pairs:
        return tuple((name, changed(value, name)) for name, value in pairs)

    if isinstance(step, Ask):
        body = step.body and Content(step.body.form, changed(step.body.value, ""))
        return replace(
            step, target=changed(step.target, ""), query=each(step.query), headers=each(step.headers), body=body
        )
    if isinstance(step, SignIn):
        return replace(step, session=each(step.session))
    if isinstance(step, Row):  # as in a generic relation
        return replace(step, values=tuple((n, changed(v, n) if n.endswith("_id") else v) for n, v in step.values))
    return step
