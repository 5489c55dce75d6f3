"""The units of all files, and which files import which, going by their text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from testcarve.languages.javascript.suite.outlines import Outline, Unit
from testcarve.languages.outlined import by_name

_SUFFIX = re.compile(r"\.([cm]?[jt]sx?|json)$")
_ALIAS = re.compile(r"^(@[^/]*|[~#$][^/]*)/|^[~#$]")


class Index:
    def __init__(self, outlines: Mapping[str, Outline], files: Collection[str], libraries: Collection[str]) -> None:
        """`files` are all that can be imported, and `libraries` the names of packages that are not among them."""
        self.outlines, self._files, self._libraries = outlines, files, libraries

    @cached_property
    def units(self) -> dict[str, Unit]:
        """Those that run, by symbol."""
        return {f"{path}::{u.name}": u for path, outline in self.outlines.items() for u in outline.units if u.runs}

    def importers(self, path: str) -> list[str]:
        return self._importers.get(path, [])

    def loaders(self, path: str) -> dict[str, str]:
        """It and all files that may load it, each with the next on the way to it."""
        found, waiting = {path: ""}, [path]
        for imported in waiting:
            new = [importer for importer in self.importers(imported) if importer not in found]
            found |= dict.fromkeys(new, imported)
            waiting += new
        return found

    def is_imported_for_effect(self, path: str) -> bool:
        return any(
            path in self.resolved(specifier, importer)
            for importer in self.importers(path)
            for specifier in self.outlines[importer].effects
        )

    def naming(self, name: str, paths: Collection[str]) -> list[tuple[str, Unit]]:
        return [(path, unit) for path, unit in self._by_name.get(name, ()) if path in paths]

    def resolved(self, specifier: str, importer: str) -> list[str]:
        """All that it may mean. An alias, or a package of the workspace, is known by how its path ends."""
        name = specifier.partition("?")[0]
        if name.startswith("."):
            return self._by_stem.get(_stem(posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))), [])
        package = "/".join(name.split("/")[: 1 + name.startswith("@")])
        if name.startswith("node:") or package in self._libraries:
            return []
        tail = _stem(_ALIAS.sub("", name))
        return [*self._by_tail.get(tail, ()), *self._by_tail.get(f"{tail}/src", ())]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, Unit]]]:
        return by_name(self.outlines)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._files:
            for stem in _stems(path):
                found[stem].append(path)
        return found

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for stem, paths in self._by_stem.items():
            parts = stem.split("/")
            for start in range(len(parts)):
                found["/".join(parts[start:])] += paths
        return found

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for importer, outline in self.outlines.items():
            for path in {path for specifier in outline.imports for path in self.resolved(specifier, importer)}:
                found[path].append(importer)
        return found


def _stem(path: str) -> str:
    return _SUFFIX.sub("", path)


def _stems(path: str) -> Iterator[str]:
    """An index stands for its folder, and so does one in its `src` or `lib`, which package.json may name."""
    yield (stem := _stem(path))
    if posixpath.basename(stem) == "index":
        yield (folder := posixpath.dirname(stem)) or "."
        if posixpath.basename(folder) in ("src", "lib"):
            yield posixpath.dirname(folder) or "."
