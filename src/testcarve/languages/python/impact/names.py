"""Follows a dotted name through imports to what it stands for."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from testcarve.languages.python.impact.modules import Modules
from testcarve.languages.python.impact.units import Outline, Unit

_Import = tuple[str, str, str]


class End(NamedTuple):
    """A name of one of the project's modules, such a module itself, or something of a library."""

    kind: Literal["name", "module", "library"]
    path: str
    name: str = ""  # of a library's, the whole dotted name
    rest: tuple[str, ...] = ()  # the attributes that are then taken from it


class Found(NamedTuple):
    nodes: set[str]  # a change of any of them changes what the name gives
    ends: list[End]


class Names:
    def __init__(self, outlines: Mapping[str, Outline], modules: Modules) -> None:
        self.modules = modules
        self._binders: dict[tuple[str, str], list[Unit]] = defaultdict(list)
        self._found: dict[tuple[str, str], Found] = {}
        for path, outline in outlines.items():
            for unit in outline.units:
                for name in () if unit.owner else unit.binds:
                    self._binders[path, name].append(unit)

    def binders(self, path: str, name: str) -> list[Unit]:
        return self._binders.get((path, name), [])

    def resolve(self, path: str, unit: Unit, chain: str) -> Found:
        """As it is read in the unit, which may import the name itself."""
        parts = tuple(chain.split("."))
        own = [each for each in unit.imports if each[0] == parts[0]]
        if not own and (path, chain) in self._found:
            return self._found[path, chain]
        found = Found(set(), [])
        for each in own:
            self._through(path, each, parts[1:], found)
        if not own:
            self._in_module(path, parts, found)
            self._found[path, chain] = found
        return found

    def imported(self, path: str, each: _Import) -> Found:
        found = Found(set(), [])
        self._through(path, (each[0], each[1], "__all__" if each[2] == "*" else each[2]), (), found)
        return found

    def loaded_by(self, path: str, each: _Import) -> set[str]:
        _, module, taken = each
        files = self.modules.find(path, module)
        files += [inner for file in files if taken for inner in self.modules.inside(file, taken)]
        return {*files, *(package for file in files for package in self.modules.packages_above(file))}

    def _through(self, path: str, each: _Import, rest: tuple[str, ...], found: Found) -> None:
        _, module, taken = each
        parts = (taken, *rest) if taken else rest
        for file in self.modules.find(path, module):
            self._at_module(file, parts, found)
        if library := self.modules.library_of(module):
            found.nodes.add(f"library:{library}")
            found.ends.append(End("library", "", ".".join((module, *parts))))

    def _at_module(self, path: str, parts: tuple[str, ...], found: Found) -> None:
        found.nodes.add(f"appears:{path}")
        if parts:
            self._in_module(path, parts, found)
        else:
            found.ends.append(End("module", path))

    def _in_module(self, path: str, parts: tuple[str, ...], found: Found) -> None:
        name, rest = parts[0], parts[1:]
        binders, inner = self.binders(path, name), self.modules.inside(path, name)
        for file in inner:
            self._at_module(file, rest, found)
        if f"name:{path}::{name}" in found.nodes:
            return
        found.nodes.update((f"name:{path}::{name}", f"wild:{path}"))
        imports = [each for unit in binders for each in unit.imports if each[0] == name]
        for each in imports:
            self._through(path, each, rest, found)
        if len(imports) < len(binders) or not (binders or inner):
            found.ends.append(End("name", path, name, rest))
        for star in (each for unit in self.binders(path, "*") for each in unit.imports if each[0] == "*"):
            if self.modules.find(path, star[1]) or not binders:
                self._through(path, ("", star[1], name), rest, found)
        if not binders and self.binders(path, "__getattr__"):
            found.nodes.add(f"anywhere:{name}")
