"""Makes a scenario shorter, for as long as a replay says that it still does the same."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from testcarve.model.scenarios import Assign, File, Invoke, Let, Patch, Scenario, Step
from testcarve.model.values import Build, Items, Known, StandIn, Table, Var, rewrite, size, walk

T = TypeVar("T")
Keeps = Callable[[Scenario], bool]

_SAMPLES_OF_A_CALL = 6
_BULKY = 250  # characters
_FEWEST_ITEMS = 2
_MOST_TRIES = 45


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
    for step in reversed(standing):
        if not isinstance(step, Let) or step.name in needed:
            kept.append(step)
            needed |= uses(step)
    names = {part for part in walk(tuple(kept)) if isinstance(part, str)}
    types = tuple(declared for declared in scenario.types if declared.name in names)
    bound = {binds(step) for step in kept}
    accessors = tuple(pair for pair in scenario.accessors if pair[0] in bound or pair[0].startswith("@"))
    return replace(scenario, steps=tuple(reversed(kept)), types=types, accessors=accessors)


def thin_out(scenario: Scenario, keeps: Keeps) -> Scenario:
    """Drop the repeats of a call that the history makes many times. A few stay, for the variety of their values."""
    seen: Counter[str] = Counter()
    repeats = []
    for step in scenario.steps[:-1]:
        if isinstance(step, Invoke):
            kind = step.member or getattr(step.target, "name", "")
            seen[kind] += 1
            repeats += [step] if seen[kind] > _SAMPLES_OF_A_CALL else []
    return _drop(scenario, repeats, keeps)


def drop_steps(scenario: Scenario, keeps: Keeps, stays: Callable[[Step], bool]) -> Scenario:
    optional = [step for step in scenario.steps[:-1] if not isinstance(step, Let) and not stays(step)]
    scenario = _drop(scenario, optional, keeps)
    nameless = rewrite(scenario, lambda part: replace(part, function=None) if isinstance(part, StandIn) else part)
    return nameless if nameless != scenario and keeps(nameless) else scenario


def is_pin(step: Step) -> bool:
    """Steps that a replay cannot judge: without them it may do the same today and here, but slowly or not elsewhere."""
    return not isinstance(step, Invoke | Assign | File)


def _drop(scenario: Scenario, optional: list[Step], keeps: Keeps) -> Scenario:
    droppable = set(map(id, optional))

    def with_only(chosen: Sequence[Step]) -> Scenario | None:
        kept = set(map(id, chosen))
        return tidy(scenario, [step for step in scenario.steps if id(step) not in droppable or id(step) in kept])

    def holds(chosen: Sequence[Step]) -> bool:
        shorter = with_only(chosen)
        return shorter is not None and keeps(shorter)

    return with_only(_minimise(optional, holds, 0)) or scenario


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

    pieces = _minimise(_pieces(whole), lambda pieces: keeps(with_only(pieces)), _FEWEST_ITEMS)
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
        return value.splitlines(keepends=True)
    return value.items if isinstance(value, Items) else value.entries if isinstance(value, Table) else ()


def _joined(whole: Any, pieces: Sequence[Any]) -> Any:
    if isinstance(whole, str):
        return "".join(pieces)
    return Items(whole.kind, tuple(pieces)) if isinstance(whole, Items) else Table(tuple(pieces))


def _minimise(items: Sequence[T], holds: Callable[[Sequence[T]], bool], fewest: int) -> list[T]:
    """Remove ever smaller runs of items, from the end."""
    kept, tries = list(items), _MOST_TRIES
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
