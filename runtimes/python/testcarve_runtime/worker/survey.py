"""Finds how a test may name and construct things."""

from __future__ import annotations

import importlib
import inspect
import sys
from types import ModuleType
from typing import Any

from testcarve_runtime.kinds import Kind, is_class
from testcarve_runtime.worker.modules import Modules

# A trace is data: of the library functions that it names, only these may be written into a test.
_HARMLESS_MODULES = {"builtins", "_operator", "math", "json", "statistics", "posixpath", "textwrap", "_heapq", "copy"}
_HARMFUL_BUILTINS = {"eval", "exec", "compile", "open", "__import__", "input", "breakpoint", "getattr", "setattr"}
_PARAMETER_KINDS = ("positional", "either", "rest", "named", "rest_named")
_SHARED_VALUES = (bool, int, float, str, bytes, tuple, frozenset, type(None))


def survey(modules: Modules, names: list[str]) -> dict[str, Any]:
    """`names` are those in the recordings."""
    unloadable = modules.load_all()
    own = {source["module"] for source in modules.sources.values()}
    public, constructors = {}, {}
    for home in modules.loaded():
        # A replay may come across classes and shared objects that no recorded value held.
        members = [(name, thing if is_class(thing) else type(thing)) for name, thing in vars(home).items()]
        names += [f"{home.__name__}:{name}" for name, cls in members if cls.__module__ in own]
    for name in names:
        module, _, path = name.partition(":")
        if module in unloadable:
            continue
        try:
            home = sys.modules[module] if module in own else importlib.import_module(module)
            top, *rest = path.split(".")
            thing = outer = getattr(home, top) if path else home
            for part in rest:
                thing = inspect.getattr_static(thing, part)
        except Exception:
            continue
        harmless = module in _HARMLESS_MODULES and top not in _HARMFUL_BUILTINS
        if module not in own and not harmless and not is_class(thing):
            continue
        if not any(part.startswith("_") for part in rest) and (spelt := public_name(home, top, outer)):
            rest += _way_to_callback(thing)
            public[name] = ".".join([f"./{spelt}" if spelt.partition(":")[0] in modules.scripts else spelt, *rest])
            if is_class(thing) and (module in own or Kind(thing, lambda m: (m, "library")).form != "class"):
                constructors[name] = _parameters(thing)
    hidden = [home.__name__ for home in modules.loaded() if _is_hidden(home)]
    return {"public": public, "constructors": constructors, "unloadable": unloadable, "hidden_modules": hidden}


def _is_hidden(module: ModuleType) -> bool:
    """Whether its package has given its name to something else, as `from .slug import slug` does."""
    package, _, name = module.__name__.rpartition(".")
    return package in sys.modules and vars(sys.modules[package]).get(name, module) is not module


def _way_to_callback(thing: Any) -> list[str]:
    """Calling a click command would parse the command line. Its function lies inside, behind click's own wrappers."""
    if not any(base.__module__ == "click.core" and base.__name__ == "Command" for base in type(thing).__mro__):
        return []
    way, function = ["callback"], thing.callback
    while getattr(function, "__globals__", {}).get("__name__") == "click.decorators":
        way, function = [*way, "__wrapped__"], function.__wrapped__
    return way


def public_name(home: ModuleType, name: str, thing: object) -> str | None:
    """The shortest way to it through the packages above its module, by names that are all public."""
    parts = home.__name__.split(".")
    if parts[-1] == "__main__" and name and not name.startswith("_"):  # no private module, for all its underscores
        return f"{home.__name__}:{name}"
    if not name:
        return None if any(part.startswith("_") for part in parts) else f"{home.__name__}:"
    places = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
    if type(thing) in _SHARED_VALUES:
        places = places[-1:]
    for place in [*places, parts[0].lstrip("_")]:
        names = vars(sys.modules[place]) if place in sys.modules else {}
        if any(part.startswith("_") for part in place.split(".")):
            continue
        # The package may only be importing it for its own use.
        exported = names.get("__all__") if place != home.__name__ else None
        aliases = [name] if name in names or type(thing) in _SHARED_VALUES else list(names)
        if name.startswith("_") and type(thing) not in _SHARED_VALUES:
            aliases = list(names)
        for alias in aliases:
            if names.get(alias, names) is thing and not alias.startswith("_") and alias in (exported or [alias]):
                return f"{place}:{alias}"
    return None


def _parameters(cls: type) -> list[dict[str, Any]]:
    try:
        parameters = inspect.signature(cls).parameters.values()
    except (TypeError, ValueError):
        return [{"name": "args", "kind": "rest", "optional": True}]
    return [
        {
            "name": parameter.name,
            "kind": _PARAMETER_KINDS[parameter.kind],
            "optional": parameter.default is not parameter.empty or "rest" in _PARAMETER_KINDS[parameter.kind],
        }
        | _plain_default(parameter.default)
        for parameter in parameters
    ]


def _plain_default(value: object) -> dict[str, Any]:
    return (
        {"default": value} if value is None or type(value) is bool or (type(value) is int and abs(value) < 1e9) else {}
    )
