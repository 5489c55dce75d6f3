"""What the adapter of a test runner gives the worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol


class Case(NamedTuple):
    function: Any  # as the runner has it, or None
    owner: type | None = None
    compares: bool = False  # it has no function, and compares something all the same, as a doctest does


class Ran(NamedTuple):
    error: BaseException | None = None
    skipped: bool = False
    in_teardown: bool = False


class Collected(Protocol):
    @property
    def cases(self) -> Mapping[str, Case]:
        """By id, in the runner's order."""

    @property
    def unloaded(self) -> Mapping[str, BaseException]:
        """By path. An empty one stands for every file."""

    @property
    def can_fork(self) -> bool:
        """Whether a forked child has all that the tests need, and shares none of it."""

    def prepare(self, test: str) -> None:
        """Before a fork: what the runner would work out in each child. It runs none of the project's code."""

    def run(self, test: str, following: str | None) -> Ran:
        """What the test shares with the `following` one stays set up."""


# Collects the tests of these files, given the worker's settings, and hands them over while the runner is still set up.
Collect = Callable[[dict[str, Any], list[str], Callable[[Collected], None]], None]


class Nothing:
    """The runner stopped before it had collected a test."""

    can_fork = True

    def __init__(self, error: BaseException) -> None:
        self.cases: dict[str, Case] = {}
        self.unloaded = {"": error}

    def prepare(self, test: str) -> None:
        pass

    def run(self, test: str, following: str | None) -> Ran:
        return Ran(self.unloaded[""])
