"""Which calls of a function are worth writing down, and how fully. All amounts are in snapshot nodes.

A short run is recorded whole. After that each function has an allowance, which goes further the nearer its calls are
to the outside, since those are the ones that become tests.
"""

from __future__ import annotations

from collections.abc import Iterable

from testcarve_runtime.recorder.calls import MODEST, ROOMY, OpenCall

CALL_COST = 25

# What the whole process has spent.
_WHOLE_RUN = 25_000  # up to here, it records every call
_TIGHT = 40_000  # from here, inner calls count for much more
_EXHAUSTED = 400_000

_ALLOWANCE = 60_000
_WEIGHTS = (1, 4, 60)  # by the number of project frames below the call
_INNER = len(_WEIGHTS) - 1
_LONG_RUN_INNER_WEIGHT = 300
_LONG_RUN_INNER_ROOM = 600
_LONG_RUN_ROOM_PER_OBJECT = 60
_LONG_RUN_QUESTIONS = 50
_FIRST_CALLS = 2  # the second is often the same class set up another way, whose tests need that history
_SECOND_WIND = 3
_MOST_WATCHED_CALLS = 1_000_000


def economise(call: OpenCall, process: int) -> None:
    """In a long run, leave out what no readable test could spell.

    A big object is rebuilt from its history, and its fields only show that it changed.
    """
    if process > _WHOLE_RUN or call.depth >= _INNER:
        call.bulky = call.probe.session.world.bulky
    if process > (_WHOLE_RUN if call.depth else _TIGHT):
        call.per_object = _LONG_RUN_ROOM_PER_OBJECT
    if process > _WHOLE_RUN and call.depth:
        call.most_questions = _LONG_RUN_QUESTIONS


class Allowance:
    """`process` is always what the whole process has spent so far."""

    def __init__(self, name: str, wanted: Iterable[str]) -> None:
        member = name.rpartition(".")[2]
        self.is_private = member.startswith("_") and not member.endswith("__")
        self.wanted = set(wanted)  # branches whose call an earlier recording lost
        self._spent = 0
        self._spent_outermost = 0
        self._grace = _FIRST_CALLS  # calls to record whatever they cost

    def room(self, depth: int, process: int) -> int:
        """The budget for each snapshot of a call."""
        if self.is_private:
            return MODEST
        if depth < _INNER or self.wanted:
            return ROOMY
        return MODEST if self._grace <= 0 else ROOMY if process <= _WHOLE_RUN else _LONG_RUN_INNER_ROOM

    def note_call(self) -> None:
        self._grace -= 1

    def give_second_wind(self) -> None:
        self._grace = _SECOND_WIND

    def charge(self, cost: int, depth: int, process: int) -> None:
        level = _INNER if self.is_private else min(depth, _INNER)
        weight = _LONG_RUN_INNER_WEIGHT if depth >= _INNER and process > _WHOLE_RUN else _WEIGHTS[level]
        if process > _TIGHT:
            weight *= 30 if process > _EXHAUSTED else 10 if depth else 6
        self._spent += cost * weight
        self._spent_outermost += 0 if level else cost * weight

    def is_spent(self, process: int) -> bool:
        return self._spent > _ALLOWANCE and self._grace <= 0 and process > _WHOLE_RUN

    def has_room_for_outermost(self) -> bool:
        """Heavy use inside the project must not hide the few calls from outside it, which later tests build on."""
        return not self.is_private and self._spent_outermost <= _ALLOWANCE

    def is_waiting(self, calls: int) -> bool:
        """Whether to go on watching calls, spent or not, for a wanted branch."""
        return bool(self.wanted) and calls < _MOST_WATCHED_CALLS
