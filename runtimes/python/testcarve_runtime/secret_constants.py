"""Finds the variables of modules and classes, and the texts in them, without running any of the program's code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from .codes import identity
from .kinds import module_of, namespace

Route = tuple[str, ...]  # from a module, through classes, to a variable

_MOST_TEXTS = 100
_DEEPEST_CLASS = 4
_CONTAINERS = frozenset(map(identity, (list, tuple, set, frozenset, dict)))
_HOLDS_TEXT = _CONTAINERS | frozenset(map(identity, (str, bytes, type(None))))  # None: it may be set later
_MODULE_NAMES = namespace(ModuleType)["__dict__"].__get__


def names_of(owner: object) -> Mapping[Any, Any]:
    """The namespace of a module or a class. That of anything else counts as empty."""
    if issubclass(type(owner), ModuleType):
        return _MODULE_NAMES(owner)  # type: ignore[no-any-return]
    return namespace(owner) if issubclass(type(owner), type) else {}  # type: ignore[arg-type]


def variables(module: object, is_wanted: Callable[[str], bool]) -> Iterator[Route]:
    """Those with a wanted name that may hold text, in a module and in the classes that it defines."""
    home = names_of(module).get("__name__")
    owners: list[tuple[Route, object]] = [((), module)] if type(home) is str else []
    for route, owner in owners:
        for name, value in list(names_of(owner).items()):
            if identity(type(value)) in _HOLDS_TEXT:
                if type(name) is str and name[-2:] != "__" and is_wanted(name):
                    yield (*route, name)
            elif issubclass(type(value), type) and module_of(value) == home and len(route) < _DEEPEST_CLASS:
                owners += [((*route, name), value)] if type(name) is str else []


def value_at(module: object, route: Route) -> Any:
    for name in route:
        module = names_of(module).get(name)
    return module


def texts_in(value: Any, of_containers: bool) -> list[str | bytes]:
    """The value itself, or the items of a small container."""
    items = [value]
    if of_containers and identity(type(value)) in _CONTAINERS and len(value) <= _MOST_TEXTS:
        items = list(value.values() if type(value) is dict else value)
    return [item for item in items if type(item) is str or type(item) is bytes]


def assigned_literals(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Each name and literal of a module's source that are assigned outside its functions."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign):
            for target in child.targets if isinstance(child, ast.Assign) else [child.target]:
                if isinstance(target, ast.Name) and isinstance(child.value, ast.Constant):
                    yield target.id, child.value.value
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            yield from assigned_literals(child)
