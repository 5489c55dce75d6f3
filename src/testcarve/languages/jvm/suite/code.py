"""The JVM's `Code`: the project's functions and tests, as their outlines have them."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property

from testcarve.languages.jvm.detecting import is_for_tests
from testcarve.languages.jvm.rig import has_check
from testcarve.languages.jvm.suite.index import Index
from testcarve.languages.outlined import OutlinedCode
from testcarve.model.impact import Stamp
from testcarve.model.protection import Function

_VARYING = frozenset({"now", "random", "Random", "randomUUID", "currentTimeMillis", "nanoTime", "Thread", "Executors"})


class JvmCode(OutlinedCode):
    def __init__(self, index: Index, files: Mapping[str, Stamp], known_tests: Collection[str]) -> None:
        super().__init__(index.outlines, index.units, files)
        self._index, self._known_tests, self._users = index, known_tests, cache(index.users)

    @cached_property
    def functions(self) -> dict[str, Function]:
        own = ((symbol, unit) for symbol, unit in self._index.units.items() if not self.is_test_code(symbol))
        found = [Function(symbol, unit.first, unit.last, unit.digest) for symbol, unit in own]
        return {each.symbol: each for each in sorted(found, key=lambda each: (each.path, each.first))}

    @cached_property
    def tests(self) -> set[str]:
        """Those of an abstract class run under the names of its subclasses."""
        units = (symbol for symbol, unit in self._index.units.items() if unit.kind == "test" and "#" not in unit.name)
        return {symbol for symbol in units if "inherited" not in self._index.units[symbol].traits}

    def is_test_code(self, symbol: str) -> bool:
        return is_for_tests(symbol.partition("::")[0])

    def checks(self, test: str) -> bool:
        unit = self._index.units.get(test)
        return unit is None or has_check(unit, self._index.outlines[test.partition("::")[0]])

    def may_vary(self, symbol: str) -> bool:
        return symbol in self._index.units and not _VARYING.isdisjoint(self._index.units[symbol].names)

    def may_run_unseen(self, symbol: str) -> bool:
        unit = self._index.units.get(symbol)
        return unit is not None and ("inline" in unit.traits or "Cacheable" in unit.names)

    def may_run_the_project(self, unfollowed: str) -> bool:
        return not unfollowed.startswith("it starts ") or unfollowed.startswith(
            ("it starts java", "it starts sh", "it starts bash")
        )

    def tests_loading(self, symbol: str) -> list[str]:
        users = self._users(symbol.partition("::")[0])
        return [test for test in {*self.tests, *self._known_tests} if test.partition("::")[0] in users]

    def _callers(self, symbol: str) -> list[str]:
        """What mentions its name, in a file that may come to its own."""
        unit, path = self._index.units.get(symbol), symbol.partition("::")[0]
        if unit is None or unit.kind == "test":
            return []
        near = {path} if "private" in unit.traits else self._users(path)
        return [
            f"{at}::{each.name}"
            for at, each in self._index.naming(unit.called)
            if at in near and each.runs and each is not unit
        ]
