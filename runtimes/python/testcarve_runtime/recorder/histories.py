"""Remembers the calls that made or changed each object, in case a call that is kept later needs them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from testcarve_runtime.world import World

Record = dict[str, Any]
Key = int | str  # an object's serial, or the name of a module-level variable

_OBJECTS = ("instance", "foreign", "closure")
_MOST_FOR_ONE = 200
_MOST_CALLS = 10_000


class Histories:
    def __init__(self, world: World) -> None:
        self._world = world
        self._calls: dict[Key, list[Record]] = {}  # the one that was changed longest ago comes first
        self._readers: dict[str, tuple[Any, Record]] = {}  # of each variable: its value, and the last call to see it
        self._size = 0

    def add(self, call: Record, makes_receiver: bool) -> None:
        """Nothing shows a variable after a call, so a change is put down to the last call that read it."""
        for name, value in call.get("state", ()):
            seen, reader = self._readers.get(name, (value, call))
            self._readers[name] = value, call
            if seen != value:
                self._file(name, reader)
        made = [call.get(field) for field in ("result", "yielded")]
        changed = [call.get("receiver" if makes_receiver else "receiver_after"), call.get("args_after")]
        new = {part["id"] for part in objects_in(made, nested=True)}
        for key in {part["id"] for part in objects_in(changed)} | (new and new - inputs_of(call)):
            self._file(key, call)
        if self._size > _MOST_CALLS:
            self._thin_out()

    def take(self, keys: Iterable[Key]) -> list[Record]:
        """All that lies behind these, in the order in which it ended. It is forgotten here."""
        found: dict[int, Record] = {}
        waiting = list(keys)
        while waiting:
            calls = self._calls.pop(waiting.pop(), [])
            self._size -= len(calls)
            for call in calls:
                if found.setdefault(call["id"], call) is call:
                    waiting += inputs_of(call)
        return sorted(found.values(), key=lambda call: call["end"])

    def _file(self, key: Key, call: Record) -> None:
        calls = self._calls[key] = self._calls.pop(key, [])
        calls.append(call)
        if len(calls) > _MOST_FOR_ONE:
            del calls[_MOST_FOR_ONE // 2]
            self._world.born.discard(key)
        else:
            self._size += 1

    def _thin_out(self) -> None:
        """Objects that have died go first, unless the history of a living one has them."""
        living = {serial for serial, _, weak in list(self._world._objects.values()) if not weak or weak() is not None}
        wanted: set[Key] = {key for key in self._calls if key in living or type(key) is str}
        wanted.update(*(inputs_of(call) for key in wanted for call in self._calls[key]))
        for key in sorted(self._calls, key=wanted.__contains__):
            if self._size <= _MOST_CALLS // 2:
                break
            self._size -= len(self._calls.pop(key))
            self._world.born.discard(key)


def inputs_of(call: Record) -> set[Key]:
    given = objects_in([call.get(field) for field in ("receiver", "args", "state")], nested=True)
    keys: set[Key] = {part["id"] for part in given} | {name for name, _ in call.get("state", ())}
    return keys | {call["closure"]} if "closure" in call else keys


def objects_in(value: Any, nested: bool = False) -> Iterator[Record]:
    """Without `nested`, those that lie inside other objects are left out."""
    stack = [value]
    while stack:
        part = stack.pop()
        if type(part) is list:
            stack += part
        elif type(part) is dict:
            if is_object := part.get("t") in _OBJECTS:
                yield part
            if nested or not is_object:
                stack += part.values()
