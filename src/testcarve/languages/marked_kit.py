"""The part of a `Kit` that is the same wherever a `//` comment marks a generated test."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from testcarve.languages.written_tests import MARK, WrittenTest, without_the_carved
from testcarve.model.advice import Part
from testcarve.model.errors import UsageError

_LONGEST_NEIGHBOUR = 5000


class MarkedKit(ABC):
    def __init__(self, shows_recorded: bool) -> None:
        self._shows_recorded = shows_recorded

    @abstractmethod
    def read(self, path: str, content: bytes | None = None) -> str: ...

    @abstractmethod
    def tests_in(self, path: str, text: str) -> list[WrittenTest]: ...

    @abstractmethod
    def _files_of_tests(self) -> Iterable[str]: ...

    def unit_of(self, test: str) -> str:
        return test

    def is_marked(self, text: str) -> bool:
        return bool(MARK.search(text))

    def without_recorded_values(self, path: str, text: str) -> str:
        return without_the_carved(text, self.tests_in(path, text))

    def tests_part(self, path: str, content: bytes | None = None, is_needed: bool = True) -> Part:
        text = self.read(path, content)
        text = text if self._shows_recorded else self.without_recorded_values(path, text)
        text = text if is_needed else text[:_LONGEST_NEIGHBOUR]
        return Part(f"{path}, of the project's tests", text, "recorded" if MARK.search(text) else "source", is_needed)

    def neighbours(self, destination: str, but: str = "") -> Iterator[Part]:
        folder = posixpath.dirname(destination)
        beside = [path for path in self._files_of_tests() if posixpath.dirname(path) == folder and path != but]
        for path in ([destination] if destination in beside else beside)[:1]:
            try:
                yield self.tests_part(path, is_needed=False)
            except UsageError:
                continue
