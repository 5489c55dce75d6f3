"""The units of a Python file, as testcarve_runtime/units finds them."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct


class Unit(Struct, frozen=True, omit_defaults=True, gc=False):
    """A function's body, or a statement of a module or of one of its classes.

    A function is named as in a trace. The statement that defines it is `name@def`, that of a class is `Name@class`,
    and any other is `@digest`, after the name of its class.
    """

    name: str
    kind: Literal["function", "def", "class", "import", "main", "statement"]
    first: int
    last: int
    digest: str
    owner: str = ""  # a statement's class
    shape: str = ""  # of a `def`: the digest of its parameters
    binds: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()  # dotted names that start at no local variable
    annotations: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # of anything
    own: tuple[str, ...] = ()  # those of them that it takes only from its receiver
    tested: tuple[str, ...] = ()  # those that a condition or a look-up depends on
    borrows: tuple[str, ...] = ()  # fields of its receiver that it sets to an object from elsewhere
    texts: tuple[int, ...] = ()  # the marks of its strings that may name something
    imports: tuple[tuple[str, str, str], ...] = ()  # the name that is bound, the module, and what is taken from it
    calls: tuple[str, ...] = ()
    acts: tuple[str, ...] = ()  # calls whose result is not used
    passes: tuple[str, ...] = ()  # what a statement hands to a call, or gives another name
    writes: tuple[str, ...] = ()
    # These two are of sources, as testcarve_runtime/units/aliases.py spells them.
    reaches: tuple[str, ...] = ()  # what it changes inside a variable, or in the result of a call
    holds: tuple[str, ...] = ()  # what a statement's variables are given, or a function returns
    decorators: tuple[str, ...] = ()
    bases: tuple[str, ...] = ()  # and the metaclass
    traits: tuple[str, ...] = ()

    @property
    def member(self) -> str:
        """The last part of a function's or a class's name."""
        return self.name.partition("@")[0].rpartition(".")[2].partition("#")[0]

    @property
    def label(self) -> str:
        """What a person would call it."""
        name = self.name.partition("@")[0]
        if self.kind in ("function", "def", "class"):
            return name
        return name + ", ".join(self.binds[:3]) if self.binds else f"{name}<line {self.first}>"


class Doc(Struct, frozen=True, gc=False):
    """The docstring of a function, of a class, or, with no name, of the module. No digest means that it has none."""

    name: str
    digest: str
    has_examples: bool
    first: int
    last: int


class Outline(Struct, frozen=True):
    units: tuple[Unit, ...] = ()
    docs: tuple[Doc, ...] = ()
    error: str = ""  # why it does not parse

    def functions(self) -> Iterator[Unit]:
        return (unit for unit in self.units if unit.kind == "function")
