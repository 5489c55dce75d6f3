"""Finds the project's objects that outlive a test, and so can carry something over to the next."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from time import thread_time
from types import CodeType, FrameType, FunctionType, ModuleType
from weakref import ref

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import Kind, lineage, module_file, module_of, namespace
from testcarve_runtime.suite.origins import PROJECT
from testcarve_runtime.suite.tracker import Tracker

_MOST_OBJECTS = 300_000
_FREE_SECONDS, _SHARE_OF_TIME = 0.04, 0.01
_ANY = "*"
_CONTAINERS = (dict, list, set)
_name_of = vars(type)["__qualname__"].__get__


class Survivors:
    """Notes, as `path::Class.field`, which of their fields are `filled`, and which are seen to be `altered`."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._kinds: dict[int, tuple[Kind | None, list[str]]] = {}
        self._before: dict[int, tuple[Callable[[], object] | None, dict[str, tuple[int, ...]]]] = {}
        self._noted: set[tuple[str, ...]] = set()
        self._spent = self._last_cost = 0.0

    def look(self) -> None:
        started, now = thread_time(), {}
        for thing in self._instances(self._module_values()):
            kind, names = self._kind(type(thing))
            fields = [*(kind.state(thing) if kind and not issubclass(kind.cls, type) else ()), ("", thing)]
            prints = {name: _fingerprint(value) for name, value in fields}
            alive, before = self._before.get(identity(thing), (None, {}))
            is_same = alive is not None and alive() is not None
            now[identity(thing)] = alive if is_same else _watch(thing), prints
            if not is_same or prints != before:
                self._note("altered", names, [name for name in prints if is_same and prints[name] != before.get(name)])
                self._note("filled", names, [name for name, found in prints.items() if found])
        self._before, self._last_cost = now, thread_time() - started
        self._spent += self._last_cost

    def look_if_cheap(self) -> None:
        """A cache may be emptied again before the end."""
        if self._spent + self._last_cost < _FREE_SECONDS + _SHARE_OF_TIME * thread_time():
            self.look()

    def look_into_fixture(self, *values: object) -> None:
        """They may be gone before the end, so any of their fields is taken to change."""
        for thing in self._instances(values):
            self._note("altered", self._kind(type(thing))[1], [_ANY])

    def _note(self, what: str, classes: list[str], fields: list[str]) -> None:
        if (key := (what, classes[0], *fields)) not in self._noted:
            self._noted.add(key)
            self._tracker.note(what, *(f"{name}.{field}" for name in classes for field in fields))

    def _path_of(self, module: str) -> str:
        origin = self._tracker.origins[module_file(module) or "<unknown>"]
        return origin.name if origin.kind is PROJECT else ""

    def _module_values(self) -> list[object]:
        return [
            value for name in list(sys.modules) if self._path_of(name) for value in vars(sys.modules[name]).values()
        ]

    def _kind(self, cls: type) -> tuple[Kind | None, list[str]]:
        """With the names of the project's classes among its bases."""
        if identity(cls) not in self._kinds:
            paths = ((self._path_of(module_of(base)), _name_of(base)) for base in lineage(cls))
            names = [f"{path}::{name.replace('<locals>.', '')}" for path, name in paths if path]
            if not names:
                return None, []
            self._kinds[identity(cls)] = Kind(cls, lambda module: (module, "project")), names
        return self._kinds[identity(cls)]

    def _instances(self, roots: Iterable[object]) -> Iterator[object]:
        waiting = list(roots)
        seen: set[int] = set()
        owners: dict[int, bool | None] = {}  # of each type: whether it is the project's; None for a dead end
        while waiting and len(seen) < _MOST_OBJECTS:
            thing = waiting.pop()
            if not gc.is_tracked(thing) or identity(thing) in seen:
                continue
            seen.add(identity(thing))
            kind = type(thing)
            if identity(kind) not in owners:
                owners[identity(kind)] = None if _is_dead_end(kind) else bool(self._kind(kind)[1])
            if owners[identity(kind)]:
                yield thing
            if type(thing) is FunctionType:
                waiting += thing.__closure__, vars(thing)
            elif issubclass(kind, type):
                waiting += namespace(thing).values() if self._path_of(module_of(thing)) else ()  # type: ignore[arg-type]
            elif owners[identity(kind)] is not None:
                waiting += gc.get_referents(thing)
        if waiting:
            self._tracker.note("filled", _ANY)


def _fingerprint(value: object) -> tuple[int, ...]:
    """It sees into a container, and the size of each container in that. It is empty if the value is."""
    if value is None or value is False:
        return ()
    if not issubclass(type(value), _CONTAINERS):
        return (identity(value),)
    inner = gc.get_referents(value)
    sizes = (len(each) for each in inner if type(each) in _CONTAINERS)
    return (len(inner), sum(map(identity, inner)), sum(sizes)) if inner else ()


def _watch(thing: object) -> Callable[[], object]:
    """Tells whether it is still there, so that another at its address is not taken for it."""
    try:
        return ref(thing)
    except TypeError:
        return lambda: True


def _is_dead_end(kind: type) -> bool:
    """The runner's objects lead to every test's arguments and failures. Its marks hold only the project's own."""
    module = module_of(kind)
    is_the_runners = module.startswith(("_pytest.", "pluggy", "logging")) and "mark" not in module
    return is_the_runners or issubclass(kind, (ModuleType, FrameType, CodeType))
