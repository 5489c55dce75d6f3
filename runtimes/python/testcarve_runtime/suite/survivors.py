"""Finds the project's objects that outlive a test, and so can carry something over to the next."""

from __future__ import annotations

import gc
import sys
from collections import defaultdict
from collections.abc import Callable
from time import thread_time
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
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

_Prints = dict[str, tuple[int, ...]]


class Survivors:
    """Notes each `path::Class.field` that is `filled`, seen to be `altered`, or `stocked` in the class itself.

    It also notes by which variables and fixtures the instances of each class are `held`.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._clock = tracker, thread_time
        self._kinds: dict[int, tuple[Kind, list[str]]] = {}
        self._paths: dict[str, str] = {}
        self._before: dict[int, tuple[Callable[[], object], _Prints]] = {}
        self._noted: set[tuple[str, ...]] = set()
        self._spent = self._last_cost = 0.0

    def look(self) -> None:
        started, now = self._clock(), {}
        modules = ((path, vars(sys.modules[name])) for name in list(sys.modules) if (path := self._path_of(name)))
        roots = {f"state:{path}::{n}": value for path, names in modules for n, value in names.items() if n[:2] != "__"}
        walk, news = Walk(roots, self._is_own), []
        for thing in walk.instances:
            kind = self._kinds[identity(type(thing))][0]
            state = [*(() if issubclass(kind.cls, type) else kind.state(thing)), ("", thing)]
            prints = {name: _fingerprint(value) for name, value in state}
            alive, before = self._before.get(identity(thing), (lambda: None, {}))
            is_same = alive() is not None
            now[identity(thing)] = alive if is_same else _watch(thing), prints
            if not is_same or prints != before:
                news.append(thing)
                self._note("altered", thing, [name for name in prints if is_same and prints[name] != before.get(name)])
                self._note("filled", thing, [name for name, found in prints.items() if found])
        for cls in walk.classes:
            fields = [name for name, value in namespace(cls).items() if _holds_something(value)]
            self._tracker.note("stocked", *(f"{self._kinds[identity(cls)][1][0]}.{field}" for field in fields))
        self._note_holders(walk, news)
        self._before, self._last_cost = now, self._clock() - started
        self._spent += self._last_cost

    def look_if_cheap(self) -> None:
        """A cache may be emptied again before the end."""
        if self._spent + self._last_cost < _FREE_SECONDS + _SHARE_OF_TIME * self._clock():
            self.look()

    def look_into_fixture(self, context: str, *values: object) -> None:
        """They may be gone before the end, so any of their fields is taken to change."""
        walk = Walk({f"context:{context}": values}, self._is_own)
        for thing in walk.instances:
            self._note("altered", thing, [_ANY])
        self._note_holders(walk, walk.instances)

    def _note(self, what: str, thing: object, fields: list[str]) -> None:
        classes = self._kinds[identity(type(thing))][1]
        if (key := (what, classes[0], *fields)) not in self._noted:
            self._noted.add(key)
            self._tracker.note(what, *(f"{name}.{field}" for name in classes for field in fields))

    def _note_holders(self, walk: Walk, things: list[object]) -> None:
        by_class = defaultdict(list)
        for thing in things:
            for name in self._kinds[identity(type(thing))][1]:
                by_class[name].append(thing)
        found = walk.roots_of(by_class)
        self._tracker.note("held", *(f"{name}\n{root}" for name, roots in found.items() for root in roots))
        self._tracker.note("filled", *([] if walk.is_whole else [_ANY]))

    def _path_of(self, module: str) -> str:
        file = module_file(module)
        if file not in self._paths:
            origin = self._tracker.origins[file or "<unknown>"]
            self._paths[file] = origin.name if origin.kind is PROJECT else ""
        return self._paths[file]

    def _is_own(self, cls: type) -> bool:
        """It or one of its bases."""
        if identity(cls) not in self._kinds:
            paths = ((self._path_of(module_of(base)), _name_of(base)) for base in lineage(cls))
            if names := [f"{path}::{name.replace('<locals>.', '')}" for path, name in paths if path]:
                self._kinds[identity(cls)] = Kind(cls, lambda module: (module, "project")), names
        return identity(cls) in self._kinds


def _fingerprint(value: object) -> tuple[int, ...]:
    """It sees into a container, and the size of each container in that. It is empty if the value is."""
    if value is None or value is False:
        return ()
    if not issubclass(type(value), _CONTAINERS):
        return (identity(value),)
    inner = gc.get_referents(value)
    sizes = (len(each) for each in inner if type(each) in _CONTAINERS)
    return (len(inner), sum(map(identity, inner)), sum(sizes)) if inner else ()


def _holds_something(value: object) -> bool:
    kind = type(value)
    return kind not in _NO_STORES and any(part is not kind for part in gc.get_referents(value))


def _watch(thing: object) -> Callable[[], object]:
    """Tells whether it is still there, so that another at its address is not taken for it."""
    try:
        return ref(thing)
    except TypeError:
        return lambda: True
