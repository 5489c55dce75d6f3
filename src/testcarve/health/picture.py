"""The whole suite as it stands, whichever run last saw each part of it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from testcarve.health.figures import tally
from testcarve.health.files import FileHealth, Text, file_health
from testcarve.model.coverage import FileCoverage, coverage_totals
from testcarve.model.suite import FAILING, STATUSES, CoverageTotals, KnownTest, Run, Standing, count_standings, standing

State: TypeAlias = Literal["empty", "broken", "cancelled", "failing", "incomplete", "passing"]

RECENT_RUNS = 20
FIRST_RUN = "testcarve test --coverage --memory"


class TestHealth(Struct, frozen=True):
    __test__ = False

    id: str
    standing: Standing
    run: int
    seconds: float
    peak_bytes: int | None
    error: str
    detail: str
    passes: int
    failures: int
    flaked_in: int


class Picture(Struct, frozen=True):
    state: State
    headline: str
    latest_run: Run | None
    totals: dict[str, int]
    failing: list[TestHealth]
    slowest: list[TestHealth]
    hungriest: list[TestHealth]
    flaky: list[TestHealth]
    coverage: CoverageTotals | None
    files: list[FileHealth]


def picture(
    tests: Collection[KnownTest],
    coverage: Collection[FileCoverage],
    texts: Mapping[str, Text],
    latest: Run | None,
    top: int,
) -> Picture:
    run = latest.id if latest else 0
    totals = count_standings(tests, run)

    def rows(chosen: Iterable[KnownTest]) -> list[TestHealth]:
        return [_row(test, run) for test in chosen]

    ran = [test for test in tests if test.result.status not in ("skipped", "cancelled")]
    timed = sorted((test for test in ran if test.result.seconds), key=lambda test: -test.result.seconds)
    weighed = sorted(
        (test for test in ran if test.result.peak_bytes is not None), key=lambda test: -(test.result.peak_bytes or 0)
    )
    state, headline = _judge(totals, latest)
    return Picture(
        state,
        headline,
        latest,
        totals,
        failing=rows(test for test in tests if test.result.status in FAILING),
        slowest=rows(timed[:top]),
        hungriest=rows(weighed[:top]),
        flaky=rows(test for test in tests if _is_flaky(test, run)),
        coverage=coverage_totals(coverage) if coverage else None,
        files=[file_health(file, texts[file.path]) for file in coverage],
    )


def flakiness(test: TestHealth) -> str:
    if test.passes and test.failures:
        return f"{test.passes:,} passed, {test.failures:,} failed on the same code"
    return f"both outcomes in run {test.flaked_in}"


def _is_flaky(test: KnownTest, latest_run: int) -> bool:
    return bool(test.passes and test.failures) or test.flaked_in > max(0, latest_run - RECENT_RUNS)


def _row(test: KnownTest, latest_run: int) -> TestHealth:
    result = test.result
    return TestHealth(
        result.id,
        standing(test, latest_run),
        test.run,
        result.seconds,
        result.peak_bytes,
        result.error,
        result.detail,
        test.passes,
        test.failures,
        test.flaked_in,
    )


def _judge(totals: Mapping[str, int], latest: Run | None) -> tuple[State, str]:
    if latest is None:
        return "empty", "No run yet"
    if latest.ending == "broken":
        return "broken", "The latest run broke"
    if latest.ending == "cancelled":
        return "cancelled", "The latest run was cancelled"
    if failing := [(name, totals[name]) for name in STATUSES if name in FAILING and totals[name]]:
        return "failing", f"The suite is failing: {tally(failing)}"
    if latest.ending == "failed":
        return "failing", "The latest run failed, though no test did"
    if waiting := [(name, totals[name]) for name in ("due", "cancelled") if totals[name]]:
        return "incomplete", f"Some tests have yet to run: {tally(waiting)}"
    if not totals["passed"] and not totals["cached-pass"]:
        return "incomplete", "No test has passed or failed"
    return "passing", "The suite is passing"
