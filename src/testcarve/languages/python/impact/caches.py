"""Follows a changed result up the calls that led to it, to whichever of them keeps it for a later test."""

from collections.abc import Iterator
from functools import cached_property

from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.classes import Classes
from testcarve.languages.python.impact.effects import Effects
from testcarve.languages.python.impact.index import Index, Placed
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.impact import ANY_CONTEXT, Step

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Caches:
    def __init__(self, index: Index, usage: Usage, classes: Classes, effects: Effects) -> None:
        self._index, self._usage, self._classes, self._effects = index, usage, classes, effects
        self._naming: dict[str, list[Placed]] = {}

    def above(self, symbol: str, contexts: int) -> Iterator[Step]:
        """The function's result may differ in these contexts, and so may that of each of its callers there.

        A probe reports only the first caller in each context. The others are among those that name the function.
        """
        usage, function = self._usage, self._index.units.get(symbol)
        callers = {user for user, _ in usage.users_of(f"call:{symbol}")}
        if function is not None and function.unit.kind == "function":
            callers.update(each.id for each in self.naming(function))
            later = ANY_CONTEXT if contexts & usage.before_tests else ~usage.before_tests
            yield from (step._replace(contexts=step.contexts & later) for step in self._kept_by(function, contexts))
        yield from (Step(f"above:{caller}", "", contexts & usage.ran(caller)) for caller in sorted(callers))

    def naming(self, function: Placed) -> list[Placed]:
        if function.id not in self._naming:
            self._naming[function.id] = self._find_naming(function)
        return self._naming[function.id]

    def _find_naming(self, function: Placed) -> list[Placed]:
        path, unit = function
        if "." not in unit.name:
            return self._index.readers(f"name:{path}::{unit.member}")
        top = unit.name.partition(".")[0]
        if f"{function.id}@def" not in self._index.units:  # a closure
            return [*filter(None, [self._index.units.get(f"{path}::{top}")]), *self._index.functions_in(path, top)]
        if unit.member in _CONSTRUCTORS:
            return self._index.readers(f"name:{path}::{top}")
        return list(self._classes.readers(self._classes.of(function), unit.member))

    def unseen_callers(self, function: Placed) -> Iterator[Step]:
        """Behind a decorator that we cannot see into, a function that is named and does not run may be answered for."""
        unknown = (name for name in function.unit.decorators if not conventions.is_plain_decorator(name))
        if all(self._is_seen_into(function, name) for name in unknown) or conventions.is_special(function.unit.member):
            return
        elsewhere = self._near(function) & ~self._usage.ran(function.id)
        for reader in (each for each in self.naming(function) if each.unit.kind == "function"):
            yield Step(f"call:{reader.id}", f"{reader.label} may get an earlier result from a decorator", elsewhere)

    def _near(self, function: Placed) -> int:
        """Where a method's name is likely to mean it. Other classes have methods of that name."""
        index, (path, unit) = self._index, function
        owner = function.id.rpartition(".")[0]
        if "." not in unit.name or owner in self._lasting or self._effects.is_made_by_a_library(owner):
            return ANY_CONTEXT
        near = 0
        for file, _, name in (
            each.partition("::") for each in self._classes.kin(f"{path}::{unit.name.partition('.')[0]}")
        ):
            for each in (*index.functions_in(file, name), *index.readers(f"name:{file}::{name}")):
                near |= ANY_CONTEXT if each.unit.kind == "statement" else self._usage.ran(each.id)
        return near

    def _is_seen_into(self, function: Placed, decorator: str) -> bool:
        """It is a function of the project that only marks its argument, or whose wrapper runs at each call."""
        found = [self._index.function_of(each) for each in self._index.definitions(function, decorator)]
        return bool(found) and all(
            each
            and each.unit.kind == "function"
            and ("hands_back" in each.unit.traits or self._index.functions_in(each.path, each.unit.name))
            for each in found
        )

    @cached_property
    def _lasting(self) -> set[str]:
        return {fact.partition("\n")[0] for fact in self._usage.facts("held")}

    def _kept_by(self, function: Placed, contexts: int) -> Iterator[Step]:
        effects, (path, unit) = self._effects, function
        text = f"{function.label} keeps that in a cache"
        if any(map(conventions.is_caching, unit.decorators)):
            node = (
                f"field:{unit.member} {self._classes.of(function)}"
                if "." in unit.name
                else f"name:{path}::{unit.member}"
            )
            yield Step(node, text, self._near(function))
            yield Step(f"call:{function.id}", text)
        yield from self.unseen_callers(function)
        for reader in self.naming(function):
            is_wrapped = any(map(conventions.is_caching, reader.unit.calls))
            if reader.unit.kind == "statement" and (is_wrapped or "generator" in unit.traits):
                yield Step(f"unit:{reader.id}", f"{reader.label} keeps that")
        is_test = bool(self._usage.tests_in(function.id))
        called = () if is_test else self._usage.callees.get(function.id, ())
        setters = (self._index.units.get(symbol) for symbol in called if self._usage.ran(symbol) & contexts)
        for keeper in (function, *(each for each in setters if each and _is_setter(each))):
            yield from effects.in_modules(keeper, by_calls=not is_test)
            yield from effects.in_classes(keeper)
            yield from effects.in_objects(keeper, contexts, is_setter=keeper is not function)
            yield from effects.in_closures(keeper)
        owner = function.id.rpartition(".")[0]
        if unit.member in _CONSTRUCTORS and effects.is_made_by_a_library(owner):
            yield Step(f"members:{owner}", f"a library may make and keep an instance of {owner}")
        if contexts & self._usage.at_import:
            yield from effects.in_libraries(function, any_call=False)
        for given in (write[6:] for write in unit.writes if is_test and write.startswith("given:")):
            for fixture in self._usage.names("context"):
                if fixture.startswith(f"fixture:{given} of "):
                    yield Step(f"context:{fixture}", f"{function.label} leaves that in the shared fixture {given}")


def _is_setter(function: Placed) -> bool:
    """What `a[b] = c` changes is known from the caller's own text."""
    return "setter" in function.unit.traits and not conventions.is_special(function.unit.member)
