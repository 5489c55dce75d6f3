"""Makes a scenario shorter, for as long as a replay says that it still does the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, TypeVar

from msgspec.structs import replace

from testcarve.model.scenarios import Assign, Clock, File, Invoke, Let, Patch, Reading, Scenario, Seed, Step, Variable
from testcarve.model.values import (
    Answer,
    Build,
    Items,
    Known,
    Reply,
    StandIn,
    Table,
    Temp,
    Value,
    Var,
    fingerprint,
    rewrite,
    size,
    walk,
)

T = TypeVar("T")
Keeps = Callable[[Scenario], bool]

_SAMPLES_OF_A_CALL = 6
_BULKY = 250  # characters
_FEW_LINES = 12  # a shorter text stays whole, since cutting it would leave nonsense
_FEWEST_ITEMS = 2
_MOST_TRIES = 45
_FEW_STEPS = 7


def uses(thing: object) -> set[str]:
    parts = list(walk(thing))
    return {part.name for part in parts if isinstance(part, Var)} | {p.type for p in parts if isinstance(p, Build)}


def binds(step: Step) -> str | None:
    return step.name if isinstance(step, Let | Patch) else step.bind if isinstance(step, Invoke) else None


def tidy(scenario: Scenario, steps: Sequence[Step]) -> Scenario | None:
    """With those of `steps` that can stand and are needed. None if the call under test cannot stand."""
    lost = {binds(step) for step in scenario.steps} - {binds(step) for step in steps} - {None}
    standing = []
    for step in steps:
        if lost and not lost.isdisjoint(uses(step)):
            lost.add(binds(step))
        else:
            standing.append(step)
    if not standing or standing[-1] is not steps[-1]:
        return None
    needed: set[str] = set()
    kept: list[Step] = []
    for step in reversed(_without_orphans(standing)):
        is_passive = isinstance(step, Let) or (isinstance(step, Invoke) and step.is_lookup and step is not steps[-1])
        if not is_passive or binds(step) in needed:
            kept.append(step)
            needed |= uses(step)
    names = {part for part in walk(tuple(kept)) if isinstance(part, str)}
    types = tuple(declared for declared in scenario.types if declared.name in names)
    bound = {binds(step) for step in kept}
    accessors = tuple(pair for pair in scenario.accessors if pair[0] in bound or pair[0].startswith("@"))
    return replace(scenario, steps=tuple(reversed(kept)), types=types, accessors=accessors)


def _without_orphans(steps: list[Step]) -> list[Step]:
    """Pins and answers go with the calls that they were for."""
    spans = [step.ticks for step in steps if isinstance(step, Invoke)]

    def is_wanted(at: int) -> bool:
        return not at or any(start <= at <= end for start, end in reversed(spans))

    kept: list[Step] = []
    for step in steps:
        if isinstance(step, Let | Patch) and isinstance(step.value, StandIn):
            replies = [replace(r, answers=tuple(a for a in r.answers if is_wanted(a.at))) for r in step.value.replies]
            value = replace(step.value, replies=tuple(reply for reply in replies if reply.answers))
            kept += [replace(step, value=value)] if value.replies or isinstance(step, Let) else []
        elif is_wanted(getattr(step, "at", 0)):
            kept.append(step)
    return kept


def timeless(scenario: Scenario) -> Scenario:
    """Without the ticks of the run, so that the same test from another recording is the same scenario."""

    def cleared(part: Any) -> Any:
        if isinstance(part, Invoke):
            return replace(part, ticks=(0, 0))
        return replace(part, at=0) if isinstance(part, Answer | Clock | Seed | Variable) else part

    return rewrite(scenario, cleared)


def thin_out(scenario: Scenario, keeps: Keeps) -> Scenario:
    """Drop the repeats of a call that the history makes many times. A few stay, for the variety of their values."""
    by_kind: dict[str, list[Step]] = defaultdict(list)
    for step in scenario.steps[:-1]:
        if isinstance(step, Invoke):
            by_kind[step.member or getattr(step.target, "name", "")].append(step)
    repeated = [steps for steps in by_kind.values() if len(steps) > 2 * _SAMPLES_OF_A_CALL]
    samples = {id(step) for steps in repeated for step in steps[:_SAMPLES_OF_A_CALL]}
    if not samples:
        return scenario
    return _drop(scenario, [s for s in scenario.steps[:-1] if not is_pin(s) and id(s) not in samples], keeps)


def with_only_answers_given(scenario: Scenario, readings: Sequence[Reading]) -> Scenario:
    """Once its data is shorter, a stand-in is asked fewer questions."""
    asked: dict[tuple[str, Value], set[bytes]] = {}
    for reading in readings:
        name, path = reading.subject.name, reading.subject.path
        if path and path[-1].how == "calls" and isinstance(reading.value, Items):
            calls = [call for call in reading.value.items if isinstance(call, Known)]
            asked[name, path[0].key or ""] = {fingerprint(call.args) for call in calls}

    def pruned(name: str, reply: Reply) -> Reply:
        given = tuple(a for a in reply.answers if fingerprint(a.args) in asked.get((name, reply.member), ()))
        return replace(reply, answers=given) if given and all(answer.args for answer in reply.answers) else reply

    steps = [
        replace(step, value=replace(step.value, replies=tuple(pruned(step.name, r) for r in step.value.replies)))
        if isinstance(step, Let | Patch) and isinstance(step.value, StandIn)
        else step
        for step in scenario.steps
    ]
    return replace(scenario, steps=tuple(steps))


def drop_steps(scenario: Scenario, keeps: Keeps, stays: Callable[[Step], bool]) -> Scenario:
    is_open = scenario.act.how != "exit"  # a block that is never left need not be entered
    calls = (step for step in reversed(scenario.steps[:-1]) if isinstance(step, Invoke))
    in_block = set(map(id, takewhile(lambda step: step.depth, calls)))  # what the manager under test commits or undoes
    optional = [
        step
        for step in scenario.steps[:-1]
        if not isinstance(step, Let)
        and id(step) not in in_block
        and (not stays(step) or (is_open and getattr(step, "how", "") == "enter"))
    ]
    scenario = _drop(scenario, optional, keeps)
    nameless = rewrite(
        scenario, lambda part: replace(part, function=part.function and "") if isinstance(part, StandIn) else part
    )
    return nameless if nameless != scenario and keeps(nameless) else scenario


def without_needless_ids(scenario: Scenario, keeps: Keeps) -> Scenario:
    """A database gives an entity its id, so a test can set one only by reflection."""

    def without(type: str) -> Callable[[Any], Any]:
        def dropped(part: Any) -> Any:
            if not (isinstance(part, Build) and part.of_state and part.type == type):
                return part
            return replace(part, named=tuple(pair for pair in part.named if pair[0].lstrip("#") != "id"))

        return dropped

    for type in sorted({part.type for part in walk(scenario.steps) if isinstance(part, Build) and part.of_state}):
        shorter = rewrite(scenario, without(type))
        scenario = shorter if shorter != scenario and keeps(shorter) else scenario
    return scenario


def is_pin(step: Step) -> bool:
    """Steps that a replay cannot judge: without them it may do the same today and here, but slowly or not elsewhere."""
    is_redirection = isinstance(step, Assign) and isinstance(step.value, Temp)
    return is_redirection or not isinstance(step, Invoke | Assign | File) or getattr(step, "how", "") == "enter"


def _drop(scenario: Scenario, optional: Sequence[Step], keeps: Keeps) -> Scenario:
    droppable = set(map(id, optional))

    def with_only(chosen: Sequence[Step]) -> Scenario | None:
        kept = set(map(id, chosen))
        return tidy(scenario, [step for step in scenario.steps if id(step) not in droppable or id(step) in kept])

    def holds(chosen: Sequence[Step]) -> bool:
        shorter = with_only(chosen)
        return shorter is not None and keeps(shorter)

    kept = minimise(optional, holds, 0)
    if 2 < len(kept) <= _FEW_STEPS:  # a call and the next one, which undoes it, can only go together
        pairs_left_out = (kept[:at] + kept[at + 2 :] for at in range(1, len(kept) - 2))
        kept = next(filter(holds, pairs_left_out), kept)
    return with_only(kept) or scenario


def trim_data(scenario: Scenario, keeps: Keeps) -> Scenario:
    """Shorten bulky lists, tables and texts of many lines, the biggest first."""
    tried: set[int] = set()
    for _ in range(4):
        values = [part for step in scenario.steps for part in walk(_data_of(step)) if id(part) not in tried]
        bulky = [part for part in values if len(_pieces(part)) > _FEWEST_ITEMS + 1 and size(part) > _BULKY]
        if not bulky:
            break
        scenario, left = _trim(scenario, max(bulky, key=size), keeps)
        tried.update(id(part) for part in walk(scenario.steps) if part == left)
    return scenario


def _trim(scenario: Scenario, whole: Any, keeps: Keeps) -> tuple[Scenario, Any]:
    def with_only(pieces: Sequence[Any]) -> Scenario:
        shorter = _joined(whole, pieces)
        steps = rewrite(scenario.steps, lambda part: shorter if type(part) is type(whole) and part == whole else part)
        return tidy(scenario, steps) or scenario

    pieces = minimise(_pieces(whole), lambda pieces: keeps(with_only(pieces)), _FEWEST_ITEMS)
    return with_only(pieces), _joined(whole, pieces)


def _data_of(step: Step) -> object:
    if isinstance(step, Invoke):
        return step.args, step.named
    if isinstance(step, File):
        return step.content.args[1:] if isinstance(step.content, Known) else step.content
    if isinstance(step, Let) and isinstance(step.value, Known) and step.value.kind == "database":
        return step.value.args[1:]
    return step.value if isinstance(step, Let) and not isinstance(step.value, StandIn) else None


def _pieces(value: object) -> Sequence[Any]:
    if isinstance(value, str):
        return value.splitlines(keepends=True) if value.count("\n") > _FEW_LINES else ()
    if isinstance(value, Build) and value.of_state:
        return value.named
    return value.items if isinstance(value, Items) else value.entries if isinstance(value, Table) else ()


def _joined(whole: Any, pieces: Sequence[Any]) -> Any:
    if isinstance(whole, str):
        return "".join(pieces)
    if isinstance(whole, Build):
        return replace(whole, named=tuple(pieces))
    return Items(whole.kind, tuple(pieces)) if isinstance(whole, Items) else Table(tuple(pieces))


def minimise(
    items: Sequence[T], holds: Callable[[Sequence[T]], bool], fewest: int, tries: int = _MOST_TRIES
) -> list[T]:
    """Remove ever smaller runs of items, from the end."""
    kept = list(items)
    run = len(kept) - fewest
    while run > 0:
        end = len(kept)
        while end > 0 and tries:
            rest = kept[: max(0, end - run)] + kept[end:]
            if len(rest) >= fewest:
                tries -= 1
                kept = rest if holds(rest) else kept
            end -= run
        run = min(run // 2 + (run > 2 and run % 2), len(kept) - fewest)
    return kept
