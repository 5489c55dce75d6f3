"""Finds the calls that give an object its recorded state: a constructor, a factory or a builder, and then setters."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from testcarve.languages.jvm.classes import ABSTRACT, CONSTRUCTOR, FINAL, PUBLIC, STATIC, Found
from testcarve.languages.jvm.render.calls import Calls, simple_name
from testcarve.languages.jvm.render.program import Assign, Do, Expression, Field, Statement, UnwritableError
from testcarve.languages.jvm.types import OBJECT, Type
from testcarve.model.values import Items, Known, Member, Number, Table, Value

Lower = Callable[[Value, Type], Expression]
State = Mapping[str, Value]

# A framework sets these by reflection, so a test may too.
_INJECTED = frozenset({"Autowired", "Inject", "Resource", "Value", "PersistenceContext", "EJB", "ConfigProperty"})
_STORED = frozenset({"Entity", "Embeddable", "MappedSuperclass", "Document", "Table"})


class _Way(NamedTuple):
    start: Found
    fields: tuple[str | None, ...]  # for each of its parameters
    chain: tuple[tuple[str, Found], ...] = ()  # of a builder: each field, with the method that takes it
    finish: Found | None = None

    @property
    def covered(self) -> set[str | None]:
        return {*self.fields, *dict(self.chain)}


class Maker:
    def __init__(self, calls: Calls, lower: Lower) -> None:
        self._calls, self._classes, self._lower = calls, calls.classes, lower

    def make(self, name: str, state: State, want: Type) -> tuple[Expression, Callable[[Expression], list[Statement]]]:
        """Also gives what then sets the rest of the state, on a variable that holds the object."""
        type = self._calls.named(name)
        ways = list(self._ways(type, state))
        if not ways:
            raise UnwritableError(f"its {simple_name(name)} has no constructor, factory or builder that a test can use")

        def cost(way: _Way) -> tuple[int, int, bool, int, bool]:
            left = [field for field in state if field not in way.covered and not _is_blank(state[field])]
            lost = sum(self._setter(type, field) is None and field not in way.start.member.assigns for field in left)
            blank = sum(field is None or state.get(field) is None for field in way.fields)
            is_hidden = not way.start.member.access & PUBLIC
            return lost, way.fields.count(None), is_hidden, len(left) + blank, way.start.member.name != CONSTRUCTOR

        way = min(ways, key=cost)
        made: Expression = self._calls.call(
            way.start, None, [partial(self._value, state.get(f or "")) for f in way.fields], want
        )
        for field, method in way.chain:
            made = self._calls.call(method, made, [partial(self._value, state[field])])
        made = self._calls.call(way.finish, made, [], want) if way.finish else made
        rest = {field: value for field, value in state.items() if field not in way.covered}
        return made, partial(self._complete, rest, way.start.member.assigns)

    def set(self, owner: Expression, field: str, value: Value) -> list[Statement]:
        """Nothing, if no way is open to a test."""
        type, found = owner.type, self._field(owner.type, field)
        if setter := self._setter(type, field):
            return [Do(self._calls.call(setter, owner, [partial(self._value, value)]))]
        if found is None:
            return []
        own = found.member.generic.result.given(found.bindings or {})
        place = Field(own, found.owner.name, field, owner)
        if self._calls.classes.can_use(found, self._calls.style.package) and not found.member.access & FINAL:
            return [Assign(place, self._value(value, own))]
        if isinstance(value, Items) and (added := self._added(owner, field, value)):
            return added
        file = self._classes.get(type.name)
        is_injected = found.member.annotations & _INJECTED or (file and file.annotations & _STORED)
        return [Assign(place, self._value(value, own), by_reflection=True)] if is_injected else []

    def _complete(self, rest: State, assigned: Mapping[str, object], owner: Expression) -> list[Statement]:
        """A field that the constructor computes is left to it, unless there is a setter or it may change."""
        statements = []
        for field, value in rest.items():
            found, initial = self._field(owner.type, field), assigned.get(field, "")
            is_fixed = found is None or bool(found.member.access & FINAL)
            is_as_made = (_is_blank(value) and not initial) or initial == _constant(value)
            is_computed = (
                initial is None
                and not isinstance(value, Items)
                and (is_fixed or self._setter(owner.type, field) is None)
            )
            statements += [] if is_as_made or is_computed else self.set(owner, field, value)
        return statements

    def _ways(self, type: Type, state: State) -> Iterator[_Way]:
        file = self._classes.get(type.name)
        assert file is not None
        if not file.source:  # a trace cannot name a library's code to run
            return
        can_be_new = not file.access & ABSTRACT and (not file.outer or file.access & STATIC)
        for found in self._calls.usable(type):
            member = found.member
            is_static = member.access & STATIC and not member.is_field and found.owner is file
            if (member.name == CONSTRUCTOR and can_be_new) or (
                is_static and member.erased.result == type and not member.name.startswith("access$")
            ):
                fields = self._matched(found, type, state)
                if member.name == CONSTRUCTOR or (fields and None not in fields):
                    yield _Way(found, fields)
            elif is_static and not member.arity and (way := self._building(found, type, state)):
                yield way

    def _building(self, start: Found, type: Type, state: State) -> _Way | None:
        methods = [each for each in self._calls.usable(start.member.erased.result) if not each.member.is_field]
        makers = (each for each in methods if each.member.name in ("build", "create") and not each.member.arity)
        if (
            finish := next(
                (each for each in makers if self._classes.seen_as(type, each.member.erased.result.name)), None
            )
        ) is None:
            return None
        chain = []
        for field in (field for field, value in state.items() if value is not None):
            names = field, f"with{_upper(field)}", f"set{_upper(field)}"
            fitting = (each for each in methods if each.member.name in names and self._takes(each, 0, type, field))
            chain += [(field, each) for each in list(fitting)[:1] if each.member.arity == 1]
        return _Way(start, (), tuple(chain), finish)

    def _matched(self, found: Found, type: Type, state: State) -> tuple[str | None, ...]:
        """By what the constructor stores, or else by name, or else as the only field of that type."""
        member, fields = (
            found.member,
            [
                each.member.name
                for each in self._classes.members(type)
                if each.member.is_field and not each.member.access & STATIC
            ],
        )
        stored = {at: field for field, at in member.assigns.items() if isinstance(at, int)}
        matched = []
        for at, name in enumerate(member.parameters):
            typed = [field for field in fields if self._takes(found, at, type, field) and field not in stored.values()]
            is_alone = len(typed) == 1 and member.erased.parameters.count(member.erased.parameters[at]) == 1
            matched.append(stored.get(at) or (name if name in typed else typed[0] if is_alone else None))
        return tuple(matched)

    def _takes(self, method: Found, at: int, type: Type, field: str) -> bool:
        found, parameters = self._field(type, field), method.member.erased.parameters
        if found is None or at >= len(parameters):
            return False
        held, taken = found.member.erased.result.boxed, parameters[at].boxed
        return held == taken or (
            taken != OBJECT and taken.is_class and self._classes.seen_as(held, taken.name) is not None
        )

    def _setter(self, type: Type, field: str) -> Found | None:
        name = f"set{_upper(field.removeprefix('is') if field[2:3].isupper() else field)}"
        named = (*self._calls.usable(type, name), *self._calls.usable(type, f"set{_upper(field)}"))
        return next((each for each in named if each.member.arity == 1 and self._takes(each, 0, type, field)), None)

    def _added(self, owner: Expression, field: str, value: Items) -> list[Statement]:
        """With a method such as `addLine`."""
        found = self._field(owner.type, field)
        item = found.member.generic.result.args[-1].erased if found and found.member.generic.result.args else None
        adders = [
            each
            for each in self._calls.usable(owner.type)
            if each.member.name.startswith("add") and each.member.erased.parameters == (item,)
        ]
        if len(adders) != 1:
            return []
        return [Do(self._calls.call(adders[0], owner, [partial(self._value, each)])) for each in value.items]

    def _field(self, type: Type, name: str) -> Found | None:
        return next((found for found in self._classes.members(type, name) if found.member.is_field), None)

    def _value(self, value: Value, want: Type) -> Expression:
        """A field that was left out is zero."""
        zero = {"Z": False, "C": "\0"}.get(want.primitive, 0)
        return self._lower(zero if value is None and want.primitive else value, want)  # type: ignore[arg-type]


def _upper(name: str) -> str:
    return name[:1].upper() + name[1:]


def _is_blank(value: Value) -> bool:
    return value in (None, 0, "\0") or (isinstance(value, Items) and not value.items) or value == Table()


def _constant(value: Value) -> object:
    """As a constructor's `assigns` would have it."""
    match value:
        case bool():
            return str(int(value))
        case Member(names=(name,)) | Number(text=name):
            return name
        case Known("java.math.BigDecimal", ("0",)):
            return "ZERO"
    return str(value) if isinstance(value, str | int | float) else value or ()
