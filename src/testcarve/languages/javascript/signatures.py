"""Makes up calls of functions that no run has used, from their types, their defaults and what they compare."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from testcarve.carve.guessing import DEEPEST, UNTYPED, Guesses, combinations
from testcarve.languages.javascript.detecting import SOURCE, is_for_tests
from testcarve.languages.javascript.launching import LANGUAGE
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import ask
from testcarve.model.evidence import Evidence
from testcarve.model.trace import FORMAT, Call, Header, Source, Symbol, Type
from testcarve.model.values import Instance, Items, Known, Member, Table, Value

_SAMPLES: dict[str, list[Value]] = {
    "number": [3, 0, 10, -1, 2.5],
    "string": ["example", "", "Two words"],
    "boolean": [True, False],
    "bigint": [Known("bigint", (text,)) for text in ("3", "0")],
    "null": [Known("null")],
    "undefined": [None],
    "Date": [Known("date", (moment,)) for moment in (1_710_408_600_000, 1_703_980_800_000)],
    "any": UNTYPED,
    "unknown": UNTYPED,
}


class Shape(Struct, frozen=True):
    """runtimes/node/src/outline/shapes.ts has the names."""

    name: str
    parts: tuple[Shape, ...] = ()
    keys: tuple[str, ...] = ()
    value: str | int | float | bool | None = None


class _Shapes(Struct):
    digest: str = ""  # empty if the file does not parse
    symbols: tuple[Symbol, ...] = ()
    parameters: tuple[tuple[Shape, ...], ...] = ()  # of each function
    types: dict[str, Shape] = {}
    enums: dict[str, tuple[tuple[str, object], ...]] = {}
    classes: tuple[str, ...] = ()


def guessed_evidence(project: NodeProject, paths: Iterable[str]) -> Evidence:
    guesser, header = _Guesser(project), Header(FORMAT, LANGUAGE, root=f"{project.root}/")
    return guesser.evidence([_trimmed(each) for path in paths for each in guesser.histories(path)], header)


def _trimmed(history: Sequence[Call]) -> list[Call]:
    """Arguments go by their places, so only the last ones can be left out."""
    counts = (
        max((at + 1 for at, (_, value) in enumerate(call.args) if value is not None), default=0) for call in history
    )
    return [replace(call, args=call.args[:count]) for call, count in zip(history, counts, strict=True)]


class _Guesser(Guesses):
    def __init__(self, project: NodeProject) -> None:
        super().__init__()
        self._project = project
        self._parameters: dict[str, tuple[Shape, ...]] = {}
        self._shapes, self._defining = cache(self._load), cache(self._search)

    def histories(self, path: str) -> Iterator[list[Call]]:
        self._shapes(path)
        for symbol in [each for each in self.symbols.values() if each.path == path and each.role != "closure"]:
            yield from self._calls(symbol, 0)

    def _load(self, path: str) -> _Shapes:
        (shapes,) = ask("shapes", [(path, (self._project.root / path).read_bytes())], _Shapes)
        if shapes.digest:
            self.sources[path] = Source(path, path, shapes.digest)
        self.symbols |= {symbol.id: symbol for symbol in shapes.symbols}
        self._parameters |= {symbol.id: own for symbol, own in zip(shapes.symbols, shapes.parameters, strict=True)}
        return shapes

    def _calls(self, symbol: Symbol, depth: int) -> Iterator[list[Call]]:
        owner = symbol.id.partition("::")[2].rpartition(".")[0]
        receivers: Sequence[Value | UnsetType] = [UNSET]
        if symbol.role == "constructor":
            receivers = [Instance(self.serial(), self._type(symbol.path, owner), whole_history=True)]
        elif symbol.role != "function":
            receivers = self._objects(symbol.path, owner, depth)
        pairs = zip(symbol.parameters, self._parameters[symbol.id], strict=False)
        choices = {parameter.name: self._samples(symbol.path, shape, depth) for parameter, shape in pairs}
        for receiver in receivers:
            yield from self.histories_of(symbol, receiver, choices, depth > 0)

    def _type(self, path: str, name: str) -> str:
        return self.types.setdefault(f"{path}:{name}", Type(f"{path}:{name}", "project", "class")).name

    def _samples(self, path: str, shape: Shape, depth: int) -> list[Value]:
        """The most ordinary comes first. There are none of a type that is not known."""
        columns = [self._samples(path, part, depth) for part in shape.parts]
        first, second = [*columns, UNTYPED, UNTYPED][:2]
        match shape.name.removeprefix("Readonly"):
            case "literal":
                return [shape.value]
            case "union":
                return [value for column in columns for value in column]
            case "varied":
                pairs = [(key, value) for key, column in zip(shape.keys, columns[1:], strict=True) for value in column]
                usual = [dict(each.entries) for each in first[:1] if isinstance(each, Table)]
                return [
                    *first[:1],
                    *(Table(tuple((row | {k: v}).items())) for row in usual for k, v in pairs),
                    *first[1:],
                ]
            case "tuple":
                return [Items("list", row) for row in islice(zip(*columns, strict=False), 2)]
            case "object":
                rows = combinations(dict(zip(shape.keys, columns, strict=True)))
                return [Table(tuple(each for each in row.items() if each[1] is not None)) for row in islice(rows, 8)]
            case "Array" | "Iterable":
                return [Items("list", tuple(first[:3]) if columns else (1, 2, 3)), Items("list")]
            case "Set":
                return [Items("set", tuple(first[:2])), Items("set")]
            case "Record" | "Map" as kind:
                tables: list[Value] = [Table(tuple(zip(first[:1], second[:1], strict=False))), Table()]
                return tables if kind == "Record" else [Known("map", (table,)) for table in tables]
        return _SAMPLES.get(shape.name) or self._declared(path, shape.name, depth + 1)

    def _declared(self, path: str, name: str, depth: int) -> list[Value]:
        own = self._shapes(path)
        is_here = name in own.types or name in own.enums or f"{path}:{name}" in own.classes
        if depth > DEEPEST or not name or not (home := path if is_here else self._defining(name)):
            return []
        if name in (shapes := self._shapes(home)).enums:
            return [Member(f"{home}:{name}", (member,)) for member, _ in shapes.enums[name]]
        return (
            self._samples(home, shapes.types[name], depth) if name in shapes.types else self._objects(home, name, depth)
        )

    def _objects(self, path: str, name: str, depth: int) -> list[Value]:
        if constructor := self.symbols.get(f"{path}::{name}.constructor"):
            return self.made_by(self._calls(constructor, depth + 1))
        is_class = f"{path}:{name}" in self._shapes(path).classes
        return [Instance(self.serial(), self._type(path, name))] if is_class else []

    def _search(self, name: str) -> str | None:
        """The one file that exports a type of this name."""
        definition = re.compile(rf"^export (?:\w+ )*?(?:class|interface|type|enum) {re.escape(name)}\b".encode(), re.M)
        sources = (path for path in self._project.files if SOURCE.search(path) and not is_for_tests(path))
        found = [path for path in sources if definition.search((self._project.root / path).read_bytes())]
        return found[0] if len(found) == 1 else None
