"""What the project's classes have to do with one another, and who can see a member of one."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.index import Index, Placed

_LOOK_UPS = frozenset({"get", "lookup", "__getitem__", "__contains__"})


class Classes:
    """A class is `path::Dotted.name`."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._bases: dict[str, set[str]] = defaultdict(set)
        self._heirs: dict[str, set[str]] = defaultdict(set)
        self._open: set[str] = set()  # something that we cannot see may look through their members
        self._kin: dict[str, set[str]] = {}
        for placed in (each for each in index.units.values() if each.unit.kind == "class"):
            if not all(map(conventions.reads_no_member, placed.unit.decorators)) or "metaclass" in placed.unit.traits:
                self._open.add(placed.label)
            for chain in placed.unit.bases:
                bases = [each.label for each in index.definitions(placed, chain) if each.unit.kind == "class"]
                self._bases[placed.label].update(bases)
                for base in bases:
                    self._heirs[base].add(placed.label)
                if not bases and not conventions.reads_no_member(chain):
                    self._open.add(placed.label)

    def of(self, placed: Placed) -> str:
        """The class that a statement or a method lies in. Empty if it is none of a module's own."""
        parts = placed.unit.name.split(".")
        names = (f"{placed.path}::{'.'.join(parts[:depth])}" for depth in range(len(parts) - 1, 0, -1))
        return next((name for name in names if f"{name}@class" in self._index.units), "")

    def kin(self, name: str) -> set[str]:
        """The classes with which it may share an instance."""
        if name not in self._kin:
            self._kin[name] = _closure(_closure({name}, self._heirs), self._bases)
        return self._kin[name]

    def has_heirs(self, name: str) -> bool:
        return bool(self._heirs.get(name))

    def is_closed(self, name: str) -> bool:
        hooks = (f"{each}.__init_subclass__" for each in self.kin(name))
        return self._open.isdisjoint(self.kin(name)) and not any(hook in self._index.units for hook in hooks)

    def readers(self, name: str, field: str) -> Iterator[Placed]:
        """A method that takes the field only from its own receiver reads it only if its class is kin."""
        for reader in self._index.mentioning(field):
            is_own = name and field in reader.unit.own and not self._is_local(reader)
            if not is_own or self.of(reader) in self.kin(name):
                yield reader

    def is_filled_once(self, writer: Placed, field: str) -> bool:
        """A method looks at the field, has it filled if need be, and answers. Or one instance is set up once."""
        name, member = self.of(writer), writer.unit.member
        if member == "__init__":
            makers = (self._index.units.get(f"{each}.__new__") for each in self.kin(name))
            return "new:[]" in writer.unit.writes or any(
                write.startswith("class:") for maker in makers if maker for write in maker.unit.writes
            )
        askers = (writer, *(each for each in self.readers(name, member) if member in each.unit.own))
        return any("answers" in each.unit.traits and (not field or field in each.unit.tested) for each in askers)

    def is_looked_up(self, name: str, field: str) -> bool:
        """As the entries of a cache with a `get` and a `set` are."""
        return any(each.unit.member in _LOOK_UPS and field in each.unit.own for each in self.readers(name, field))

    def is_borrowed(self, name: str, field: str) -> bool:
        """An instance may share its value with others, and with objects that outlive it."""
        methods = (self._index.functions_in(*each.split("::")) for each in self.kin(name) if name)
        return any(field in method.unit.borrows for found in methods for method in found)

    def having(self, name: str, field: str) -> list[str]:
        """Those of its kin that have the field themselves, so that all their instances share it."""
        return [owner for owner in self._fields.get(field, ()) if not name or owner in self.kin(name)]

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, unit in self._index.units.values():
            for field in unit.binds if unit.owner and unit.kind == "statement" else ():
                found[field].append(f"{path}::{unit.owner}")
        return found

    def _is_local(self, method: Placed) -> bool:
        """Its class is made by a function or under an `if`, so its bases are not known."""
        return f"{method.id}@def" not in self._index.units


def _closure(names: set[str], next_ones: dict[str, set[str]]) -> set[str]:
    found, waiting = set(names), list(names)
    while waiting:
        more = next_ones.get(waiting.pop(), set()) - found
        found |= more
        waiting += more
    return found
