"""What a language gives the model's tasks that read or change tests which exist."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from testcarve.languages.rewriting import Rewriter, Trials, Written
from testcarve.model.advice import Edit, Part


class Kit(Protocol):
    example_file: str  # of tests

    @property
    def sources(self) -> Collection[str]:
        """The files that a fix of the source may change."""

    def holds_tests(self, path: str) -> bool: ...

    def read(self, path: str, content: bytes | None = None) -> str:
        """With plain line ends. Raises `UsageError` if it does not parse."""

    def tests_in(self, path: str, text: str) -> Sequence[Written]: ...

    def unit_of(self, test: str) -> str:
        """A runner's id as `path::name`, with the name of a written test."""

    def is_within(self, name: str, wanted: str) -> bool:
        """Whether a written test is the one that a TARGET names, or is in that group."""

    def is_marked(self, text: str) -> bool:
        """Whether it holds a generated test."""

    def without_recorded_values(self, path: str, text: str) -> str:
        """The lines keep their numbers."""

    def edited(self, content: bytes, edits: Iterable[Edit]) -> bytes: ...

    def objection(self, path: str, new: str, old: str) -> str:
        """Why the new text must not be run, if so."""

    def weakenings(self, old: str, new: str) -> list[str]: ...

    def trials(self, files: Mapping[str, bytes], collected: Collection[str], measures: bool) -> Trials:
        """With those `files` changed. Only if it `measures` need it tell what a test reaches."""

    def rewriter(self, path: str, files: Mapping[str, bytes]) -> Rewriter[Any]: ...

    def stack(self) -> Part: ...

    def tests_part(self, path: str, content: bytes | None = None) -> Part: ...

    def reached_sources(self, spots: Collection[str], most: int) -> list[Part]:
        """The files in which a test spends most."""

    def imported_by(self, path: str, but: Collection[str] = (), detail: str = "") -> list[Part]:
        """Also the files that a failure's `detail` names, and none that has one of the spots in `but`."""

    def neighbours(self, destination: str, but: str = "") -> Iterator[Part]: ...
