"""What may call what, going by the text alone. A method is taken to be called by whoever names that attribute."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import cached_property

from testcarve.languages.python.impact.conventions import is_special
from testcarve.languages.python.impact.importing import ImportGraph
from testcarve.languages.python.impact.index import Index, Placed
from testcarve.model.bits import Sets, bits_of, set_of

_SETTING_UP = ("setUp", "setUpClass", "setUpTestData", "asyncSetUp", "setup_method", "setup_class")


class CallGraph:
    """A node is the id of a unit, or `.name` for any attribute of that name."""

    def __init__(self, index: Index, tests: Mapping[str, str]) -> None:
        """`tests` has the unit of each."""
        self._index, self._tests = index, list(tests.items())
        self._loading = Sets()

    def tests_reaching(self, symbol: str) -> list[str]:
        reaching = self._reached.get(symbol, 0)
        return [self._tests[at][0] for at in bits_of(reaching and reaching & self._tests_loading(symbol))]

    def tests_loading(self, symbol: str) -> list[str]:
        return [self._tests[at][0] for at in bits_of(self._tests_loading(symbol))]

    def paths(self, symbol: str) -> dict[str, tuple[str, ...]]:
        ways: dict[str, tuple[str, ...]] = {symbol: (symbol,)}
        waiting = deque(ways)
        while waiting:
            node = waiting.popleft()
            for user in self._users.get(node, ()):
                if user not in ways:
                    is_shown = user in self._index.units and self._index.units[user].unit.kind == "function"
                    ways[user] = (user, *ways[node]) if is_shown else ways[node]
                    waiting.append(user)
        return {test: ways[unit] for test, unit in self._tests if unit in ways}

    def naming(self, symbol: str) -> set[str]:
        """The units that surely name the function. An attribute is sure only if no other method has its name."""
        function = self._index.units[symbol]
        found, attribute = set(self._users.get(symbol, ())), f".{function.unit.member}"
        if function.unit.member in ("__init__", "__new__"):
            found.update(self._users.get(f"{symbol.rpartition('.')[0]}@class", ()))
        elif self._uses.get(attribute) == {symbol}:
            found.update(self._users.get(attribute, ()))
        return {id for id in found if id in self._index.units and id != f"{symbol.rpartition('.')[0]}@class"}

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        uses: dict[str, set[str]] = defaultdict(set)
        units = self._index.units
        for id, placed in units.items():
            if placed.unit.kind not in ("import", "main"):
                uses[id].update(self._named_by(placed))
            if placed.unit.kind != "function":
                continue
            owner, member = id.rpartition(".")[0], placed.unit.member
            if f"{id}@def" in units:
                uses[id].add(f"{id}@def")
            if "." in placed.unit.name and owner in units:
                uses[owner].add(id)
            elif "." in placed.unit.name:
                uses[f"{owner}@class" if is_special(member) else f".{member}"].add(id)
        for _, id in self._tests:
            uses[id].update(filter(units.__contains__, (f"{id.rpartition('.')[0]}.{name}" for name in _SETTING_UP)))
        return uses

    def _named_by(self, placed: Placed) -> Iterator[str]:
        yield from (f".{name}" for name in placed.unit.attributes)
        for chain in placed.unit.reads:
            for definition in self._index.definitions(placed, chain):
                yield definition.id.removesuffix("@def")

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for user, nodes in self._uses.items():
            for node in nodes:
                users[node].append(user)
        return users

    @cached_property
    def _reached(self) -> Sets:
        """One bit for each test that leads to the node."""
        reached = Sets()
        for at, (_, unit) in enumerate(self._tests):
            reached.add(unit, 1 << at)
        waiting = dict.fromkeys(reached)
        while waiting:
            nodes, waiting = waiting, {}
            for node in nodes:
                tests = reached[node]
                for used in self._uses.get(node, ()):
                    if tests & ~reached.get(used, 0):
                        reached.add(used, tests)
                        waiting[used] = None
        return reached

    @cached_property
    def _imports(self) -> ImportGraph:
        return ImportGraph(self._index.outlines, lambda top: True)

    @cached_property
    def _by_file(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, (test, _) in enumerate(self._tests):
            found[test.partition("::")[0]].append(at)
        return found

    def _tests_loading(self, symbol: str) -> int:
        path = symbol.partition("::")[0]
        if path not in self._loading:
            files = self._imports.reached(path, self._by_file)
            self._loading.add(path, set_of([at for file in files for at in self._by_file[file]]))
        return self._loading[path]
