"""The answers that the carver needs from a language, as data."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from testcarve.model.trace import Parameter


class Catalog(Struct, frozen=True):
    public: Mapping[str, str] = {}  # where a thing is defined -> how a test may name it; absent if private
    constructors: dict[str, tuple[Parameter, ...]] = {}
    unloadable: dict[str, str] = {}  # module -> why a test cannot load it
    spellings: dict[str, str] = {}  # type -> the project's own template, with fields in braces
    seedable: tuple[str, ...] = ()  # prefixes of the random functions that one seed pins
    private_prefixes: tuple[str, ...] = ("_", "#")
    special_members: frozenset[str] = frozenset()  # public in spite of their prefix, as operators are
    hash_member: str | None = None
    any_error: str = "builtins:BaseException"
    is_typed: bool = False  # so a stand-in needs a type, and the language finds the way to an object's state

    def is_public(self, member: str) -> bool:
        return member in self.special_members or not member.startswith(self.private_prefixes)
