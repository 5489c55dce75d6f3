"""Pins what a scenario's calls asked of the clock, randomness, the environment and other programs."""

import posixpath
from collections import defaultdict

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve import clocks
from testcarve.carve.building import Builder, short_name
from testcarve.model.catalog import Catalog
from testcarve.model.scenarios import Clock, Patch, Seed, Variable
from testcarve.model.trace import Effect
from testcarve.model.values import Items, Known, StandIn, Value

_PATCHED = ("timer", "sleep", "random", "network", "process", "system")
_MOST_DRAWS = 6
_NOTICEABLE_SLEEP = 0.01


class Pins:
    def __init__(self, builder: Builder, catalog: Catalog, effects: list[Effect]) -> None:
        """`effects` are those of the whole scenario, since one patch answers for all of its steps."""
        self._builder = builder
        self._offset = clocks.local_offset(effects)
        draws = [e for e in effects if e.kind == "random" and e.target.startswith(catalog.seedable)]
        # A list of many draws is unreadable, and one that works in place, such as a shuffle, has no answer to give.
        is_seeded = len(draws) > _MOST_DRAWS or any(draw.answer is None for draw in draws)
        self._seeded = {draw.at for draw in draws if is_seeded}
        self._unpatched: dict[str, list[Effect]] = defaultdict(list)
        for effect in effects:
            if effect.kind in _PATCHED and effect.at not in self._seeded:
                self._unpatched[effect.via or effect.target].append(_rounded(effect))

    def add(self, effects: list[Effect]) -> None:
        """Add the steps that must come before a call with these effects."""
        done: set[tuple[str, str]] = set()
        for effect in effects:
            key = effect.kind, effect.via or effect.target
            if key not in done:
                done.add(key)
                self._add(effect, key[1])

    def _add(self, effect: Effect, place: str) -> None:
        steps, answer = self._builder.steps, effect.answer
        if effect.kind == "clock" and isinstance(answer, Known):
            steps.append(Clock(place.rpartition(".")[0], clocks.moment(effect, answer, self._offset), effect.at))
        elif effect.kind == "environment" and answer is not UNSET:
            steps.append(Variable(effect.target, self._builder.value(answer), effect.at))
        elif effect.kind == "arguments" and answer is not UNSET:
            if not any(isinstance(step, Patch) and step.target == place for step in steps):
                steps.append(Patch("", place, self._builder.value(_without_program_path(answer)), effect.kind))
        elif effect.at in self._seeded:
            steps.append(Seed(effect.at))
        elif (group := self._unpatched.pop(place, None)) and not _may_really_wait(group):
            wraps = effect.target.rpartition(".")[0] if effect.member else None
            stand_in = StandIn(self._builder.replies(group), wraps=wraps)
            name = self._builder.fresh_name("timer" if wraps else short_name(effect.target))
            steps.append(Patch(name, place, stand_in, effect.kind))


def _without_program_path(arguments: Value) -> Value:
    if not (isinstance(arguments, Items) and arguments.items and isinstance(program := arguments.items[0], str)):
        return arguments
    name = posixpath.basename(program) if posixpath.isabs(program) else program
    return replace(arguments, items=(name, *arguments.items[1:]))


def _rounded(effect: Effect) -> Effect:
    is_reading = effect.kind == "timer" and isinstance(effect.answer, float)
    return replace(effect, answer=round(effect.answer, 3)) if is_reading else effect  # type: ignore[arg-type]


def _may_really_wait(group: list[Effect]) -> bool:
    """Too short to notice, or cut off by a timeout, which no stand-in would let expire."""
    return all(map(_is_instant, group)) or any(effect.kind == "sleep" and effect.raised for effect in group)


def _is_instant(effect: Effect) -> bool:
    delay = effect.args[0] if effect.args else None
    return effect.kind == "sleep" and isinstance(delay, int | float) and delay < _NOTICEABLE_SLEEP
