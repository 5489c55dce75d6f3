"""A test with every type and overload resolved. The worker's `Evaluator` and `Interpreter` give it its meaning."""

from __future__ import annotations

from typing import Literal as OneOf

from msgspec import Struct

from testcarve.languages.jvm.types import Type


class UnwritableError(Exception):
    """No test can spell it."""


class Node(Struct, frozen=True, tag_field="k", tag=str.lower, omit_defaults=True):
    """Base of expressions and statements."""


class Expression(Node, frozen=True):
    type: Type


class Literal(Expression, frozen=True):
    descriptor: str  # of a primitive; empty for a text
    text: str | None


class Variable(Expression, frozen=True):
    name: str


class Call(Expression, frozen=True):
    owner: str
    name: str
    descriptor: str
    target: Expression | None
    args: tuple[Expression | None, ...]  # None for one that is left out
    throws: tuple[str, ...] = ()
    is_varargs: bool = False
    is_overloaded: bool = False
    form: OneOf["method", "property", "function", "extension", "extension property", "inner"] = "method"
    # The rest is for Kotlin.
    labels: tuple[str, ...] = ()  # for each argument, the name by which it is given, if any
    defaults: str = ""  # the descriptor of the twin that fills in the `omitted` ones
    omitted: int = 0
    awaits: bool = False
    is_nullable: bool = False


class Field(Expression, frozen=True):
    owner: str
    name: str
    target: Expression | None = None
    is_object: bool = False  # Kotlin names it by its class alone


class Cast(Expression, frozen=True):
    value: Expression


class ClassOf(Expression, frozen=True):
    descriptor: str


class Listed(Expression, frozen=True):
    """A map has its keys and values in turn."""

    kind: OneOf["list", "set", "map", "frozen list", "frozen set", "frozen map"]
    items: tuple[Expression, ...]


class ArrayOf(Expression, frozen=True):
    descriptor: str
    items: tuple[Expression, ...]


class Item(Expression, frozen=True):
    """Of an array; without an index, its length."""

    target: Expression
    index: int | None


class Folder(Expression, frozen=True):
    """The test's temporary one."""


class Resource(Expression, frozen=True):
    """The text of a file beside the test."""

    name: str
    text: str


class Mock(Expression, frozen=True):
    owner: str
    is_lenient: bool = False  # it is asked for answers that are dropped, and that it has no stub for


class Anything(Expression, frozen=True):
    """Matches any argument, and may keep it."""

    captor: str = ""


class Captured(Expression, frozen=True):
    name: str


class Statement(Node, frozen=True):
    pass


class Declare(Statement, frozen=True):
    name: str
    value: Expression


class Do(Statement, frozen=True):
    value: Expression


class Assign(Statement, frozen=True):
    field: Field
    value: Expression
    by_reflection: bool = False


class Answer(Struct, frozen=True, omit_defaults=True):
    """With an `argument`, it gives that one back after the `changes`, which know it as the variable `value`."""

    value: Expression
    throws: bool = False
    argument: int | None = None
    changes: tuple[Statement, ...] = ()


class Stub(Statement, frozen=True):
    """One of a static method holds to the end of the test."""

    call: Call
    answers: tuple[Answer, ...]


class Act(Statement, frozen=True):
    """The call under test, or an earlier one that has to throw."""

    value: Expression
    name: str = ""  # of the variable for its outcome
    raises: str = ""
    prints: str = ""  # the variable for its output
    is_last: bool = False


class Assertion(Statement, frozen=True):
    number: int  # of the check that it is a part of
    how: OneOf["equals", "same", "matches", "instance", "present", "unwritable"]
    actual: Expression | None = None
    expected: Expression | None = None


class Verify(Statement, frozen=True):
    number: int
    mock: Expression
    call: Call | None  # None for any
    times: int


class Program(Struct, frozen=True):
    statements: tuple[Statement, ...]
    # These are for an observer.
    variables: dict[str, str] = {}  # by their names in the scenario
    accessors: dict[str, list[str]] = {}
    makes: bool = False
    is_void: bool = False
    tells_width: bool = False
