"""Finds the project's objects that outlive a test, and so can carry something over to the next."""

from __future__ import annotations

import gc
import sys
from collections import defaultdict
from collections.abc import Callable
from time import monotonic, thread_time
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any
from weakref import ref

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import Kind, lineage, module_file, module_of, namespace
from testcarve_runtime.suite.heap import Walk
from testcarve_runtime.suite.origins import PROJECT
from testcarve_runtime.suite.tracker import Tracker

_FREE_SECONDS, _SHARE_OF_TIME = 0.03, 0.01
_ANY = "*"
_CONTAINERS = (dict, list, set)
_NO_STORES = (FunctionType, property, classmethod, staticmethod, tuple, GetSetDescriptorType, MemberDescriptorType)
_name_of = vars(type)["__qualname__"].__get__

_Prints = dict[str, int | tuple[int, ...]]


class Survivors:
    """Notes each `path::Class.field` that is `filled`, seen to be `altered`, or `stocked` in the class itself.

    It also notes by which variables and fixtures the instances of each class are `held`.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._clock, self._wall_clock = tracker, thread_time, monotonic
        self._classes: dict[int, tuple[type, list[str]]] = {}  # the project's own, with the names of it and its bases
        self._kinds: dict[int, Kind] = {}
        self._paths: dict[str, str] = {}
        self._before: dict[int, tuple[Callable[[], object], _Prints]] = {}
        self._noted: set[tuple[str, ...]] = set()
        self._spent = self._last_cost = self._not_before = 0.0

    def look(self) -> None:
        """A walk makes many lists and no garbage, and would bring on a collection of the whole heap."""
        collects = gc.isenabled()
        gc.disable()
        try:
            self._look()
        finally:
            if collects:
                gc.enable()

    def _look(self) -> None:
        started, now = self._clock(), {}
        modules = ((path, vars(sys.modules[name])) for name in list(sys.modules) if (path := self._path_of(name)))
        roots = {f"state:{path}::{n}": value for path, names in modules for n, value in names.items() if n[:2] != "__"}
        walk, news = Walk(roots, self._is_own), []
        for thing in walk.instances:
            prints = _fingerprints([*self._state(thing), ("", thing)])
            alive, before = self._before.get(identity(thing), (lambda: None, {}))
            is_same = alive() is not None
            now[identity(thing)] = alive if is_same else _watch(thing), prints
            if not is_same or prints != before:
                news.append(thing)
                if is_same:
                    self._note("altered", thing, [name for name in prints if prints[name] != before.get(name)])
                self._note("filled", thing, [name for name, found in prints.items() if found])
        stocked = []
        for cls in walk.classes:
            fields = [name for name, value in namespace(cls).items() if _holds_something(value)]
            stocked += [f"{self._classes[identity(cls)][1][0]}.{field}" for field in fields]
        self._tracker.note("stocked", *stocked)
        self._note_holders(walk, news)
        self._before, self._last_cost = now, self._clock() - started
        self._spent += self._last_cost

    def look_if_cheap(self) -> None:
        """A cache may be emptied again before the end."""
        if self._wall_clock() < self._not_before:  # the thread's clock is never faster, and is dearer to read
            return
        to_wait = (self._spent + self._last_cost - _FREE_SECONDS) / _SHARE_OF_TIME - self._clock()
        if to_wait < 0:
            self.look()
        else:
            self._not_before = self._wall_clock() + to_wait

    def look_into_fixture(self, context: str, *values: object) -> None:
        """They may be gone before the end, so any of their fields is taken to change."""
        walk = Walk({f"context:{context}": values}, self._is_own)
        for thing in walk.instances:
            self._note("altered", thing, [_ANY])
        self._note_holders(walk, walk.instances)

    def _note(self, what: str, thing: object, fields: list[str]) -> None:
        classes = self._classes[identity(type(thing))][1]
        if (key := (what, classes[0], *fields)) not in self._noted:
            self._noted.add(key)
            self._tracker.note(what, *(f"{name}.{field}" for name in classes for field in fields))

    def _note_holders(self, walk: Walk, things: list[object]) -> None:
        by_class = defaultdict(list)
        for thing in things:
            for name in self._classes[identity(type(thing))][1]:
                by_class[name].append(thing)
        found = walk.roots_of(by_class)
        self._tracker.note("held", *(f"{name}\n{root}" for name, roots in found.items() for root in roots))
        self._tracker.note("filled", *([] if walk.is_whole else [_ANY]))

    def _state(self, thing: object) -> list[tuple[str, object]]:
        cls = type(thing)
        if identity(cls) not in self._kinds:
            self._kinds[identity(cls)] = Kind(cls, lambda module: (module, "project"))
        return [] if issubclass(cls, type) else self._kinds[identity(cls)].state(thing)

    def _path_of(self, module: str) -> str:
        file = module_file(module)
        if file not in self._paths:
            origin = self._tracker.origins[file or "<unknown>"]
            self._paths[file] = origin.name if origin.kind is PROJECT else ""
        return self._paths[file]

    def _is_own(self, cls: type) -> bool:
        """It or one of its bases."""
        if identity(cls) not in self._classes:
            paths = ((self._path_of(module_of(base)), _name_of(base)) for base in lineage(cls))
            if names := [f"{path}::{name.replace('<locals>.', '')}" for path, name in paths if path]:
                self._classes[identity(cls)] = cls, names
        return identity(cls) in self._classes


def _fingerprints(state: list[tuple[str, Any]]) -> _Prints:
    """Each sees into a container, and the size of each container in that. It is false if the value is empty."""
    prints: _Prints = {}
    for name, value in state:
        kind = type(value)
        if value is None or value is False or ((kind is dict or kind is list or kind is set) and not value):
            prints[name] = 0
        elif not issubclass(kind, _CONTAINERS):
            prints[name] = identity(value)
        else:
            inner = gc.get_referents(value)
            sizes = [len(each) for each in inner if type(each) in _CONTAINERS]
            prints[name] = (len(inner), sum(map(identity, inner)), sum(sizes)) if inner else 0
    return prints


def _holds_something(value: object) -> bool:
    kind = type(value)
    return kind not in _NO_STORES and any(part is not kind for part in gc.get_referents(value))


def _watch(thing: object) -> Callable[[], object]:
    """Tells whether it is still there, so that another at its address is not taken for it."""
    try:
        return ref(thing)
    except TypeError:
        return lambda: True
