"""The types of the JVM, as descriptors and generic signatures spell them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct

PRIMITIVES = {
    "Z": "boolean",
    "C": "char",
    "B": "byte",
    "S": "short",
    "I": "int",
    "J": "long",
    "F": "float",
    "D": "double",
}
_WRAPPERS = {"C": "java/lang/Character", "I": "java/lang/Integer"}
WRAPPERS = {letter: _WRAPPERS.get(letter, f"java/lang/{name.title()}") for letter, name in PRIMITIVES.items()}
_LETTERS = {wrapper: letter for letter, wrapper in WRAPPERS.items()}


class Type(Struct, frozen=True, array_like=True, omit_defaults=True):
    """`name` is a class as `java/util/Map$Entry`, a primitive as `:I`, a variable as `?T`, `[` for an array, or `*`."""

    name: str
    args: tuple[Type, ...] = ()
    variance: str = ""  # `+` for `? extends`, and `-` for `? super`

    @property
    def primitive(self) -> str:
        """Its letter."""
        return self.name[1:] if self.name.startswith(":") else ""

    @property
    def letter(self) -> str:
        """That of the primitive which it is or wraps."""
        return self.primitive or _LETTERS.get(self.name, "")

    @property
    def is_class(self) -> bool:
        return self.name[0] not in ":?[*"

    @property
    def boxed(self) -> Type:
        return Type(WRAPPERS[self.primitive]) if self.primitive in WRAPPERS else self

    @property
    def plain(self) -> Type:
        """What a wildcard or an open variable is known to hold."""
        return OBJECT if self.name[0] in "*?" else Type(self.name, self.args)

    @property
    def erased(self) -> Type:
        return Type("[", (self.args[0].erased,)) if self.name == "[" else Type(self.plain.name)

    @property
    def descriptor(self) -> str:
        return self.primitive or (f"[{self.args[0].descriptor}" if self.name == "[" else f"L{self.plain.name};")

    @property
    def is_open(self) -> bool:
        return self.name.startswith("?") or any(each.is_open for each in self.args)

    def given(self, bindings: Mapping[str, Type]) -> Type:
        if (bound := bindings.get(self.name)) is not None:
            return Type(bound.name, bound.args, self.variance or bound.variance)
        return Type(self.name, tuple(each.given(bindings) for each in self.args), self.variance)


OBJECT, STRING, VOID, NULL = Type("java/lang/Object"), Type("java/lang/String"), Type(":V"), Type(":null")


class Signature(NamedTuple):
    """Of a class, `parameters` are its supertypes. Of a field, `result` is its type."""

    variables: dict[str, Type]  # with the first bound of each
    parameters: tuple[Type, ...]
    result: Type


@cache
def parsed(text: str) -> Signature:
    variables: dict[str, Type] = {}
    at = int(text.startswith("<"))
    while at and (name := re.compile(r"([^:>]+)::?").match(text, at)):
        variables[f"?{name[1]}"], at = _type(text, name.end())
        while text[at] == ":":
            _, at = _type(text, at + 1)
    at += bool(at)
    is_method, types = text.startswith("(", at), []
    at += is_method
    while at < len(text) and text[at] != ")":
        found, at = _type(text, at)
        types.append(found)
    return Signature(variables, tuple(types), _type(text, at + 1)[0] if is_method else types[0])


def _type(text: str, at: int) -> tuple[Type, int]:
    sign = text[at]
    if sign in "+-[":
        inner, at = _type(text, at + 1)
        return Type("[", (inner,)) if sign == "[" else Type(inner.name, inner.args, sign), at
    if sign == "T":
        return Type(f"?{text[at + 1 : (end := text.index(';', at))]}"), end + 1
    if sign != "L":
        return Type("*" if sign == "*" else f":{sign}"), at + 1
    parts, args = [], list[Type]()
    while text[at] != ";":  # an inner class follows a dot
        parts.append(re.split(r"[<.;]", text[at + 1 :], maxsplit=1)[0])
        at, args = at + 1 + len(parts[-1]), []
        if text[at] == "<":
            at += 1
            while text[at] != ">":
                found, at = _type(text, at)
                args.append(found)
            at += 1
    return Type("$".join(parts), tuple(args)), at + 1


def class_named(name: str) -> str:
    """From a trace's `package:Outer.Inner`."""
    package, _, dotted = name.partition(":")
    return f"{package.replace('.', '/')}/{dotted.replace('.', '$')}".lstrip("/")


def trace_name(name: str) -> str:
    package, _, own = name.rpartition("/")
    return f"{package.replace('/', '.')}:{own.replace('$', '.')}"
