"""What verification and choice conclude."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec import Struct

from testcarve.model.scenarios import Replay, Scenario
from testcarve.model.trace import Call


class Fault(Struct, frozen=True):
    """A small deliberate break of the project's code."""

    path: str
    index: int
    line: int
    description: str
    symbol: str  # empty at module level
    spot: str  # what a test must reach to meet it; empty at module level
    at_import: bool  # the project must be imported anew for it to show
    ran_at_import: bool = False  # so any test of its file meets it
    hides_errors: bool = False  # and changes nothing else, so it serves only to prove a test that expects one
    within: str = ""  # the class that holds it

    @property
    def declaration(self) -> str:
        """The entry of the class or function that it belongs to, as a request's test names its handler."""
        return f"{self.path}::{self.within}@0" if self.within else self.spot


@dataclass(frozen=True, eq=False)
class Verified:
    """A test that has passed. One that is in the project already has a `path` and a `name` instead of a scenario."""

    replay: Replay
    scenario: Scenario | None = None
    call: Call | None = None
    key: str = ""
    cost: float = 0  # roughly its lines, with more for what is hard to read
    seen: int = 1  # recorded calls that went the same way
    as_recorded: bool = False  # its inputs and outcome are exactly those of the run
    replays: int = 0
    is_incidental: bool = False  # of a constructor, a getter or the like, which other tests use anyway
    path: str = ""
    name: str = ""
    # What it meets without running it: files of declarations, and the entry of a handler that refused its request.
    declared: frozenset[str] = frozenset()

    @property
    def place(self) -> tuple[int, str]:
        """Breaks ties by the order of the run, since a key changes with the time of the recording."""
        return self.call.id if self.call else 0, self.key


@dataclass(frozen=True)
class Catch:
    test: Verified
    checks: tuple[int, ...] | None  # the checks that failed; None if the test failed as a whole


@dataclass(frozen=True, eq=False)
class Chosen:
    """A test to offer, with only the checks that it needs."""

    verified: Verified
    scenario: Scenario
    name: str  # words joined by underscores
    faults: tuple[Fault, ...]
    new_branches: int


@dataclass(frozen=True)
class Layout:
    """Test files as they would be written, and each test's id in them: `path::name`."""

    files: dict[str, bytes]
    tests: dict[Chosen, str]
    too_long: tuple[Chosen, ...] = ()
