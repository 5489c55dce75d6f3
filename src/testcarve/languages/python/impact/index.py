"""For each node, the units whose text depends on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

from testcarve.languages.python.impact.conventions import is_plain_decorator
from testcarve.languages.python.impact.modules import Modules
from testcarve.languages.python.impact.names import End, Names
from testcarve.languages.python.impact.units import Outline, Unit

_SEE_ALL_NAMES = frozenset({"globals", "eval", "exec"})
_READS_HINTS = frozenset({"get_type_hints", "get_annotations", "__annotations__"})
_SEE_ANY_MODULE = ("sys.modules", "__import__", "__globals__", "f_globals")


class Placed(NamedTuple):
    path: str
    unit: Unit

    @property
    def id(self) -> str:
        return f"{self.path}::{self.unit.name}"

    @property
    def label(self) -> str:
        return f"{self.path}::{self.unit.label}"


def text_mark(text: str) -> int:
    """As testcarve_runtime/units/reading.py makes it."""
    return crc32(text.encode("utf-8", "replace")) & 0xFFFFFF


class Index:
    def __init__(self, outlines: Mapping[str, Outline], modules: Modules) -> None:
        self.outlines = outlines
        self.names = Names(outlines, modules)
        placed = [Placed(path, unit) for path, outline in outlines.items() for unit in outline.units]
        self.units = {each.id: each for each in placed}
        self._readers: dict[str, list[Placed]] = defaultdict(list)
        self._members: dict[str, list[Placed]] = defaultdict(list)
        hint_readers = [each for each in placed if _READS_HINTS.intersection((*each.unit.attributes, *each.unit.reads))]
        hinted: set[str] = set()
        for each in placed:
            for node in set(self._nodes(each)):
                self._readers[node].append(each)
            hinted.update(self._hinted(each) if hint_readers else ())
            if each.unit.kind == "function":
                parts = each.unit.name.split(".")
                for depth in range(1, len(parts)):
                    self._members[f"{each.path}::{'.'.join(parts[:depth])}"].append(each)
        for node in hinted:
            self._readers[node] += hint_readers

    def _hinted(self, placed: Placed) -> Iterator[str]:
        return (node for chain in placed.unit.annotations for node in self.names.resolve(*placed, chain).nodes)

    def readers(self, node: str) -> list[Placed]:
        return self._readers.get(node, [])

    def mentioning(self, attribute: str) -> list[Placed]:
        """As an attribute of anything, or in a string."""
        return self.readers(f"attribute:{attribute}") + self.readers(f"text:{text_mark(attribute)}")

    def library_users(self, libraries: Iterable[str]) -> Iterator[Placed]:
        return (reader for name in libraries for reader in self.readers(f"library:{name}"))

    def functions_in(self, path: str, name: str) -> list[Placed]:
        """The methods of a class, or the closures of a function, at any depth."""
        return self._members.get(f"{path}::{name.partition('#')[0]}", [])

    def function_of(self, definition: Placed) -> Placed | None:
        return self.units.get(definition.id.removesuffix("@def"))

    def ends(self, placed: Placed, chain: str) -> list[End]:
        return self.names.resolve(*placed, chain).ends

    def definitions(self, placed: Placed, chain: str) -> list[Placed]:
        """The statements that bind what the name stands for."""
        names = (end for end in self.ends(placed, chain) if end.kind == "name")
        return [Placed(end.path, unit) for end in names for unit in self.names.binders(end.path, end.name)]

    def _nodes(self, placed: Placed) -> Iterator[str]:
        path, unit = placed
        yield from (f"attribute:{name}" for name in unit.attributes)
        yield from (f"text:{mark}" for mark in unit.texts)
        is_inspected = not all(map(is_plain_decorator, unit.decorators))
        for chain in (*unit.reads, *(unit.annotations if is_inspected else ())):
            nodes, ends = self.names.resolve(path, unit, chain)
            yield from nodes
            yield from (f"module:{end.path}" for end in ends if end.kind == "module")
            if chain in _SEE_ALL_NAMES or (chain.startswith("sys.modules") and "__name__" in unit.reads):
                yield f"module:{path}"
            if "__doc__" in unit.attributes or "getdoc" in unit.attributes or "getdoc" in unit.calls:
                members = (".".join((f"{end.path}::{end.name}", *end.rest)) for end in ends if end.kind == "name")
                yield from (f"documented:{member.removesuffix('.__doc__')}" for member in members)
            if chain.endswith(".__dict__"):
                yield from (f"module:{end.path}" for end in ends if end.name == "__dict__")
        if any(word in chain for chain in (*unit.reads, *unit.attributes) for word in _SEE_ANY_MODULE):
            yield from (f"anywhere:{name}" for name in unit.attributes)
            yield from (f"anywhere:{mark}" for mark in unit.texts)
        for each in unit.imports:
            yield from self.names.imported(path, each).nodes
            if unit.kind == "function" or "tries" in unit.traits:
                yield from (f"loads:{file}" for file in self.names.loaded_by(path, each))
