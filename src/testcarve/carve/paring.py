"""Pares the data of a scenario down to what a failure needs."""

from collections.abc import Iterator, Sequence
from typing import Any

from testcarve.carve.shrinking import Keeps, minimise, tidy
from testcarve.model.scenarios import Ask, File, Invoke, Let, Scenario
from testcarve.model.values import Items, Known, StandIn, Table, rewrite, size, walk

_MOST_VALUES = 12
_MOST_FIELDS = 12


def pare(scenario: Scenario, keeps: Keeps) -> Scenario:
    """The biggest first. One item stays, and so do the fields of what may be a record: once the bug is fixed, the code
    goes on past it, and must not fail for want of them."""
    tried: list[object] = []
    for _ in range(_MOST_VALUES):
        values = [part for part in _data(scenario) if len(_pieces(part)) > 1 and part not in tried]
        if not values:
            break
        scenario, left = _pare(scenario, max(values, key=size), keeps)
        tried.append(left)
    return scenario


def _pare(scenario: Scenario, whole: Any, keeps: Keeps) -> tuple[Scenario, object]:
    def with_only(pieces: Sequence[Any]) -> Scenario:
        shorter = _joined(whole, pieces)
        steps = rewrite(scenario.steps, lambda part: shorter if type(part) is type(whole) and part == whole else part)
        return tidy(scenario, steps) or scenario

    pieces = minimise(_pieces(whole), lambda pieces: keeps(with_only(pieces)), 1)
    return with_only(pieces), _joined(whole, pieces)


def _data(scenario: Scenario) -> Iterator[object]:
    for step in scenario.steps:
        if isinstance(step, Ask):
            yield from walk(step.body) if step.body and step.body.form == "json" else ()
        elif isinstance(step, Invoke):
            yield from walk((step.args, step.named))
        elif isinstance(step, Let | File):
            value = step.value if isinstance(step, Let) else step.content
            is_database = isinstance(value, Known) and value.kind == "database"  # it starts with its schema
            yield from () if isinstance(value, StandIn) else walk(value.args[1:] if is_database else value)  # type: ignore[union-attr]


def _pieces(value: object) -> Sequence[Any]:
    match value:
        case str():
            return value.splitlines(keepends=True)
        case Items(kind, items) if len(items) > _MOST_FIELDS or (kind != "tuple" and _are_alike(items)):
            return items
        case Table(entries) if len(entries) > _MOST_FIELDS or not any(isinstance(key, str) for key, _ in entries):
            return entries
    return ()


def _are_alike(items: Sequence[object]) -> bool:
    return len({type(item) for item in items if isinstance(item, str | int | float)}) < 2


def _joined(whole: Any, pieces: Sequence[Any]) -> Any:
    if isinstance(whole, str):
        return "".join(pieces)
    return Items(whole.kind, tuple(pieces)) if isinstance(whole, Items) else Table(tuple(pieces))
