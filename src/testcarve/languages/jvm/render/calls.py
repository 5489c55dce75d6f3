"""Resolves a call: its overload, the types of its arguments and its result, and how Kotlin spells it."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from testcarve.languages.jvm.classes import CONSTRUCTOR, STATIC, VARARGS, Classes, Found
from testcarve.languages.jvm.render.program import Anything, Call, Cast, Expression, UnwritableError
from testcarve.languages.jvm.render.style import Style
from testcarve.languages.jvm.types import NULL, OBJECT, VOID, Type

Argument = Expression | Callable[[Type], Expression] | None  # a function is told the type that is wanted

_ACCESSOR = re.compile(r"(get|is)[A-Z]\w*|set[A-Z]\w*")
_MOST_UNLABELLED = 2


class Calls:
    def __init__(self, classes: Classes, style: Style, is_function: Callable[[str, str], bool]) -> None:
        """`is_function` says whether a source file has a Kotlin `fun` of some name."""
        self.classes, self.style, self._is_function = classes, style, is_function

    def named(self, name: str) -> Type:
        if not self.classes.can_name(name, self.style.package):
            raise UnwritableError(f"it needs {simple_name(name)}, which its test cannot name")
        return Type(name)

    def nameable(self, type: Type) -> Type:
        """The nearest type by which a test can declare a variable of it."""
        if not type.is_class:
            return Type("[", (self.nameable(type.args[0]),)) if type.name == "[" else type if type.primitive else OBJECT
        nearest = next(
            (it for it in self.classes.supertypes(type) if self.classes.can_name(it.name, self.style.package)), OBJECT
        )
        if nearest.is_open:
            return nearest.erased
        args = (
            it if it.name == "*" else Type((own := self.nameable(it)).name, own.args, it.variance)
            for it in nearest.args
        )
        return Type(nearest.name, tuple(args))

    def usable(self, type: Type, name: str | None = None) -> list[Found]:
        return [found for found in self.classes.members(type, name) if self.classes.can_use(found, self.style.package)]

    def find(self, type: Type, name: str, descriptor: str) -> Found | None:
        """An override may have other parameters than the generic method that it overrides."""
        named = [found for found in self.usable(type, name) if not found.member.is_field]
        start, arity = descriptor.partition(")")[0] + ")", len(parsed_parameters(descriptor))
        generic = [f for f in named if f.member.signature and len(f.member.erased.parameters) == arity]
        return next(
            (f for f in named if f.member.descriptor.startswith(start)),
            generic[0] if len(generic) == 1 and name != CONSTRUCTOR else None,
        )

    def library(self, signature: str, *args: Argument, on: Expression | None = None, want: Type = OBJECT) -> Call:
        """By `owner.name(parameters)`."""
        owner, name, descriptor = split(signature)
        found = self.find(on.type if on and self.classes.seen_as(on.type, owner) else Type(owner), name, descriptor)
        if found is None:
            raise UnwritableError(f"it needs {simple_name(owner)}.{name}, which the project's class path lacks")
        return self.call(found, on, args, want)

    def call(self, found: Found, target: Expression | None, args: Sequence[Argument], want: Type = OBJECT) -> Call:
        owner, member = found.owner, found.member
        is_made = member.name == CONSTRUCTOR
        is_raw = found.bindings is None and target is not None
        signature = member.erased if is_raw else member.generic
        own = dict(signature.variables) | (owner.generic.variables if is_made else {})
        bindings = {} if is_made else {name: it for name, it in (found.bindings or {}).items() if name not in own}
        result = Type(owner.name, tuple(map(Type, owner.generic.variables))) if is_made else signature.result
        if member.suspends:
            result = signature.parameters[-1].args[0] if signature.parameters[-1].args else OBJECT
        if (hint := self.classes.seen_as(result, want.name) if result.is_class else result) and want.args:
            self._unify(hint, want, bindings, own)
        given: list[Expression | None] = []
        for argument, parameter, erased in zip(args, signature.parameters, member.erased.parameters, strict=False):
            wanted = parameter.given(bindings)
            wanted = erased if wanted.name[0] in "?*" else wanted.plain
            given.append(value := argument(wanted) if callable(argument) else argument)
            if value is not None and value.type != NULL:
                self._unify(parameter, value.type.boxed, bindings, own)
        bindings = {name: bound for name, bound in own.items() if not bound.is_open} | bindings
        result = result.given(bindings)
        result = member.erased.result if result.name[0] in "?*" else result.erased if result.is_open else result.plain
        rivals = [
            f
            for f in self.usable(target.type if target else Type(owner.name), member.name)
            if f.member is not member and f.member.arity == member.arity and not f.member.is_field
        ]
        call = Call(
            VOID if result.name == "kotlin/Unit" else result,
            owner.name,
            member.name,
            member.descriptor,
            None if member.access & STATIC else target,
            tuple(self._told_apart(value, at, found, rivals) for at, value in enumerate(given)),
            member.throws,
            bool(member.access & VARARGS),
            bool(rivals),
        )
        call = self._in_kotlin(call, found) if owner.kotlin else call
        is_inner = is_made and owner.outer and not owner.access & STATIC  # its first argument is the outer object
        return replace(call, form="inner", labels=()) if is_inner else call

    def _unify(self, pattern: Type, actual: Type, bindings: dict[str, Type], own: Mapping[str, Type]) -> None:
        if pattern.name in own and actual.name[0] not in "?*:":
            bindings.setdefault(pattern.name, self.nameable(actual.plain))
        elif pattern.args and (
            alike := actual if pattern.name == actual.name else self.classes.seen_as(actual, pattern.name)
        ):
            for inner, known in zip(pattern.args, alike.args, strict=False):
                self._unify(inner, known, bindings, own)

    def _told_apart(self, value: Expression | None, at: int, found: Found, rivals: list[Found]) -> Expression | None:
        """With a cast, where another overload might take it."""
        wanted = found.member.erased.parameters[at]
        if value is None or isinstance(value, Anything) or value.type.erased == wanted:
            return value
        others = {rival.member.erased.parameters[at] for rival in rivals} - {wanted}
        fitting = [
            it
            for it in others
            if (value.type == NULL and not it.primitive)
            or it == value.type.erased
            or (it.is_class and self.classes.seen_as(value.type.boxed, it.name))
        ]
        is_closest = value.type != NULL and all(it.is_class and self.classes.seen_as(wanted, it.name) for it in fitting)
        return (
            value
            if not fitting or is_closest or found.member.generic.parameters[at].name[0] == "?"
            else Cast(wanted, value)
        )

    def _in_kotlin(self, call: Call, found: Found) -> Call:
        owner, member = found.owner, found.member
        name, is_extension = member.name.partition("$")[0], any(it.startswith("$this$") for it in member.parameters[:1])
        if "-" in name or (is_extension and call.target is not None):
            raise UnwritableError(
                f"{name.partition('-')[0]} is a member extension, or has a value class in its signature"
            )
        if member.suspends and not (self.style.is_kotlin and self.style.has_coroutines):
            raise UnwritableError(f"{name} suspends, and the project's tests lack kotlinx-coroutines-core")
        arity = member.arity - is_extension
        is_property = (
            bool(_ACCESSOR.fullmatch(name))
            and arity == name.startswith("set")
            and not self._is_function(owner.source, name)
        )
        form = "property" if is_property else "function" if owner.kotlin > 1 else "method"
        omitted = sum(1 << at for at, value in enumerate(call.args[is_extension:]) if value is None)
        twin = member.name if member.name == CONSTRUCTOR else f"{member.name}$default"
        start = f"({'' if call.target is None else f'L{owner.name};'}{member.descriptor[1:].partition(')')[0]}IL"
        defaults = next(
            (it.descriptor for it in owner.members if it.name == twin and it.descriptor.startswith(start)), ""
        )
        if omitted and not (defaults and self.style.is_kotlin):
            raise UnwritableError(f"it leaves out an argument of {name}, which only Kotlin can")
        first = next((at for at, value in enumerate(call.args) if value is None), len(call.args))
        first = 0 if member.name == CONSTRUCTOR and len(call.args) > _MOST_UNLABELLED and owner.source else first
        return replace(
            call,
            form=("extension property" if is_property else "extension") if is_extension else form,
            labels=tuple(it if at >= first else "" for at, it in enumerate(member.parameters[: len(call.args)])),
            defaults=defaults if omitted else "",
            omitted=omitted,
            awaits=member.suspends,
            is_nullable="Nullable" in member.annotations,
        )


def split(signature: str) -> tuple[str, str, str]:
    """The owner, the name and the descriptor."""
    if (found := re.fullmatch(r"([^.(]+)\.([^.(]+)(\((?:\[*(?:[ZCBSIJFD]|L[^;()<.]+;))*\).*)", signature)) is None:
        raise UnwritableError("its recording names no method")
    return found[1], found[2], found[3]


def parsed_parameters(descriptor: str) -> list[str]:
    return re.findall(r"\[*(?:L[^;]+;|\w)", descriptor.partition(")")[0])


def simple_name(name: str) -> str:
    return re.split(r"[/$]", name)[-1]
