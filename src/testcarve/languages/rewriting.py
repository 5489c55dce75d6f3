"""Holds a model's version of a test against the old one. A language puts it in its place, and runs it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import closing
from typing import Generic, NamedTuple, Protocol, TypeVar

from testcarve.model.advice import Edit
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError
from testcarve.model.outcomes import Fault
from testcarve.model.trials import Ending

_WORDS = {
    "skipped": "it is skipped",
    "missing": "the test runner does not collect it",
    "hung": "it hangs, or ends its process",
    "stopped": "the sandbox stopped it",
}


def failure_of(ending: Ending) -> str:
    if ending.status == "passed":
        return ""
    return ": ".join(filter(None, (_WORDS.get(ending.status), ending.detail or ending.error))) or "it fails"


def key_of(fault: Fault) -> str:
    return f"{fault.path}:{fault.line}#{fault.index}"


class Written(Protocol):
    """A test, as its file has it."""

    @property
    def name(self) -> str: ...
    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def is_carved(self) -> bool: ...


class Trials(Protocol):
    """Runs tests in the sandbox. A test is `path::name` and stands for all its rows; a path, for all of its file."""

    @property
    def caveats(self) -> list[str]: ...

    def close(self) -> None: ...

    def rows(self, test: str) -> list[str]: ...

    def run(self, test: str) -> list[Ending]: ...

    def run_rows(self, rows: Sequence[str]) -> list[Ending]: ...

    def faults(self, reached: Collection[str]) -> list[Fault]: ...

    def under(self, fault: Fault, endings: Sequence[Ending]) -> str: ...

    def cost(self, test: str, of_memory: bool) -> float: ...


T = TypeVar("T", bound=Written)


class UnfitError(TestcarveError):
    """Why a rewrite is not kept."""


class Rewritten(NamedTuple):
    name: str
    edits: tuple[Edit, ...]
    content: bytes


class Rewriter(ABC, Generic[T]):
    """For one file."""

    def __init__(self, path: str, content: bytes, tests: Sequence[T], old: Trials, joint: str) -> None:
        """`joint` is what stands between the parts of a test's name."""
        self._path, self.content, self.old, self._joint = path, content, old, joint
        self.tests = {test.name: test for test in tests}

    @abstractmethod
    def rewritten(self, old: T, code: str) -> Rewritten:
        """Nothing is run."""

    @abstractmethod
    def trials(self, content: bytes) -> Trials: ...

    @abstractmethod
    def _unit_of(self, test: str) -> str: ...

    def close(self) -> None:
        self.old.close()

    def find(self, name: str) -> T | None:
        name = name.removeprefix(f"{self._path}::").replace("::", self._joint)
        alike = [test for own, test in self.tests.items() if own.rpartition(self._joint)[2] == name]
        return self.tests.get(name) or (alike[0] if len(alike) == 1 else None)

    def same_faults(self, old: T, new: Rewritten, trials: Trials) -> str:
        """The evidence that it does all that the old one did."""
        before, after = self.old.run(f"{self._path}::{old.name}"), trials.run(f"{self._path}::{new.name}")
        if failure := next(filter(None, map(failure_of, after)), ""):
            raise UnfitError(failure)
        if not all(each.checks for each in after):
            raise UnfitError("it asserts nothing")
        reached = {spot for each in before for spot in each.reached}
        if lost := reached.difference(*(each.reached for each in after)):
            raise UnfitError(f"it no longer runs all that it did of {min(lost).rpartition('@')[0]}")
        caught = [fault for fault in self.old.faults(reached) if self.old.under(fault, before)]
        if not caught:
            raise UnfitError("the old test catches no seeded fault, so the two cannot be compared")
        for fault in (fault for fault in caught if not trials.under(fault, after)):
            raise UnfitError(f"it no longer catches a fault: on {fault.path}:{fault.line}, {fault.description}")
        return f"it catches the same {count(len(caught), 'fault')}"

    def broken_by(self, content: bytes) -> str:
        """The first test of the whole file that passed, and does not with that content."""
        unwell = {each.test for each in self.old.run(self._path) if each.status != "passed"}
        with closing(self.trials(content)) as trials:
            endings = trials.run(self._path)
        broken = (each for each in endings if each.status != "passed" and each.test not in unwell)
        carved = {f"{self._path}::{name}" for name, test in self.tests.items() if test.is_carved}
        for each in broken:  # a generated test's name and failure hold its values
            is_named = self._unit_of(each.test) not in carved
            return f"{each.test} then fails: {failure_of(each)}" if is_named else "a generated test then fails"
        return ""
