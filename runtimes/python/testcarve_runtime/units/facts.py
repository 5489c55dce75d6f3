"""What a reading says of its unit, once it is known which names are local."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import Any

from testcarve_runtime.outline import dotted
from testcarve_runtime.units.aliases import is_named, root_of
from testcarve_runtime.units.changing import CHANGING_METHODS, holder_of, through_calls
from testcarve_runtime.units.reading import COMPUTED, Reading

_HARMLESS_CALLS = frozenset({*CHANGING_METHODS, "get", "items", "keys", "values"})
_CHECKS = ("assert", "raises", "warns", "fail", "deprecated_call", "expect", "verify", "check")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__init_subclass__")
_OF_A_CLASS = ("cls", "mcs", "mcls", "klass", "metacls")
_NOT_FRESH = (ast.Name, ast.Attribute, ast.BoolOp, ast.IfExp)
_YIELDS = (ast.Yield, ast.YieldFrom)


class Scope:
    """A function. Its `outer` is the one that it lies in."""

    def __init__(self, name: str, node: Any, reading: Reading, outer: Scope | None, is_method: bool) -> None:
        self.name, self.reading, self.outer, self.node = name, reading, outer, node
        args = node.args
        ordered = [arg.arg for arg in (*args.posonlyargs, *args.args)]
        others = [arg.arg for arg in (args.vararg, args.kwarg, *args.kwonlyargs) if arg]
        is_static = any(dotted(decorator) == "staticmethod" for decorator in node.decorator_list)
        self.receiver = ordered[0] if is_method and ordered and not is_static else ""
        self.parameters = {*ordered, *others} - {self.receiver}
        defaults = [*zip(reversed(ordered), reversed(args.defaults), strict=False)]
        defaults += zip((arg.arg for arg in args.kwonlyargs), args.kw_defaults, strict=True)
        self.kept = {name for name, value in defaults if value is not None and type(value) is not ast.Constant}

    def owner_of(self, name: str) -> Scope | None:
        """None for a name of the module, and for one that is imported."""
        declared = self.reading.declared.get(name)
        if declared is ast.Global or any(name == imported for imported, _, _ in self.reading.imports):
            return None
        if not declared and (name in self.reading.bound or name in self.parameters or name == self.receiver):
            return self
        return self.outer.owner_of(name) if self.outer else None

    def imports(self) -> list[tuple[str, str, str]]:
        used = set(map(_root, self.reading.chains))
        return self.reading.imports + [each for each in self._inherited() if each[0] in used]

    def _inherited(self) -> list[tuple[str, str, str]]:
        return self.outer.reading.imports + self.outer._inherited() if self.outer else []


def _root(chain: str) -> str:
    return chain.partition(".")[0].removesuffix("[]")


def _callees(calls: Iterable[ast.Call]) -> Iterator[str]:
    return filter(None, (through_calls(call.func) for call in calls))


def _shared(reading: Reading) -> dict[str, Any]:
    attributes = reading.attributes | {name for _, name in reading.first_attributes}
    return {"attributes": sorted(attributes), "texts": sorted(reading.texts)}


def _changed(reading: Reading) -> Iterator[tuple[str, str, ast.AST | None]]:
    """The source of each object that is changed, `.name` or `[]`, and the value."""
    for node, how, value in reading.changed:
        yield from ((source, how, value) for source in reading.variables.sources(node) if source[0] != "*")


def _acts(reading: Reading) -> set[str]:
    """Also under each other name that the receiver has."""
    methods = (call.func for call in reading.acts if type(call.func) is ast.Attribute)
    others = ((source, method.attr) for method in methods for source in reading.variables.sources(method.value))
    return {*_callees(reading.acts), *(f"{source}.{name}" for source, name in others if is_named(source))}


def _handed_over(reading: Reading) -> set[str]:
    """The sources of the receivers and arguments of calls that are made for their effect."""
    receivers = [call.func.value for call in reading.acts if type(call.func) is ast.Attribute]
    arguments = (part for call in reading.acts for part in (*call.args, *(k.value for k in call.keywords)))
    return {source for node in (*receivers, *arguments) for source in reading.variables.sources(node)}


def statement_facts(reading: Reading) -> dict[str, Any]:
    given = (holder_of(part) for call in reading.calls for part in (*call.args, *(k.value for k in call.keywords)))
    changed, handed = [(source, how) for source, how, _ in _changed(reading)], _handed_over(reading)
    written = (*(holder for holder, _ in reading.changes), *(each + how for each, how in changed if is_named(each)))
    passed = (*given, *reading.aliases.values(), *filter(is_named, (each.lstrip("*") for each in handed)))
    reached = (*(each for each, _ in changed), *(each for each in handed if each[0] != "*" and each.endswith("[]")))
    return _shared(reading) | {
        "binds": sorted(reading.bound | {name for name, _, _ in reading.imports if name}),
        "reads": sorted(reading.chains),
        "imports": reading.imports,
        "calls": sorted(set(_callees(reading.calls))),
        "acts": sorted(_acts(reading)),
        "passes": sorted({name.removesuffix("[]") for name in passed if name}),
        "writes": sorted({holder.removesuffix("[]") for holder in written}),
        "reaches": sorted({each for each in reached if not is_named(each)}),
        "holds": sorted({each for name in reading.bound for each in reading.variables.behind(name)}),
    }


def function_facts(scope: Scope) -> dict[str, Any]:
    reading = scope.reading

    def outer(chains: Iterable[str]) -> list[str]:
        return sorted({chain for chain in chains if scope.owner_of(root_of(chain)) is None})

    changes = list(_lasting_changes(scope))
    members = [call.func.attr if type(call.func) is ast.Attribute else dotted(call.func) for call in reading.calls]
    traits = {
        "generator": not reading.kinds.isdisjoint(_YIELDS),
        "checks": not reading.kinds.isdisjoint((ast.Assert, ast.Raise))
        or any(name and name.lstrip("_").startswith(_CHECKS) for name in members),
        "setter": any(value and not scope.parameters.isdisjoint(_names_in(value)) for _, value in changes),
        "answers": bool(reading.results),
        "hands_back": bool(reading.results)
        and all(dotted(each) in scope.parameters - reading.bound for each in reading.results),
        "reflects": _reflects(reading, members),
        "blind": bool(changes) and _tells_nothing(scope),
    }
    of_others = reading.attributes | {name for root, name in reading.first_attributes if root != scope.receiver}
    return _shared(reading) | {
        "own": sorted({name for _, name in reading.first_attributes} - of_others),
        "borrows": sorted(_borrowed(scope)),
        "tested": sorted(set(_tested(reading))),
        "reads": outer(reading.chains),
        "imports": scope.imports(),
        "calls": outer(_callees(reading.calls)),
        "acts": outer(_acts(reading)),
        "reaches": outer(source for source, _, _ in _changed(reading) if not is_named(source)),
        "holds": outer(source for result in reading.results for source in reading.variables.sources(result)),
        "writes": sorted({holder for holder, _ in changes}),
        "traits": [name for name, holds in traits.items() if holds],
    }


def _borrowed(scope: Scope) -> set[str]:
    """The fields of its receiver that get an object which others may hold too."""
    given = (holder for holder, value in scope.reading.changes if isinstance(value, _NOT_FRESH))
    return {holder.partition(".")[2] for holder in given if _root(holder) == scope.receiver and "[" not in holder}


def _tested(reading: Reading) -> Iterator[str]:
    """The attributes that a condition or a look-up depends on."""
    for part in (part for guard in reading.guards for part in ast.walk(guard)):
        if type(part) is ast.Attribute:
            yield part.attr
        elif type(part) is ast.Name and "." in reading.aliases.get(part.id, ""):
            yield reading.aliases[part.id].removesuffix("[]").rpartition(".")[2]
        elif type(part) is ast.Constant and type(part.value) is str and part.value in _fields_set(reading):
            yield part.value


def _fields_set(reading: Reading) -> set[str]:
    return {holder.removesuffix("[]").rpartition(".")[2] for holder, _ in reading.changes}


def _reflects(reading: Reading, called: list[str | None]) -> bool:
    """It may read an attribute whose name stands nowhere."""
    names = (call.args[1] for call in reading.calls if dotted(call.func) == "getattr" and len(call.args) > 1)
    is_computing = any(type(name) in COMPUTED or dotted(name) in reading.computed for name in names)
    attributes = {*reading.attributes, *(name for _, name in reading.first_attributes)}
    return is_computing or "__dict__" in attributes or not {"dir", "vars", "getmembers"}.isdisjoint(called)


def _names_in(node: ast.AST) -> Iterator[str]:
    return (part.id for part in ast.walk(node) if type(part) is ast.Name)


def _lasting_changes(scope: Scope) -> Iterator[tuple[str, ast.AST | None]]:
    """What a call may leave changed.

    That is a name of the module, `self:field`, `new:field` in a constructor, `class:field`, `cell:function` for the
    variables of a closure, `kept:` for what only the function itself reads, or `given:parameter`. A field
    that ends in [] is changed in place.
    """
    reading = scope.reading
    rebound = [
        (name, ast.Tuple([ast.Name(p, ast.Load()) for p in scope.parameters], ast.Load())) for name in reading.declared
    ]
    acts = [(f"{name.rpartition('.')[0]}[]", None) for name in _callees(reading.acts) if "." in name]
    aliased = [
        (source + how if is_named(source) else source, value)
        for source, how, value in _changed(reading)
        if "(" not in source
    ]
    for holder, value in (*reading.changes, *aliased, *(pair for pair in rebound if pair[0] in reading.bound)):
        yield from ((found, value) for found in _classify(scope, holder))
    for holder, _ in acts:  # what they do to a name of the module is judged where it is known what that name is
        yield from ((found, None) for found in _classify(scope, holder) if found.startswith("cell:"))


def _classify(scope: Scope, holder: str) -> Iterator[str]:
    root = _root(holder)
    if root in scope.reading.aliases and root != holder and scope.owner_of(root) is scope and root not in scope.kept:
        alias = scope.reading.aliases[root].removesuffix("[]")
        holder = alias + holder.removeprefix(root) if alias.endswith("__class__") else f"{alias}[]"
        root = _root(holder)
    owner, field = scope.owner_of(root), holder.removeprefix(root).removeprefix(".")
    if owner is None:
        yield from () if root in scope.reading.fleeting else [holder.removesuffix("[]")]
    elif root == owner.receiver:
        is_of_class = root in _OF_A_CLASS or field.startswith("__class__")
        first, dot, _ = field.removeprefix("__class__").removeprefix(".").partition(".")
        first += "[]" if dot else ""
        if owner.node.name not in _CONSTRUCTORS or _is_guarded(scope, holder):
            yield f"{'class' if is_of_class else 'self'}:{first}"
        elif first.endswith("[]") or field.startswith("__class__"):
            yield f"{'class' if is_of_class else 'new'}:{first}"
    elif owner is not scope:
        yield f"cell:{owner.name}"
    elif root in scope.kept or (
        root in scope.parameters and _is_returned(scope, holder) and _is_guarded(scope, holder)
    ):
        yield "kept:"
    elif root in scope.parameters:
        yield f"given:{root}"


def _is_returned(scope: Scope, holder: str) -> bool:
    reading = scope.reading
    stored = {dotted(value) for each, value in reading.changes if each == holder and type(value) is ast.Name}
    stored.update(name for name, alias in reading.aliases.items() if alias == holder)
    return any(holder_of(result) in (holder, *stored) for result in reading.results)


def _is_guarded(scope: Scope, holder: str) -> bool:
    """It is looked at first, as a thing is that is made only once."""
    root, wanted = _root(holder), holder.removesuffix("[]")
    for part in (part for guard in scope.reading.guards for part in ast.walk(guard)):
        if type(part) is ast.Call and dotted(part.func) in ("hasattr", "getattr") and root in _names_in(part):
            return True
        if type(part) is ast.Attribute and holder_of(part).removesuffix("[]") == wanted:
            return True
    return False


def _tells_nothing(scope: Scope) -> bool:
    """It only files its arguments away, so its callers cannot notice what else has been filed."""
    reading = scope.reading
    return (
        reading.kinds.isdisjoint((ast.Raise, ast.Assert, ast.Delete, ast.Await, *_YIELDS))
        and all(type(result) is ast.Name and result.id in scope.parameters for result in reading.results)
        and len({_root(holder) for holder, _ in reading.changes}) == 1
        and all(
            call.func.attr in _HARMLESS_CALLS - {"pop", "remove", "popitem"}
            if type(call.func) is ast.Attribute
            else dotted(call.func) in vars(builtins) and dotted(call.func) != "print"
            for call in reading.calls
        )
    )
