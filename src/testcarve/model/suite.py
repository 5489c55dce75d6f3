"""The project's own tests, and the runs of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

Status: TypeAlias = Literal[
    "passed", "failed", "cached-pass", "skipped", "timed-out", "cancelled", "infrastructure-error"
]
STATUSES: tuple[Status, ...] = get_args(Status)
# In the whole picture, a test is `due` if it passed before a change that reaches it, and has not run since.
Standing: TypeAlias = Status | Literal["due"]
STANDINGS: tuple[Standing, ...] = (*STATUSES, "due")
FAILING: frozenset[Status] = frozenset({"failed", "timed-out", "infrastructure-error"})

# `broken`: the runner crashed, or could not start.
Ending: TypeAlias = Literal["passed", "failed", "cancelled", "broken"]


class Result(Struct, frozen=True, gc=False):
    """A test's id is `path::name`, from the root. A path alone stands for a file that could not be collected."""

    id: str
    status: Status
    seconds: float = 0
    error: str = ""  # one line: why it failed or was skipped
    detail: str = ""  # the traceback
    line: int = 0
    peak_bytes: int | None = None
    retried: bool = False  # it failed in this run before it passed
    group: str = ""  # with `name`, what its runner calls it in JUnit XML
    name: str = ""

    @property
    def path(self) -> str:
        return self.id.partition("::")[0]


class Reason(Struct, frozen=True, gc=False):
    """Why a test has to run: a change, then each step from there to the test."""

    steps: tuple[str, ...]
    path: str = ""  # the changed file, if it is one
    rank: int = 3  # the lower, the likelier a failure


class KnownTest(Struct, frozen=True, gc=False):
    """A test's latest result. It is `cancelled` if it was to run and did not, and never a `cached-pass`."""

    result: Result
    run: int  # in which it got that result
    revision: int  # the run since which nothing that it depends on has changed
    due: tuple[Reason, ...] = ()  # changes that a partial run took in without running it
    passes: int = 0  # at this revision
    failures: int = 0
    flaked_in: int = 0  # the last run in which it was seen to have both outcomes at one revision
    measured: tuple[str, ...] = ()  # "coverage" and "memory", if they have been at this revision


class CoverageTotals(Struct, frozen=True):
    lines: int
    lines_covered: int
    branches: int
    branches_covered: int


class Shard(Struct, frozen=True):
    number: int  # from 1
    count: int
    split: str  # shards that have the same one share no test, and leave none out


class Run(Struct, frozen=True):
    """One snapshot. `counts` are of this run; `totals` and `coverage` are of the whole suite after it."""

    id: int
    started: float
    seconds: float
    kind: Literal["full", "affected", "partial"]
    ending: Ending
    counts: dict[Status, int]
    totals: dict[str, int]  # by standing
    coverage: CoverageTotals | None = None  # None until a run has measured it
    problem: str = ""  # why it is broken or cancelled, or failed though no test did
    shard: Shard | None = None


def count_statuses(statuses: Iterable[Status]) -> dict[Status, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in STATUSES}


def count_standings(tests: Iterable[KnownTest], latest_run: int) -> dict[str, int]:
    counts = Counter(standing(test, latest_run) for test in tests)
    return {name: counts[name] for name in STANDINGS}


def standing(test: KnownTest, latest_run: int) -> Standing:
    if not test.run:
        return "due"
    if test.result.status != "passed":
        return test.result.status
    if test.due:
        return "due"
    return "passed" if test.run == latest_run else "cached-pass"
