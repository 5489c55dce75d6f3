"""What a language gives the stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from testcarve.model.catalog import Catalog
from testcarve.model.outcomes import Catch, Chosen, Fault, Layout, Verified
from testcarve.model.scenarios import Replay, Scenario


class Bench(Protocol):
    """Runs things in the sandbox. Any thread may call it. `elsewhere` is under another clock, zone and hash seed."""

    def catalog(self) -> Catalog: ...

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        """Run the steps and report the outcome; with `reads`, also all that could be checked."""

    def reseeded(self, scenario: Scenario, *, reads: bool = False) -> Iterator[Replay]:
        """Its replays under several more hash seeds, each made when it is asked for."""

    def audit(self, scenario: Scenario, *, elsewhere: bool = False, once: bool = False) -> Replay:
        """Run it as a test, and report the checks that fail. Here it runs twice, to see what it leaves behind."""

    def unsteady_checks(self, scenarios: Sequence[Scenario]) -> list[set[int] | None]:
        """For each, the checks that fail under any of several more hash seeds; None if it fails as a whole."""

    def earlier_tests(self) -> tuple[list[Verified], set[str]]:
        """The generated tests in the project that still pass, and the keys of all."""

    def faults(self) -> list[Fault]: ...

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        """The first of the tests to catch the fault."""

    def lay_out(self, tests: Sequence[Chosen]) -> Layout: ...

    def run_files(self, layout: Layout) -> dict[str, str] | None:
        """Run the final text with the project's framework, in several orders. Says why each failing test failed.

        None means that an existing file does not load, and that the tests must be laid out again.
        """


class ServiceBench(Bench, Protocol):
    def try_out(self, scenario: Scenario) -> Replay:
        """Replay a request, though it is not yet known how its service is best started."""
