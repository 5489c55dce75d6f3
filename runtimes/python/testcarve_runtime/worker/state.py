"""Notices changes to the state of objects and of the project's modules."""

from __future__ import annotations

from collections import deque
from enum import Enum
from itertools import count
from types import FunctionType
from typing import Any

from testcarve_runtime.kinds import is_class
from testcarve_runtime.world import World

_SCALARS = (type(None), bool, int, float, str, bytes, count)
_DEEPEST = 5


def summary(value: Any, world: World, seen: set[int] | None = None, depth: int = 0) -> Any:
    """Something that compares equal for as long as `value` is unchanged."""
    cls = type(value)
    if cls in _SCALARS:
        return repr(value) if cls in (float, count) else value
    seen = set() if seen is None else seen
    if id(value) in seen or depth > _DEEPEST:
        return cls
    seen.add(id(value))
    parts: list[Any] = []
    if issubclass(cls, dict):
        parts = list(dict.items(value))
    elif issubclass(cls, set | frozenset):
        return len(value)
    elif issubclass(cls, list | tuple | deque):
        parts = list(enumerate(next(base for base in (list, tuple, deque) if issubclass(cls, base)).__iter__(value)))
    elif cls is FunctionType:
        parts = list(enumerate([*(value.__defaults__ or ()), *map(_content, value.__closure__ or ())]))
    elif world.kind(cls).origin == "project" and not issubclass(cls, type):
        parts = world.kind(cls).state(value)
    else:
        return cls
    return [(key if type(key) in _SCALARS else None, summary(part, world, seen, depth + 1)) for key, part in parts]


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def module_state(modules: list[Any], world: World) -> dict[tuple[str, str], Any]:
    """Each module-level and class-level variable, by its owner and name."""
    state = {}
    for module in modules:
        owners = [(module.__name__, module)]
        for name, value in list(vars(module).items()):
            if is_class(value) and value.__module__ == module.__name__ and not issubclass(value, Enum):
                owners.append((f"{module.__name__}:{name}", value))
        for label, owner in owners:
            for name, value in list(vars(owner).items()):
                if not name.startswith("__"):
                    state[label, name] = summary(value, world)
    return state


def spoils(first: dict[tuple[str, str], Any], second: dict[tuple[str, str], Any]) -> bool:
    """Whether a change between two states is more than the filling of a private cache."""
    return any(
        not name.startswith("_") or first.get((owner, name)) not in (None, [], 0)
        for (owner, name), value in second.items()
        if first.get((owner, name)) != value
    )
