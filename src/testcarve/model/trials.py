"""Running the project's own tests against broken code, and what a language gives for that."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

Lineup: TypeAlias = Sequence[tuple[str, float]]  # each test, with the seconds of processor time that it may take


class Break(Struct, frozen=True):
    """The function that starts on the line is emptied. With a `fault`, that fault of the file is seeded instead."""

    path: str
    line: int
    fault: int | None = None
    name: str = ""  # in its symbol, for a language in which several may start on one line


class Ending(Struct, frozen=True, gc=False):
    """How a test ended.

    `failed`: at one of its own checks. `crashed`: with any other error. `unloaded`: its file did not load. `stopped`:
    the sandbox refused it something. `hung`: it ran out of time, or its process died. `missing`: it was not collected.
    """

    test: str
    status: Literal["passed", "skipped", "missing", "failed", "crashed", "unloaded", "stopped", "hung"]
    error: str = ""
    checks: bool = False  # if it passed unbroken, it has a check; if it crashed, one was still to come
    seconds: float = 0
    reached: frozenset[str] = frozenset()  # branches and statements, where they are measured
    calls: int = 0
    peak_bytes: int = 0  # where it is weighed
    detail: str = ""  # the lines that led to its error, and the values there, where it is measured
    left_changes: bool = False  # it may have changed a file of the sandbox


class Attempt(Struct, frozen=True):
    endings: list[Ending] = []
    is_fresh: bool = False
    is_idle: bool = False  # the function does nothing, so nothing was run
    problem: str = ""  # why the break could not be made


class Rig(Protocol):
    """Any thread may call it. Each call finds the sandbox as it was at first."""

    caveats: list[str]  # of the sandbox, once it has been used

    def close(self) -> None: ...

    def run(self, tests: Lineup, broken: Break | None, fresh: bool) -> Attempt:
        """In this order; under a break, until one fails. With `fresh`, the project is loaded after it is broken."""


class OwnFile(Struct, frozen=True):
    """A file with tests that people have written."""

    path: str
    carved: frozenset[str]  # the ids of its other tests
    mentions: int  # of the names that matter


class Listing(Struct, frozen=True):
    tests: list[str] = []
    unloaded: dict[str, str] = {}  # why, by path; an empty one stands for every file


class MeasuringRig(Rig, Protocol):
    def listing(self) -> Listing: ...

    def measure(self, tests: Lineup, seconds: float) -> list[Ending]:
        """Runs them unbroken, to see what each reaches, until one hangs or the time is up."""
