"""Follows a changed result up the calls that led to it, to whichever of them keeps it for a later test."""

from collections.abc import Iterator

from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.effects import Effects
from testcarve.languages.python.impact.index import Index, Placed
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.impact import ANY_CONTEXT, Step


class Caches:
    def __init__(self, index: Index, usage: Usage, effects: Effects) -> None:
        self._index, self._usage, self._effects = index, usage, effects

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
        path, unit = function
        if "." not in unit.name:
            return self._index.readers(f"name:{path}::{unit.member}")
        top = unit.name.partition(".")[0]
        if f"{function.id}@def" not in self._index.units:  # a closure
            return [*filter(None, [self._index.units.get(f"{path}::{top}")]), *self._index.functions_in(path, top)]
        if unit.member in ("__init__", "__new__", "__post_init__"):
            return self._index.readers(f"name:{path}::{top}")
        return self._index.readers(f"attribute:{unit.member}")

    def unseen_callers(self, function: Placed) -> Iterator[Step]:
        """Behind an unknown decorator, a function that is named and does not run may have been answered for."""
        if not all(map(conventions.is_plain_decorator, function.unit.decorators)):
            elsewhere = ~self._usage.ran(function.id)
            for reader in self.naming(function):
                text = f"{reader.label} may get an earlier result from its decorator"
                yield from [Step(f"call:{reader.id}", text, elsewhere)] if reader.unit.kind == "function" else []

    def _kept_by(self, function: Placed, contexts: int) -> Iterator[Step]:
        effects, (path, unit) = self._effects, function
        text = f"{function.label} keeps that in a cache"
        if any(map(conventions.is_caching, unit.decorators)):
            yield Step(f"field:{unit.member} " if "." in unit.name else f"name:{path}::{unit.member}", text)
            yield Step(f"call:{function.id}", text)
        yield from self.unseen_callers(function)
        for reader in self.naming(function):
            is_wrapped = any(map(conventions.is_caching, reader.unit.calls))
            if reader.unit.kind == "statement" and (is_wrapped or "generator" in unit.traits):
                yield Step(f"unit:{reader.id}", f"{reader.label} keeps that")
        is_test = bool(self._usage.tests_in(function.id))
        called = () if is_test else self._usage.callees.get(function.id, {})
        setters = (self._index.units.get(symbol) for symbol in called if self._usage.ran(symbol) & contexts)
        for keeper in (function, *(each for each in setters if each and "setter" in each.unit.traits)):
            yield from effects.in_modules(keeper)
            yield from effects.in_classes(keeper)
            yield from effects.in_objects(keeper, is_setter=keeper is not function)
            yield from effects.in_closures(keeper)
        if contexts & self._usage.at_import:
            yield from effects.in_libraries(function, any_call=False)
        for given in (write[6:] for write in unit.writes if is_test and write.startswith("given:")):
            for fixture in self._usage.names("context"):
                if fixture.startswith(f"fixture:{given} of "):
                    yield Step(f"context:{fixture}", f"{function.label} leaves that in the shared fixture {given}")
