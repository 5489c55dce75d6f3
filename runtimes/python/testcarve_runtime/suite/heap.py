"""Walks from some roots to the objects of the project's classes, without running any of their code."""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import module_of, namespace

_MOST_OBJECTS = 300_000


class Walk:
    def __init__(self, roots: Mapping[str, object], is_own: Callable[[type], bool]) -> None:
        self.instances: list[object] = []
        self.classes: list[type] = []
        self._roots = roots
        self._holders: dict[int, list[int]] = {identity(value): [] for value in roots.values()}
        holders, is_tracked, referents = self._holders, gc.is_tracked, gc.get_referents
        waiting: list[Any] = list({identity(value): value for value in roots.values() if is_tracked(value)}.values())
        kinds: dict[int, bool | None] = {}  # whether it is the project's; None for a dead end
        addresses = list(map(identity, waiting))
        # They grow as we go, and keep all alive, so that no address is used twice.
        for thing, holder in zip(waiting, addresses, strict=True):
            if len(waiting) > _MOST_OBJECTS:
                break
            kind = type(thing)
            parts: Iterable[object] = ()
            if kind is dict:
                parts = referents(thing)
            elif kind is list or kind is tuple or kind is set:
                parts = tuple(thing)
            elif kind is FunctionType:
                parts = *(thing.__closure__ or ()), *vars(thing).values()
            else:
                if (address := identity(kind)) not in kinds:
                    kinds[address] = None if _is_dead_end(kind) else is_own(kind)
                if kinds[address]:
                    self.instances.append(thing)
                if not issubclass(kind, type):
                    parts = () if kinds[address] is None else referents(thing)
                elif is_own(thing):
                    self.classes.append(thing)
                    parts = namespace(thing).values()
            for part in filter(is_tracked, parts):
                if (address := identity(part)) in holders:
                    holders[address].append(holder)
                else:
                    holders[address] = [holder]
                    waiting.append(part)
                    addresses.append(address)
        self.is_whole = len(waiting) <= _MOST_OBJECTS

    def roots_of(self, groups: Mapping[str, list[object]]) -> dict[str, list[str]]:
        """For each group, the roots that hold one of its objects."""
        held: dict[int, int] = defaultdict(int)
        for number, things in enumerate(groups.values()):
            for thing in things:
                held[identity(thing)] |= 1 << number
        waiting = dict.fromkeys(held)
        while waiting:
            below, waiting = waiting, {}
            for part in below:
                for holder in self._holders[part]:
                    if held[part] & ~held[holder]:
                        held[holder] |= held[part]
                        waiting[holder] = None
        holding = [(name, held[identity(value)]) for name, value in self._roots.items() if held[identity(value)]]
        return {group: [name for name, bits in holding if bits >> at & 1] for at, group in enumerate(groups)}


def _is_dead_end(kind: type) -> bool:
    """The runner's objects lead to every test's arguments and failures. Its marks hold only the project's own."""
    module = module_of(kind)
    is_the_runners = module.startswith(("_pytest.", "pluggy", "logging")) and "mark" not in module
    return is_the_runners or issubclass(kind, (ModuleType, FrameType, CodeType))
