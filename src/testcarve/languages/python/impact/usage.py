"""Questions to the dependency map, in Python's terms."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from testcarve.impact.links import users
from testcarve.model.bits import Sets, bits_of, set_of
from testcarve.model.impact import SUITE, DependencyMap


class Usage:
    def __init__(self, known: DependencyMap) -> None:
        self.known = known
        self.places = {name: at for at, name in enumerate(known.contexts) if name}
        self._ran = Sets()
        self._by_place: dict[str, list[int]] = defaultdict(list)
        for name, at in self.places.items():
            if name.startswith("test:"):
                path, *names = name.removeprefix("test:").partition("[")[0].split("::")
                self._by_place[path].append(at)
                for depth in range(len(names)):
                    self._by_place[f"{path}::{'.'.join(names[: depth + 1])}"].append(at)
        self.tests = self._those(lambda name: name.startswith("test:"))
        self.test_files = {place for place in self._by_place if "::" not in place}

    def _those(self, is_wanted: Callable[[str], bool]) -> int:
        return set_of([at for name, at in self.places.items() if is_wanted(name)])

    def tests_in(self, place: str) -> int:
        """A file, or `file::Class.test` or the start of that."""
        return set_of(self._by_place[place]) if place in self._by_place else 0

    def tests_named(self, member: str) -> Iterator[tuple[str, int]]:
        return ((place, self.tests_in(place)) for place in self._by_place if place.endswith(f".{member}"))

    def tests_served_by(self, path: str) -> int:
        """Those that get the fixtures and settings of a file. One that is neither tests nor a folder's is a plugin."""
        folder, name = posixpath.split(path)
        if path in self.test_files:
            return self.tests_in(path)
        above = f"{folder}/" if folder and name in ("conftest.py", "__init__.py") else ""
        return set_of([at for file in self.test_files if file.startswith(above) for at in self._by_place[file]])

    def ran(self, symbol: str) -> int:
        """Now or formerly."""
        if symbol not in self._ran:
            for links in (self.known.links, self.known.former):
                self._ran.add(symbol, users(links, f"call:{symbol}"))
        return self._ran[symbol]

    def users_of(self, node: str) -> Iterator[tuple[str, int]]:
        """Now or formerly."""
        for links in (self.known.links, self.known.former):
            yield from links.get(node, {}).items()

    def names(self, kind: str) -> list[str]:
        return self._names.get(kind, [])

    def facts(self, kind: str) -> set[str]:
        return self.known.facts.get(kind, set())

    def is_loaded(self, path: str) -> bool:
        return any(
            f"{kind}:{path}" in links
            for kind in ("loaded", "module")
            for links in (self.known.links, self.known.former)
        )

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for node in dict.fromkeys((*self.known.links, *self.known.former)):
            kind, _, name = node.partition(":")
            found[kind].append(name)
        return found

    @cached_property
    def libraries(self) -> set[str]:
        """Those that may call back into the project."""
        return {fact.partition(":")[0] for fact in self.facts("library")} - {"pytest", "typing_extensions"}

    @cached_property
    def at_import(self) -> int:
        return self._those(lambda name: name.startswith("import:"))

    @cached_property
    def loaded_first(self) -> set[str]:
        """The modules that are loaded before any test runs. One that no longer loads fails the collection."""
        first = self._those(lambda name: name == SUITE or name.startswith("collect:"))
        found: set[str] = set()
        while more := {
            p for p in self.names("loaded") if p not in found and users(self.known.links, f"loaded:{p}") & first
        }:
            found |= more
            first |= self._importing(more)
        return found

    @cached_property
    def before_tests(self) -> int:
        """The contexts that nothing a test leaves behind can reach."""
        return self._those(lambda name: name == SUITE or name.startswith("collect:")) | self._importing(
            self.loaded_first
        )

    def _importing(self, paths: set[str]) -> int:
        return self._those(lambda name: name.startswith("import:") and name[7:].partition("::")[0] in paths)

    @cached_property
    def callees(self) -> dict[str, Sets]:
        found: dict[str, Sets] = defaultdict(Sets)
        for symbol in self.names("call"):
            for user, contexts in self.users_of(f"call:{symbol}"):
                found[user].add(symbol, contexts)
        return found

    @cached_property
    def run_at_import(self) -> dict[str, list[str]]:
        """The functions that each statement ran."""
        found = defaultdict(list)
        for symbol in self.names("call"):
            for at in bits_of(self.ran(symbol) & self.at_import):
                found[self.known.contexts[at].removeprefix("import:")].append(symbol)
        return found
