"""The runs of a period, each with how it differs from the one before."""

from collections.abc import Sequence
from datetime import date, datetime, time

from msgspec import Struct
from msgspec.structs import asdict

from testcarve.health.figures import percent
from testcarve.model.errors import UsageError
from testcarve.model.suite import STANDINGS, Run

USUAL_RUNS = 20


class Period(Struct, frozen=True):
    """The last so many of the runs that started between two moments, both included."""

    last: int | None = None
    since: float | None = None
    until: float | None = None


class Snapshot(Run, frozen=True, kw_only=True):
    changes: dict[str, float]  # by standing; for `lines` and `branches`, in points of coverage


def parse_period(last: int | None, since: str | None, until: str | None) -> Period:
    if last is not None and last < 1:
        raise UsageError(f"--last {last} would show no run; give 1 or more")
    if since is None and until is None:
        return Period(last or USUAL_RUNS)
    start, end = _parse_moment("--since", since, time.min), _parse_moment("--until", until, time.max)
    if start is not None and end is not None and start > end:
        raise UsageError(f"--since {since} is after --until {until}; swap them")
    return Period(last, start, end)


def snapshots(runs: Sequence[Run], period: Period) -> list[Snapshot]:
    """Oldest first. The first of the period is compared with the run before the period."""
    within = [
        index
        for index, run in enumerate(runs)
        if (period.since is None or run.started >= period.since)
        and (period.until is None or run.started <= period.until)
    ]
    return [
        Snapshot(**asdict(runs[index]), changes=_changes(runs[index - 1], runs[index]) if index else {})
        for index in within[-(period.last or 0) :]
    ]


def _parse_moment(option: str, text: str | None, time_of_day: time) -> float | None:
    if text is None:
        return None
    try:
        try:
            return datetime.combine(date.fromisoformat(text), time_of_day).timestamp()
        except ValueError:
            return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise UsageError(f"{option} {text!r} is not a date; write it as 2026-03-14 or 2026-03-14T09:30") from error


def _changes(before: Run, after: Run) -> dict[str, float]:
    old, new = _measures(before), _measures(after)
    return {name: change for name in new if name in old and (change := round(new[name] - old[name], 1))}


def _measures(run: Run) -> dict[str, float]:
    measures: dict[str, float | None] = {name: run.totals.get(name, 0) for name in STANDINGS}
    if run.coverage:
        measures["lines"] = percent(run.coverage.lines_covered, run.coverage.lines)
        measures["branches"] = percent(run.coverage.branches_covered, run.coverage.branches)
    return {name: value for name, value in measures.items() if value is not None}
