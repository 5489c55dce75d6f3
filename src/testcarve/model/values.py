"""Values in no language: what a recorder saw, and what a scenario builds.

Null, booleans, text and ordinary numbers stand for themselves. A name is `module:Dotted.path`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import astuple


class Node(Struct, frozen=True, tag_field="t", tag=str.lower, omit_defaults=True):
    """Base of every value that is not a JSON primitive."""


class Number(Node, frozen=True):
    """A number that JSON would damage: `nan`, `inf`, `-inf`, or a big integer in hexadecimal.

    One with a `width`, such as `long` or `char`, is in decimal, or is that character.
    """

    text: str
    width: str = ""


class Text(Node, frozen=True):
    """Text with lone surrogates, which are given as numbers."""

    parts: tuple[str | int, ...]


class Bytes(Node, frozen=True):
    """One character for each byte, so that a secret inside can still be found."""

    latin1: str


class Items(Node, frozen=True):
    kind: Literal["list", "tuple", "set", "frozenset"]
    items: tuple[Value, ...] = ()
    label: int = 0


class Table(Node, frozen=True):
    entries: tuple[tuple[Value, Value], ...] = ()
    label: int = 0


class Known(Node, frozen=True):
    """A library value. `kind` picks a row in the renderer's table, so a trace cannot name code to run."""

    kind: str
    args: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    label: int = 0


class Same(Node, frozen=True):
    """The very container that carries this label in the same call."""

    label: int


class Member(Node, frozen=True):
    """An enum member, or several flags together."""

    type: str
    names: tuple[str, ...] = ()


class Named(Node, frozen=True):
    """A class, function or module."""

    name: str


class Instance(Node, frozen=True):
    """An object whose class the project owns, or a record of any origin."""

    id: int
    type: str
    fields: tuple[tuple[str, Value], ...] = ()
    base: Value | UnsetType = UNSET  # the content, where the class extends a text, number or container
    name: str | None = None  # the module-level variable that holds it
    partial: bool = False  # its fields were left out
    whole_history: bool = False


class Foreign(Node, frozen=True):
    """A collaborator or resource. What the project asked of it is among the call's effects."""

    id: int
    type: str
    fields: tuple[tuple[str, Value], ...] = ()
    function: str | None = None  # its name, if it is a function


class Closure(Node, frozen=True):
    id: int
    symbol: str
    fields: tuple[tuple[str, Value], ...] = ()  # other closures that hang on it


class Bound(Node, frozen=True):
    """A method together with its receiver."""

    receiver: Value
    member: str


class Error(Node, frozen=True):
    type: str
    args: tuple[Value, ...] = ()
    fields: tuple[tuple[str, Value], ...] = ()


class Cut(Node, frozen=True):
    """A hole: the value was too big, too deep or unreadable."""

    reason: str


# The rest appear in scenarios only.


class Access(Struct, frozen=True, omit_defaults=True):
    """One step from a value to a part or view of it. `each` applies the rest of the path to every item.

    The `reply` of a response is its status, json, text, templates or messages.
    """

    how: Literal[
        "field", "index", "method", "each", "length", "text", "repr", "items", "type", "calls", "rows", "columns",
        "reply", "header", "cookie",
    ]  # fmt: skip
    key: Value = None


class Var(Node, frozen=True):
    name: str
    path: tuple[Access, ...] = ()


class Build(Node, frozen=True):
    """A constructor call."""

    type: str
    args: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    spelling: str | None = None  # the project's own template for it, filled in from `named`
    of_state: bool = False  # `named` has the object's fields, and the language finds the calls that set them


class Temp(Node, frozen=True):
    """A path in the test's temporary folder."""

    path: str = ""
    as_text: bool = False


class Joined(Node, frozen=True):
    """Text with temporary paths inside."""

    parts: tuple[Value, ...]


class Varying(Node, frozen=True):
    """Matches anything, or where a language can say so, a text of this form."""

    pattern: str = ""


class Answer(Struct, frozen=True):
    args: tuple[Value, ...]
    value: Value
    raises: bool = False
    at: int = 0  # the tick at which the run asked; 0 if it belongs to no one call


class Reply(Struct, frozen=True):
    """How a stand-in answers for one member. The member is empty where the stand-in itself is used."""

    member: str
    access: Literal["call", "get", "index", "iterate", "enter"]
    answers: tuple[Answer, ...]
    awaited: bool = False
    signature: str = ""


class StandIn(Node, frozen=True):
    replies: tuple[Reply, ...] = ()
    function: str | None = None  # the name it answers to, where the code asks a function for it
    base: str | None = None  # it is a subclass of this, and the replies are its own members
    wraps: str | None = None  # what it has no reply for goes to this module
    type: str | None = None  # of what it stands in for, where the language needs one


Recorded: TypeAlias = Number | Text | Bytes | Items | Table | Known | Same | Member | Named | Instance | Foreign
Planned: TypeAlias = Var | Build | Temp | Joined | Varying | StandIn
Value: TypeAlias = bool | int | float | str | Recorded | Closure | Bound | Error | Cut | Planned | None

_MOST_NAMED_PARTS = 12

T = TypeVar("T")

_LEAVES = frozenset({str, int, float, bool, type(None), UnsetType})


def walk(thing: object) -> Iterator[Any]:
    """Everything inside a value, step or tuple of them, outermost first."""
    stack: list[Any] = [thing]
    pop, extend = stack.pop, stack.extend
    while stack:
        top = pop()
        kind = type(top)
        if kind is tuple:
            extend(top[::-1])
        else:
            yield top
            if kind not in _LEAVES and isinstance(top, Struct):
                extend(astuple(top)[::-1])


def rewrite(thing: T, change: Callable[[Any], Any]) -> T:
    """Rebuild `thing` from the inside out, passing every part through `change`."""

    def rebuilt(part: Any) -> Any:
        kind = type(part)
        if kind is tuple:
            return tuple(map(rebuilt, part))
        is_whole = kind in _LEAVES or not isinstance(part, Struct)
        return change(part if is_whole else kind(*map(rebuilt, astuple(part))))

    return rebuilt(thing)  # type: ignore[no-any-return]


def fingerprint(thing: object) -> bytes:
    """Compare by this rather than `==`, which takes 1, 1.0 and true for the same."""
    return msgspec.json.encode(thing)


def filled_parts(value: object) -> frozenset[str]:
    """The names of a record's fields or a small table's keys that hold something: not null, zero or empty."""
    parts = value.fields if isinstance(value, Instance) else value.entries if isinstance(value, Table) else ()
    if len(parts) > _MOST_NAMED_PARTS:
        return frozenset()
    empty = Table(), Items("list"), Items("tuple"), Items("set")
    return frozenset(name for name, part in parts if isinstance(name, str) and part and part not in empty)


def size(thing: object) -> int:
    """Roughly the characters that it takes to write down."""
    return sum(len(part) + 2 if isinstance(part, str) else 3 for part in walk(thing) if part is not UNSET)
