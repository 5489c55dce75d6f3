"""Which of the known tests reach a function. A set of tests is one bit for each, as in the dependency map."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from testcarve.model.bits import bits_of, set_of
from testcarve.model.impact import SUITE, WITHOUT_PROBES, DependencyMap
from testcarve.model.protection import Code
from testcarve.model.suite import KnownTest

# The symbols through which a context came to a node, outermost first.
CallPath = Callable[[DependencyMap, int, str], list[str]]

_REMEMBERED = 2000  # functions; each takes room for every test


class Reached(NamedTuple):
    entering: int  # they ran it themselves, or in a child process
    sharing: int  # it ran in a shared fixture of theirs, or as they were collected
    relying: int  # going by their text, they may use what it gave at import, or left in a cache
    unfollowed: int  # nothing was seen to run it, but not all that they do was seen
    has_run: bool
    runs_early: bool  # before the first test does
    is_shared: bool  # it runs early or in a shared fixture, so any test may meet what it leaves

    @property
    def tests(self) -> int:
        return self.entering | self.sharing | self.relying | self.unfollowed


class Reach:
    def __init__(self, known: DependencyMap, tests: Mapping[str, KnownTest], code: Code, call_path: CallPath) -> None:
        self._known, self._code, self._call_path = known, code, call_path
        named = ((at, name.removeprefix("test:")) for at, name in enumerate(known.contexts) if name.startswith("test:"))
        self.places = {test: at for at, test in named if test in tests}
        self._tests = set_of(self.places.values())
        self._others = set_of([at for at, name in enumerate(known.contexts) if not name.startswith("test:")])
        self.rows: dict[str, list[str]] = defaultdict(list)  # the known tests that each written one stands for
        for id in tests:
            self.rows[code.written_as(id)].append(id)
        self.of = lru_cache(_REMEMBERED)(self._find)

    def of_any(self, symbols: Iterable[str]) -> int:
        return reduce(or_, (self.of(symbol).tests for symbol in symbols), 0)

    def ids(self, tests: int) -> list[str]:
        return [self._known.contexts[at].removeprefix("test:") for at in bits_of(tests & self._tests)]

    def bits(self, written: Iterable[str]) -> int:
        return set_of([self.places[row] for test in written for row in self.rows.get(test, ()) if row in self.places])

    def callers(self, symbol: str) -> set[str]:
        return {user for user in self._known.links.get(f"call:{symbol}", ()) if "::" in user}

    def calling(self, symbol: str) -> int:
        """The tests whose own code calls it."""
        return self._users(f"call:{symbol}", self._code.is_test_code) & self._tests

    def path(self, test: str, symbol: str) -> tuple[str, ...]:
        """From the test to the function. What is no symbol is a few words on how the two are linked."""
        at, reached = self.places[test], self.of(symbol)
        if reached.entering >> at & 1:
            return (*self._call_path(self._known, at, f"call:{symbol}"), symbol)
        if reached.unfollowed >> at & 1:
            return (*[why for why, tests in self._unfollowed(symbol).items() if tests >> at & 1][:1], symbol)
        shared = [
            (place, name) for place, name in self._contexts_of(symbol) if self._users(f"context:{name}") >> at & 1
        ]
        for place, name in shared or self._contexts_of(symbol):
            return (_described(name), *self._call_path(self._known, place, f"call:{symbol}"), symbol)
        return ("a result that is kept from an earlier call", symbol)

    def why_unseen(self, symbol: str) -> str:
        """For a function that `unfollowed` tests reach."""
        return next(iter(self._unfollowed(symbol)))

    def _unfollowed(self, symbol: str) -> dict[str, int]:
        """The tests that may run it unseen, by the reason."""
        loading = self._known.may_lack_probes(symbol.partition("::")[0]) and self.bits(self._code.tests_loading(symbol))
        return {WITHOUT_PROBES: loading, **self._running_anything} if loading else self._running_anything

    @cached_property
    def _running_anything(self) -> dict[str, int]:
        reasons = (node.removeprefix("anything:") for node in self._known.links if node.startswith("anything:"))
        found = {why: self._served(self._users(f"anything:{why}")) for why in reasons}
        return {why: tests for why, tests in found.items() if tests and self._code.may_run_the_project(why)}

    @cached_property
    def varying(self) -> int:
        """The tests whose outcome may turn on time, chance or threads."""
        calls = (node for node in self._known.links if node.startswith("call:") and self._code.may_vary(node[5:]))
        return self._served(reduce(or_, map(self._users, calls), 0))

    def _find(self, symbol: str) -> Reached:
        contexts = self._users(f"call:{symbol}")
        names = [name for _, name in self._contexts_of(symbol)]
        entering, served = contexts & self._tests, self._served(contexts)
        is_compiled = symbol in self._known.facts.get("compiled", ())
        is_global = any(name == SUITE or name.startswith("import:") for name in names)
        is_hidden = is_compiled or (is_global and not served) or (bool(contexts) and self._code.may_run_unseen(symbol))
        relying = self.bits(self._code.static_tests(symbol)) & ~served if is_hidden else 0
        has_run = bool(contexts) or is_compiled
        unfollowed = 0 if has_run else reduce(or_, self._unfollowed(symbol).values(), 0)
        runs_early = is_global or is_compiled or any(name.startswith("collect:") for name in names)
        return Reached(
            entering, served & ~entering, relying, unfollowed, has_run, runs_early, runs_early or bool(names)
        )

    def _contexts_of(self, symbol: str) -> list[tuple[int, str]]:
        return [(at, self._known.contexts[at]) for at in bits_of(self._users(f"call:{symbol}") & self._others)]

    def _served(self, contexts: int) -> int:
        """The tests among the contexts, and those that use the others."""
        using = (self._users(f"context:{self._known.contexts[at]}") for at in bits_of(contexts & self._others))
        return reduce(or_, using, contexts) & self._tests

    def _users(self, node: str, is_wanted: Callable[[str], bool] = lambda user: True) -> int:
        return reduce(or_, (bits for user, bits in self._known.links.get(node, {}).items() if is_wanted(user)), 0)


def _described(context: str) -> str:
    kind, _, name = context.partition(":")
    texts = {
        "fixture": f"the shared fixture {name}",
        "collect": f"collecting {name}",
        "import": f"importing {name.partition('::')[0]}",
    }
    return texts.get(kind, "setting up the run")
