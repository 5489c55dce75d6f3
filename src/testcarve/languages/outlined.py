"""What the suites of JavaScript and the JVM do alike with the outlines of their files."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from testcarve.languages.marks import mark
from testcarve.model.impact import Stamp


class Unit(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def digest(self) -> str: ...
    @property
    def first(self) -> int: ...
    @property
    def names(self) -> frozenset[str]: ...


U = TypeVar("U", bound=Unit)
U_co = TypeVar("U_co", bound=Unit, covariant=True)


class Outline(Protocol, Generic[U_co]):
    @property
    def error(self) -> str: ...
    @property
    def units(self) -> Sequence[U_co]: ...


def unit_mark(path: str, unit: Unit) -> str:
    return mark(f"{path}::{unit.kind} {unit.name}", unit.digest)


def by_name(outlines: Mapping[str, Outline[U]]) -> dict[str, list[tuple[str, U]]]:
    """The units that mention each name, with their files."""
    found = defaultdict(list)
    for path, outline in outlines.items():
        for unit in outline.units:
            for name in unit.names:
                found[name].append((path, unit))
    return found


def changed_units(before: Outline[U], after: Outline[U]) -> Iterator[tuple[U, str, U | None]]:
    """Each with what has become of it, and as it was if it is in both."""
    old, new = ({(unit.kind, unit.name): unit for unit in each.units} for each in (before, after))
    for key, unit in (old | new).items():
        if key not in old or key not in new:
            yield unit, "is new" if key in new else "is gone", None
        elif old[key].digest != unit.digest:
            yield unit, "changed", old[key]


class OutlinedCode(ABC):
    """A part of `Code`."""

    def __init__(
        self, outlines: Mapping[str, Outline[Unit]], units: Mapping[str, Unit], files: Mapping[str, Stamp]
    ) -> None:
        self._outlines, self._units, self._files = outlines, units, files
        self._paths: dict[str, dict[str, tuple[str, ...]]] = {}

    @cached_property
    @abstractmethod
    def tests(self) -> set[str]: ...

    @abstractmethod
    def _callers(self, symbol: str) -> list[str]: ...

    @cached_property
    def unreadable(self) -> dict[str, str]:
        return {path: outline.error for path, outline in self._outlines.items() if outline.error}

    @cached_property
    def marks(self) -> set[str]:
        units = (unit_mark(path, unit) for path, outline in self._outlines.items() for unit in outline.units)
        return {*units, *(mark(path, stamp.digest) for path, stamp in self._files.items())}

    def written_as(self, test: str) -> str:
        return test

    def line_of(self, test: str) -> int:
        return self._units[test].first

    def dependants(self, symbol: str) -> set[str]:
        return set(self._callers(symbol))

    def static_tests(self, symbol: str) -> list[str]:
        return list(self.static_paths(symbol))

    def static_paths(self, symbol: str) -> dict[str, tuple[str, ...]]:
        if symbol not in self._paths:
            paths: dict[str, tuple[str, ...]] = {symbol: (symbol,)}
            for callee in (waiting := [symbol]):
                new = [caller for caller in self._callers(callee) if caller not in paths]
                paths |= {caller: (caller, *paths[callee]) for caller in new}
                waiting += new
            self._paths[symbol] = {test: path for test, path in paths.items() if test in self.tests}
        return self._paths[symbol]
