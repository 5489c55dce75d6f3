"""Finds the project's classes whose instances outlive a test, and so can carry something over to the next."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, ModuleType

from testcarve_runtime.codes import identity
from testcarve_runtime.kinds import module_file
from testcarve_runtime.suite.origins import PROJECT
from testcarve_runtime.suite.tracker import Tracker

_MOST_OBJECTS = 300_000
_ALL = "*"
_name_of, _bases_of = (vars(type)[name].__get__ for name in ("__qualname__", "__mro__"))


def note_survivors(tracker: Tracker, roots: Iterable[object] | None = None) -> None:
    """Of what `roots` hold; by default, of what the project's modules hold."""

    def path_of(module: object) -> str:
        file = module_file(module) if type(module) is str else None
        return tracker.origins[file].name if file and tracker.origins[file].kind is PROJECT else ""

    if roots is None:
        roots = [value for name in list(sys.modules) if path_of(name) for value in vars(sys.modules[name]).values()]
    waiting, kinds = list(roots), {}
    seen: set[int] = set()
    while waiting and len(seen) < _MOST_OBJECTS:
        thing = waiting.pop()
        kind = type(thing)
        if not gc.is_tracked(thing) or identity(thing) in seen or issubclass(kind, (ModuleType, FrameType, CodeType)):
            continue
        seen.add(identity(thing))
        kinds[identity(kind)] = kind
        if type(thing) is FunctionType:
            waiting += thing.__closure__ or (), vars(thing), thing.__defaults__
        elif not issubclass(kind, type) or path_of(vars(thing).get("__module__")):
            waiting += () if _is_the_runners(kind) else gc.get_referents(thing)
    for base in {identity(base): base for kind in kinds.values() for base in _bases_of(kind)}.values():
        if path := path_of(vars(base).get("__module__")):
            tracker.note("survivor", f"{path}::{_name_of(base).replace('<locals>.', '')}")
    if waiting:
        tracker.note("survivor", _ALL)


def _is_the_runners(kind: type) -> bool:
    """Its objects lead to every test's arguments and failures. Marks and fixtures hold the project's own."""
    module = vars(kind).get("__module__")
    return type(module) is str and module.startswith(("_pytest.", "pluggy", "logging")) and "mark" not in module
