"""Picks the recorded calls that are worth replaying."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, zip_longest

from msgspec import UNSET

from testcarve.carve.drafting import Drafter
from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import Call
from testcarve.model.values import Closure, Foreign, Instance, Items, Known, Table, filled_parts, fingerprint, rewrite

_PER_FUNCTION = (24, 12, 4)  # by how many recorded calls lie around it
_SLOWEST = 5.0


@dataclass(frozen=True, eq=False)
class Candidate:
    process: Process
    call: Call
    depth: int
    is_first: bool  # to reach some function or branch
    seen: int  # recorded calls of the function that went the same way


def rank_calls(
    evidence: Evidence, drafter: Drafter, wanted: Callable[[Process, Call], bool], keep_all: bool = False
) -> tuple[dict[str, list[Candidate]], dict[str, str]]:
    """The candidates for each function, most telling first; and for each function with none, why."""
    by_symbol: dict[str, dict[bytes, list[tuple[Process, Call]]]] = defaultdict(lambda: defaultdict(list))
    obstacles: dict[str, str] = {}
    distinct: set[bytes] = set()
    for process in reversed(evidence.processes):
        for call in sorted(process.calls.values(), key=lambda call: call.id):
            if call.supporting or not wanted(process, call):
                continue
            obstacle = drafter.invoker.obstacle(call)
            if obstacle is None and call.seconds > _SLOWEST:
                obstacle = f"it takes more than {_SLOWEST:g} s"
            if obstacle is not None:
                obstacles.setdefault(call.symbol, obstacle)
            elif (mark := _without_serials(call)) not in distinct or call.id in drafter.timeline(process).firsts:
                distinct.add(mark)
                by_symbol[drafter.invoker.subject(call).id][_manner(call)].append((process, call))
    ranked = {symbol: _pick(list(groups.values()), drafter, keep_all) for symbol, groups in by_symbol.items()}
    return ranked, obstacles


def _pick(groups: list[list[tuple[Process, Call]]], drafter: Drafter, keep_all: bool) -> list[Candidate]:
    """Take turns among the ways in which calls went. A call that was the first to take some branch always counts."""
    columns = []
    for group in groups:
        column = [
            Candidate(p, call, _depth(p, call), call.id in drafter.timeline(p).firsts, len(group))
            for p, call in _spread_out(group)
        ]
        columns.append(sorted(column, key=lambda candidate: (candidate.call.quality != "whole", candidate.depth)))
    columns.sort(key=lambda column: column[0].depth)
    picked: list[Candidate] = []
    for candidate in filter(None, chain.from_iterable(zip_longest(*columns))):
        is_first = candidate.is_first and (candidate.depth < 2 or len(picked) < 2 * _PER_FUNCTION[2])
        if keep_all or is_first or len(picked) < _PER_FUNCTION[candidate.depth]:
            picked.append(candidate)
    return picked


def _depth(process: Process, call: Call) -> int:
    if call.outermost:
        return 0
    parent = process.calls.get(call.parent)
    return 1 if parent is None or parent.outermost or parent.wraps == call.symbol else 2


def _spread_out(group: list[tuple[Process, Call]]) -> list[tuple[Process, Call]]:
    """The first few, which have short histories, then calls from all over the run."""
    rest = range(3, len(group))
    return group[:3] + [group[at] for at in sorted(rest, key=lambda at: f"{at:016b}"[::-1])]


def _without_serials(call: Call) -> bytes:
    def anonymous(part: object) -> object:
        return (part.type, part.fields) if isinstance(part, Instance | Foreign) else part

    given = (call.symbol, call.receiver, call.args, call.state, call.result, call.raised, call.closure, call.yielded)
    return fingerprint(rewrite(tuple(None if part is UNSET else part for part in given), anonymous))


def _manner(call: Call) -> bytes:
    raised = call.raised and call.raised.type
    shapes = [(name, _shape(value)) for name, value in call.args]
    filled = sorted(filled_parts(call.result)) if call.outermost else ()
    return fingerprint((call.symbol, call.branches, raised, shapes, _shape(call.result), _shape(call.receiver), filled))


def _shape(value: object) -> object:
    match value:
        case None | bool():
            return value
        case int() | float():
            return type(value).__name__, (value > 0) - (value < 0)
        case str():
            return "text", bool(value)
        case Items():
            return value.kind, min(len(value.items), 2)
        case Table():
            return [key for key, _ in value.entries[:6] if isinstance(key, str)]
        case Instance() | Foreign():
            return value.type
        case Known():
            return value.kind
        case Closure():
            return value.symbol
    return type(value).__name__
