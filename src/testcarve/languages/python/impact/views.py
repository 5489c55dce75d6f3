"""Narrows a change to the tests that can see one member of a class, or get hold of one of its lasting objects."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from testcarve.impact.spreading import spread
from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.classes import Classes
from testcarve.languages.python.impact.index import Index, Placed
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.bits import set_of
from testcarve.model.impact import ANY_CONTEXT, Step

_MOST_MEMBERS = 40  # each takes a search of its own


class Views:
    def __init__(
        self,
        index: Index,
        usage: Usage,
        classes: Classes,
        follow: Callable[[Step], Iterable[Step]],
        reading: Callable[[Placed, str], Step],
    ) -> None:
        self._index, self._usage, self._classes, self._follow, self._reading = index, usage, classes, follow, reading
        self._found: dict[str, int] = {}

    def tests_seeing(self, member: Placed) -> int:
        """All tests, unless the member is read by name, and nothing unseen can look through its class."""
        if any("abstract" in name for name in member.unit.decorators):
            return ANY_CONTEXT
        if member.id not in self._found and len(self._found) < _MOST_MEMBERS:
            self._found[member.id] = ANY_CONTEXT  # for the search itself, which may come back to it
            if steps := self._readings(member):
                self._found[member.id] = set_of(spread(self._usage.known, steps, self._follow))
        return self._found.get(member.id, ANY_CONTEXT)

    def tests_holding(self, classes: list[str]) -> int:
        """A cache that passes such an object on holds it too, so caches need not be followed."""
        if (key := " ".join(classes)) not in self._found:
            self._found[key] = ANY_CONTEXT
            steps = [Step(root) for name in classes for root in self._holders.get(name, ())]
            if steps and "*" not in self._usage.facts("filled"):
                found = spread(
                    self._usage.known, steps, lambda s: () if s.node.startswith("above:") else self._follow(s)
                )
                self._found[key] = set_of(found)
        return self._found[key]

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, _, root in (fact.partition("\n") for fact in self._usage.facts("held")):
            found[name].append(root)
        return found

    def _readings(self, member: Placed) -> list[Step]:
        index, (path, unit) = self._index, member
        owner = f"{path}::{unit.owner}"
        is_plain = unit.kind != "class" and all(map(conventions.is_plain_decorator, unit.decorators))
        if not (is_plain and unit.binds and self._classes.is_closed(owner)) or path in self._usage.test_files:
            return []
        steps = [Step(f"call:{member.id.removesuffix('@def')}")]
        for name in unit.binds:
            readers = index.mentioning(name)
            if conventions.is_special(name) or not readers:
                return []
            beside = (each for each in index.readers(f"name:{path}::{name}") if each.unit.name.startswith(unit.owner))
            steps += (self._reading(reader, "") for reader in (*readers, *beside))
        near = self._near(owner)
        steps += (Step(f"call:{each.id}", "", near) for each in index.units.values() if "reflects" in each.unit.traits)
        return [*steps, *self._into_libraries]

    def _near(self, owner: str) -> int:
        """The contexts that name the class or one of its kin, or run a method of one."""
        contexts = 0
        for path, _, name in (each.partition("::") for each in self._classes.kin(owner)):
            naming = self._index.readers(f"name:{path}::{name.partition('.')[0]}")
            for each in (*naming, *self._index.functions_in(path, name)):
                contexts |= self._usage.ran(each.id)
        return contexts

    @cached_property
    def _into_libraries(self) -> list[Step]:
        """A library that is handed the object may read anything of it, as a template does."""
        return [self._reading(reader, "") for reader in self._index.library_users(self._usage.libraries)]
