"""JavaScript's `Code`: the project's functions and tests, as their outlines have them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from testcarve.impact.links import users
from testcarve.languages.javascript.detecting import is_for_tests
from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.outlined import OutlinedCode
from testcarve.model.impact import DependencyMap, Stamp
from testcarve.model.protection import Function

_CHECKING = re.compile(r"expect|assert|should|(deep|strict|Strict|not|^)[eE]qual|throws$|rejects$|ok$|plan$")
_VARYING = frozenset({"random", "randomUUID", "randomBytes", "now", "setTimeout", "setInterval", "hrtime", "Worker"})
_PLAIN_PROGRAMS = re.compile(r"it starts (git|echo|cat|ls|true|false|sleep|grep|sort|wc|cp|mv|rm|touch|uname|tar),")


class NodeCode(OutlinedCode):
    def __init__(
        self, index: Index, known: DependencyMap, files: Mapping[str, Stamp], known_tests: Collection[str]
    ) -> None:
        super().__init__(index.outlines, index.units, files)
        self._index, self._known, self._known_tests = index, known, known_tests

    @cached_property
    def _test_files(self) -> set[str]:
        """Vitest can have tests beside the code, so those alone do not make a file one."""
        known = {test.partition("::")[0] for test in self._known_tests}
        return {*filter(is_for_tests, self._index.outlines), *(p for p in known if not self._index.importers(p))}

    @cached_property
    def functions(self) -> dict[str, Function]:
        own = ((symbol, unit) for symbol, unit in self._index.units.items() if not self.is_test_code(symbol))
        found = [Function(symbol, unit.first, unit.last, unit.digest) for symbol, unit in own if unit.kind != "test"]
        return {each.symbol: each for each in sorted(found, key=lambda each: (each.path, each.first))}

    @cached_property
    def tests(self) -> set[str]:
        """One whose title is computed has no name before it has run."""
        return {symbol for symbol, unit in self._index.units.items() if "fixed" in unit.traits}

    def is_test_code(self, symbol: str) -> bool:
        unit = self._index.units.get(symbol)
        return symbol.partition("::")[0] in self._test_files or (unit is not None and unit.kind == "test")

    def checks(self, test: str) -> bool:
        """In its own code, or in a helper that it ran. The text of one that has no code of its own is not known."""
        return not self._unchecking.get(test, False)

    def may_vary(self, symbol: str) -> bool:
        return symbol in self._index.units and not _VARYING.isdisjoint(self._index.units[symbol].names)

    def may_run_unseen(self, symbol: str) -> bool:
        return symbol in self._index.units and "cached" in self._index.units[symbol].traits

    def may_run_the_project(self, unfollowed: str) -> bool:
        return not _PLAIN_PROGRAMS.match(unfollowed)

    def tests_loading(self, symbol: str) -> list[str]:
        loaders = self._index.loaders(symbol.partition("::")[0])
        return [test for test in {*self.tests, *self._known_tests} if test.partition("::")[0] in loaders]

    def _callers(self, symbol: str) -> list[str]:
        """What mentions its name, in a file that may load its own."""
        unit, path = self._index.units.get(symbol), symbol.partition("::")[0]
        naming = self._index.naming(unit.called, self._index.loaders(path)) if unit and unit.kind != "test" else []
        return [f"{other}::{each.name}" for other, each in naming if each.runs and each is not unit]

    @cached_property
    def _unchecking(self) -> dict[str, bool]:
        entering: dict[bool, int] = defaultdict(int)
        for symbol, unit in self._index.units.items():
            if self.is_test_code(symbol):
                entering[any(map(_CHECKING.match, unit.names))] |= users(self._known.links, f"call:{symbol}")
        without = entering[False] & ~entering[True]
        return {name.removeprefix("test:"): bool(without >> at & 1) for at, name in enumerate(self._known.contexts)}
