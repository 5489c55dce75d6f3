"""Finds which of a scenario's calls were made in the block of a context manager."""

from typing import NamedTuple

from testcarve.carve.invoking import Invoker
from testcarve.carve.timeline import Timeline
from testcarve.model.trace import Call
from testcarve.model.values import Instance

_ENDS = ("enter", "exit")


class Placed(NamedTuple):
    call: Call
    start: int  # for a manager, the tick at which its block opened
    depth: int  # how many blocks lie around it


def in_blocks(calls: list[Call], timeline: Timeline, invoker: Invoker) -> list[Placed]:
    """A block's manager comes after the calls inside it. An `exit` then stands for its `enter` too."""
    last, chosen = calls[-1], {call.id: call for call in calls}
    starts = {call.id: call.id for call in calls if "with" in invoker.subject(call).drive}
    receivers = {c.receiver.id for c in calls if isinstance(c.receiver, Instance) and invoker.subject(c).role in _ENDS}
    for entry, leaving in (pair for serial in receivers for pair in _pairs(timeline.calls_on(serial), invoker)):
        gives_itself = entry.result is None or getattr(entry.result, "id", 0) == getattr(entry.receiver, "id", 1)
        is_whole = leaving.end < last.id or (leaving is last and invoker.thrown_into(last) is not None)
        if gives_itself and is_whole and (entry.id in chosen or leaving.id in chosen):
            chosen.pop(entry.id, None)
            chosen[leaving.id], starts[leaving.id] = leaving, entry.id
    ordered = sorted(chosen.values(), key=lambda call: (call is last, call.end)) if starts else calls
    return [
        Placed(c, starts.get(c.id, c.id), sum(start < c.id and c.end < chosen[at].end for at, start in starts.items()))
        for c in ordered
    ]


def _pairs(calls: list[Call], invoker: Invoker) -> list[tuple[Call, Call]]:
    entered, pairs = [], []
    for call in sorted(calls, key=lambda call: call.id):
        if (role := invoker.subject(call).role) == "enter":
            entered.append(call)
        elif role == "exit" and entered:
            pairs.append((entered.pop(), call))
    return pairs
