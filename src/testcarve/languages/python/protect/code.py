"""Python's `Code`: the project's functions and tests, as their outlines have them."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

from testcarve.languages.marks import mark
from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.index import Placed
from testcarve.languages.python.impact.ripples import PythonRipples
from testcarve.languages.python.protect.graph import CallGraph
from testcarve.languages.python.protect.marks import function_digest, unit_mark
from testcarve.languages.python.stack import is_test_file
from testcarve.model.impact import Ripples, Stamp
from testcarve.model.protection import Function

_VARYING = re.compile(
    r"random|secrets|uuid[14]|getpid|\b(time|monotonic|perf_counter)(_ns)?$|\b(utc)?now$|\btoday$|sleep$|\bid$"
    r"|Thread|Executor$|Timer$"
)
_PLAIN_PROGRAMS = re.compile(r"it starts (git|echo|cat|ls|true|false|sleep|grep|sort|wc|cp|mv|rm|touch|uname|tar),")


def unit_of(test: str) -> str:
    """A runner's `path::Class::name[parameters]` is `path::Class.name`."""
    path, _, name = test.partition("::")
    return f"{path}::{name.partition('[')[0].replace('::', '.')}"


def id_of(unit: str) -> str:
    path, _, name = unit.partition("::")
    return f"{path}::{name.replace('.', '::')}"


class PythonCode:
    def __init__(self, ripples: Ripples, files: Mapping[str, Stamp], known_tests: Collection[str]) -> None:
        assert isinstance(ripples, PythonRipples)
        self._index, self._files, self._known_tests = ripples.rules.index, files, known_tests

    @cached_property
    def _test_files(self) -> set[str]:
        """A module whose doctests run is none."""
        named = {unit_of(test) for test in self._known_tests}.intersection(self._index.units)
        return {*filter(is_test_file, self._index.outlines), *(unit.partition("::")[0] for unit in named)}

    @cached_property
    def _functions(self) -> list[Placed]:
        outlines = sorted(self._index.outlines.items())
        return [Placed(path, unit) for path, outline in outlines for unit in outline.functions()]

    @cached_property
    def functions(self) -> dict[str, Function]:
        return {
            each.id: Function(each.id, each.unit.first, each.unit.last, function_digest(self._index, each))
            for each in self._functions
            if each.path not in self._test_files and not any(d.endswith("overload") for d in each.unit.decorators)
        }

    @cached_property
    def unreadable(self) -> dict[str, str]:
        return {path: outline.error for path, outline in self._index.outlines.items() if outline.error}

    @cached_property
    def tests(self) -> dict[str, str]:
        """With the unit of each."""
        written = {
            id_of(each.id): each.id
            for each in self._functions
            if each.path in self._test_files and f"{each.id}@def" in self._index.units and "#" not in each.unit.name
        }
        known = set(map(self.written_as, self._known_tests))
        return {test: unit for test, unit in written.items() if test in known or self._looks_like_a_test(unit)}

    def _looks_like_a_test(self, id: str) -> bool:
        unit = self._index.units[id].unit
        return unit.member.startswith("test") and not any("fixture" in name for name in unit.decorators)

    @cached_property
    def marks(self) -> set[str]:
        files = (mark(path, stamp.digest) for path, stamp in self._files.items())
        return {*map(unit_mark, self._index.units.values()), *files}

    @cached_property
    def _graph(self) -> CallGraph:
        return CallGraph(self._index, self.tests)

    def written_as(self, test: str) -> str:
        path, colons, name = test.partition("::")
        return path + colons + name.partition("[")[0]

    def line_of(self, test: str) -> int:
        return self._index.units[self.tests[test]].unit.first

    def is_test_code(self, symbol: str) -> bool:
        return symbol.partition("::")[0] in self._test_files

    def checks(self, test: str) -> bool:
        placed = self._index.units.get(unit_of(test))
        return placed is None or "checks" in placed.unit.traits

    def may_vary(self, symbol: str) -> bool:
        placed = self._index.units.get(symbol)
        if placed is None:
            return False
        ends = (end.name for call in placed.unit.calls for end in self._index.ends(placed, call))
        return any(map(_VARYING.search, ends))

    def may_run_unseen(self, symbol: str) -> bool:
        placed = self._index.units.get(symbol)
        return placed is not None and any(map(conventions.is_caching, placed.unit.decorators))

    def may_run_the_project(self, unfollowed: str) -> bool:
        return not _PLAIN_PROGRAMS.match(unfollowed)

    def dependants(self, symbol: str) -> set[str]:
        return {self._index.units[id].label for id in self._graph.naming(symbol)}

    def tests_loading(self, symbol: str) -> list[str]:
        return self._graph.tests_loading(symbol)

    def static_tests(self, symbol: str) -> list[str]:
        return self._graph.tests_reaching(symbol)

    def static_paths(self, symbol: str) -> dict[str, tuple[str, ...]]:
        return self._graph.paths(symbol)
