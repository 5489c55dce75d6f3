"""Turns recorded values into ones that a test can build."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from string import Formatter

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve.loops import without_loops
from testcarve.carve.parts import public_parts, returned_texts
from testcarve.carve.stand_ins import replies
from testcarve.model.catalog import Catalog
from testcarve.model.scenarios import Assign, Let, Step
from testcarve.model.trace import Effect, Parameter, Type
from testcarve.model.values import (
    Access,
    Answer,
    Bound,
    Build,
    Bytes,
    Closure,
    Cut,
    Error,
    Foreign,
    Instance,
    Items,
    Known,
    Member,
    Named,
    Reply,
    Same,
    StandIn,
    Table,
    Value,
    Var,
    fingerprint,
)

Arguments = tuple[tuple[Value, ...], tuple[tuple[str, Value], ...]]


class UnbuildableError(Exception):
    """The message completes "it was skipped because …"."""


def short_name(name: str) -> str:
    return re.split(r"[:.]", name)[-1]


def snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()


class Builder:
    """Collects the steps of one scenario, and knows which variable holds each recorded object."""

    def __init__(self, catalog: Catalog, types: dict[str, Type], effects: Iterable[Effect] = ()) -> None:
        self.steps: list[Step] = []
        self.bound: dict[int, Var] = {}
        self.methods: dict[tuple[int, str], Var] = {}  # handed out by a proxy, by receiver and member
        self.texts: dict[
            str | Bytes, Var
        ] = {}  # what earlier calls returned, where later ones are to be given just that
        self.follows: set[str | Bytes] = set()  # the texts for which to do so
        self.own_types: dict[str, Type] = {}
        self.labels: dict[int, Var] = {}  # of the call at hand
        self.mentions: Counter[int] = Counter()  # an object that is met only once needs no variable
        self.replaced_closures: set[int] = set()  # by stand-ins
        self.inferred = False
        self.mends = False  # set public fields that the steps so far do not account for
        self._catalog, self._types = catalog, types
        self._effects = [effect for effect in effects if effect.kind == "object"]
        self._asked = {effect.on for effect in self._effects}
        self._names: Counter[str] = Counter()
        self._last_seen: dict[int, dict[str, bytes]] = {}
        self._building: set[int] = set()
        self._returned_lists: dict[Items, Var] = {}  # by their items, as a test would reach each

    def fresh_name(self, hint: str) -> str:
        name = snake_case(hint) or "value"
        self._names[name] += 1
        return name if self._names[name] == 1 else self.fresh_name(f"{name}_{self._names[name]}")

    def let(self, hint: str, value: Value) -> Var:
        self.steps.append(Let(name := self.fresh_name(hint), value))
        return Var(name)

    def name(self, name: str) -> str:
        """How a test names a class, function or variable."""
        if name in self._catalog.public:
            return self._catalog.public[name]
        declared = self._types.get(name)
        if declared is None or declared.origin != "outside":
            raise UnbuildableError(f"it needs {short_name(name)}, which has no public name")
        bases = [self._catalog.public[base] for base in declared.bases if base in self._catalog.public]
        self.own_types[name] = replace(declared, bases=tuple(bases[:1]))
        return name

    def argument(self, value: Value, hint: str) -> Value:
        """What the call might change gets a variable, so that it can be checked afterwards."""
        built = self.value(value, hint)
        is_mutable = isinstance(built, Table | Build | Known) or (isinstance(built, Items) and built.kind != "tuple")
        if not is_mutable or getattr(built, "kind", "") == "slice":
            return built
        variable = self.let(hint, built)
        if isinstance(value, Instance):
            self.bound[value.id] = variable
        return variable

    def value(self, value: Value, hint: str = "value") -> Value:
        match value:
            case str() | Bytes() if value in self.texts:
                return self.texts[value]
            case Items() | Table() | Known():
                opened, loops = without_loops(value, value.label) if value.label else (value, [])
                built = self._container(opened, hint)
                if value.label:
                    self.labels[value.label] = variable = self.let(hint, built)
                    self.steps += (Assign(Var(variable.name, path), variable) for path in loops)
                    return variable
                return built
            case Same(label):
                if label not in self.labels:
                    raise UnbuildableError("one of its values contains itself")
                return self.labels[label]
            case Named(name):
                return Named(self.name(name))
            case Member():
                return replace(value, type=self.name(value.type))
            case Error():
                return self._error(value)
            case Instance() | Foreign() | Closure():
                return self._object(value, hint)
            case Bound(receiver, member):
                return self._member(self.value(receiver, hint), member, hint)
            case Cut(reason):
                raise UnbuildableError(f"one of its values was not recorded ({reason})")
        return value

    def _container(self, value: Items | Table | Known, hint: str) -> Value:
        if isinstance(value, Items):
            items = Items(value.kind, tuple(self.value(item, hint.removesuffix("s")) for item in value.items))
            return self._returned_lists.get(items, items) if all(isinstance(i, Var) for i in items.items) else items
        if isinstance(value, Table):
            return Table(tuple((self.value(key), self.value(item, _hint(key, hint))) for key, item in value.entries))
        args = tuple(self.value(arg, hint) for arg in value.args)
        return Known(value.kind, args, tuple((name, self.value(item, name)) for name, item in value.named))

    def _error(self, error: Error) -> Build:
        """By its fields where its constructor names them, since such a class seldom passes them on as its `args`."""
        if self._catalog.is_typed:
            return Build(self.name(error.type), error.args[:1], self._state(error.fields), of_state=True)
        if error.type not in self._catalog.constructors and not self._is_outside(error.type):
            raise UnbuildableError(f"it needs {short_name(error.type)}, which cannot be constructed")

        def is_wanted(part: Value) -> bool:  # a library's error often holds its connections and the like
            return part.id in self._asked if isinstance(part, Foreign) else not isinstance(part, Error | Cut)

        fields = {name: part for name, part in error.fields if is_wanted(part)}
        parameters = self._catalog.constructors.get(error.type, ())
        required = [parameter.name for parameter in parameters if not parameter.optional]
        args = [part for part in error.args if is_wanted(part)]
        if len(args) != len(required) and required:
            args = [fields.get(name) for name in required]
        takes_any = any(parameter.kind == "rest_named" for parameter in parameters)
        optional = {p.name for p in parameters if p.optional and len(args) == len(required)}
        named = [(n, part) for n, part in fields.items() if n in optional or (takes_any and isinstance(part, Foreign))]
        built = tuple((name, self.value(part, name)) for name, part in named)
        return Build(self.name(error.type), tuple(map(self.value, args)), built)

    def _member(self, owner: Value, member: str, hint: str) -> Value:
        if not self._catalog.is_public(member):
            raise UnbuildableError(f"it needs the private {member}")
        if isinstance(owner, Named):
            return Named(f"{owner.name}.{member}")
        variable = owner if isinstance(owner, Var) else self.let(hint, owner)
        return Var(variable.name, (*variable.path, Access("field", member)))

    def _is_outside(self, name: str) -> bool:
        return name in self._types and self._types[name].origin == "outside"

    # Objects.

    def _object(self, value: Instance | Foreign | Closure, hint: str) -> Value:
        if value.id in self.bound:
            self._mend(value, self.bound[value.id])
            return self.bound[value.id]
        if isinstance(value, Closure) and value.id in self._asked:
            self.replaced_closures.add(value.id)
            return self._stand_in(Foreign(value.id, "builtins:function"), hint)
        if isinstance(value, Closure):
            raise UnbuildableError("it needs a closure whose making was not recorded")
        if isinstance(value, Instance) and value.name in self._catalog.public:
            return Named(self._catalog.public[value.name or ""])
        if isinstance(value, Foreign) and value.type not in self._catalog.spellings:
            return self._stand_in(value, hint)
        if value.id in self._building:
            raise UnbuildableError(f"its {short_name(value.type)} contains itself, and its making was not recorded")
        self._building.add(value.id)
        try:
            built = self.construction(value)
        finally:
            self._building.discard(value.id)
        if self.mentions[value.id] <= 1 and not (self.mends and self._unaccounted(value)):
            return built
        self.bound[value.id] = variable = self.let(short_name(value.type), built)
        self._mend(value, variable)
        return variable

    def construction(self, value: Instance | Foreign) -> Build:
        """A constructor call inferred from the object's fields."""
        kind, fields = short_name(value.type), dict(value.fields)
        if isinstance(value, Instance) and value.partial:
            raise UnbuildableError(f"its {kind} lay too deep in other objects to be recorded")
        if template := self._catalog.spellings.get(value.type):
            wanted = dict.fromkeys(name for _, name, _, _ in Formatter().parse(template) if name)
            if missing := [name for name in wanted if name not in fields]:
                raise UnbuildableError(f"the spelling of {kind} uses the field {missing[0]}, which it does not have")
            named = tuple((name, self.value(fields[name], name)) for name in wanted)
            return Build(self.name(value.type), named=named, spelling=template)
        name = self.name(value.type)
        if self._catalog.is_typed:
            self.inferred |= getattr(self._types.get(value.type), "form", "") != "record"
            self.remember(value)
            return Build(name, named=self._state(value.fields), of_state=True)
        parameters = self._catalog.constructors.get(value.type)
        if name in self.own_types:
            parameters = tuple(Parameter(field) for field in self.own_types[name].fields)
        if parameters is None:
            raise UnbuildableError(f"its {kind} cannot be constructed")
        content = [self.value(value.base)] if isinstance(value, Instance) and value.base is not UNSET else []
        return self._call_constructor(value, name, parameters[len(content) :], content)

    def _state(self, fields: Iterable[tuple[str, Value]]) -> tuple[tuple[str, Value], ...]:
        """Without the fields that cannot be built. A replay tells whether they matter."""
        built = []
        for name, item in fields:
            with suppress(UnbuildableError):
                built.append((name, self.value(item, name)))
        return tuple(built)

    def _call_constructor(
        self, value: Instance | Foreign, name: str, parameters: tuple[Parameter, ...], args: list[Value]
    ) -> Build:
        fields = {field.rpartition("__")[2].lstrip("_#"): item for field, item in value.fields}
        used: set[str] = set()
        named: list[tuple[str, Value]] = []
        form = self._types[value.type].form if value.type in self._types else "class"
        is_record = form == "record"
        self.inferred |= form == "class"
        for parameter in parameters:
            field = parameter.name.lstrip("_#")
            if parameter.kind in ("rest", "rest_named") or (parameter.optional and field not in fields):
                continue
            if field not in fields:
                raise UnbuildableError(f"the making of its {short_name(name)} was not recorded, and cannot be inferred")
            is_default = parameter.default is not UNSET and fingerprint(parameter.default) == fingerprint(fields[field])
            used.add(field)
            if parameter.optional and (is_default or not self._catalog.is_public(parameter.name)):
                continue
            by_name = parameter.kind != "positional" and (
                (parameter.optional and parameter is not parameters[0])
                or parameter.kind == "named"
                or (is_record and len(parameters) > 2)
            )
            built = self.value(fields[field], field)
            if (by_name or named) and self._catalog.is_public(parameter.name):
                named.append((parameter.name, built))
            else:
                args.append(built)
        self._last_seen[value.id] = {f: fingerprint(item) for f, item in value.fields if f.lstrip("_#") in used}
        return Build(name, tuple(args), tuple(named))

    def _unaccounted(self, value: Instance | Foreign) -> list[tuple[str, Value]]:
        last = self._last_seen.get(value.id, {})
        return [
            (n, item) for n, item in value.fields if self._catalog.is_public(n) and last.get(n) != fingerprint(item)
        ]

    def _mend(self, value: Instance | Foreign | Closure, variable: Var) -> None:
        if not self.mends or not isinstance(value, Instance):
            return
        fields = self._unaccounted(value)
        self.remember(value)
        for name, item in fields:
            try:
                target = Var(variable.name, (*variable.path, Access("field", name)))
                self.steps.append(Assign(target, self.value(item, name)))
            except UnbuildableError:
                continue

    def remember(self, value: object) -> None:
        if self.mends and isinstance(value, Instance) and not value.partial:
            self._last_seen[value.id] = {name: fingerprint(item) for name, item in value.fields}

    def bind_parts(self, value: Value, variable: Var) -> bool:
        """Objects in a result can be reached through it from now on. Says whether there were any."""
        found = False
        for text, path in returned_texts(value):
            if text in self.follows:
                self.texts[text], found = Var(variable.name, path), True
        if isinstance(value, Bound) and isinstance(value.receiver, Instance):
            self.methods[value.receiver.id, value.member], found = variable, True
        for part, path in public_parts(value, self._catalog):
            is_known = part.id in self.bound and (not self.bound[part.id].path or getattr(part, "whole_history", False))
            if not is_known:
                self.bound[part.id], found = Var(variable.name, path), True
                self.remember(part)
        if found and isinstance(value, Items):
            paths = ((Access("index", index),) for index in range(len(value.items)))
            self._returned_lists[Items(value.kind, tuple(Var(variable.name, path) for path in paths))] = variable
        return found

    # Stand-ins.

    def _stand_in(self, value: Foreign, hint: str) -> Var:
        if self.own_subclass(value):
            subclass = self.subclass(value)
            self.bound[value.id] = variable = self.let(short_name(value.type), Build(subclass.name))
            for name, item in value.fields:
                if self._catalog.is_public(name):
                    self.steps.append(Assign(Var(variable.name, (Access("field", name),)), self.value(item, name)))
            return variable
        function = value.function if value.function and value.function.isidentifier() else None
        self.bound[value.id] = variable = Var(self.fresh_name(function or hint))
        type = value.type if self._catalog.is_typed else None
        self.steps.append(Let(variable.name, StandIn(self._replies(value), function=function, type=type)))
        return variable

    def own_subclass(self, value: Foreign) -> str | None:
        """The project's class that this outside class extends."""
        bases = self._types[value.type].bases if self._is_outside(value.type) else ()
        return next((base for base in bases if base in self._catalog.constructors), None)

    def subclass(self, value: Foreign) -> Var:
        declared = self._types[value.type]
        found = [reply for reply in self._replies(value) if reply.access == "call"]
        found += [Reply(name, "get", (Answer((), constant),)) for name, constant in declared.members]
        unused = [name for name in declared.fields if name not in {reply.member for reply in found}]
        found += [Reply(name, "call", (Answer((), None),)) for name in unused]
        base = self.name(self.own_subclass(value) or "")
        self._names[name := short_name(value.type)] += 1
        variable = Var(name if self._names[name] == 1 else f"{name}{self._names[name]}")
        self.steps.append(Let(variable.name, StandIn(tuple(found), base=base)))
        return variable

    def _replies(self, value: Foreign) -> tuple[Reply, ...]:
        return self.replies([effect for effect in self._effects if effect.on == value.id])

    def replies(self, effects: list[Effect]) -> tuple[Reply, ...]:
        labels, self.labels = self.labels, {}
        try:
            return replies(effects, self.value)
        finally:
            self.labels = labels


def _hint(key: Value, otherwise: str) -> str:
    return key if isinstance(key, str) and key.isidentifier() else otherwise
