"""What `status` and `history` print for people."""

from collections.abc import Sequence

from testcarve.cli.output import say
from testcarve.health.figures import arrow, duration, moment, share, size, tally
from testcarve.health.files import TEXT_NOTES, FileHealth
from testcarve.health.history import Snapshot
from testcarve.health.picture import FIRST_RUN, Picture, flakiness
from testcarve.model.counting import count
from testcarve.workflows.reporting import History

_NO_RUN = f"no run yet; run `{FIRST_RUN}`"
_MOST_RANGES = 6


def show_status(status: Picture) -> None:
    run = status.latest_run
    if run is None:
        say(_NO_RUN)
        return
    say(status.headline)
    say(f"tests      {tally(status.totals.items())}")
    say(f"last run   {run.id} ({run.kind}), {moment(run.started)}, {duration(run.seconds)}: {run.ending}")
    if run.problem:
        say(f"problem    {run.problem}")
    if status.failing:
        say("\nfailing")
    for test in status.failing:
        say(f"  {test.standing}  {_one_line(test.id)}")
        if test.error:
            say(f"    {_one_line(test.error)}")
    _section("flaky", [(test.id, flakiness(test)) for test in status.flaky])
    _section("slowest", [(duration(test.seconds), test.id) for test in status.slowest], right=(0,))
    _section("hungriest", [(size(test.peak_bytes or 0), test.id) for test in status.hungriest], right=(0,))
    if not status.hungriest:
        say("\nmemory     not measured; run `testcarve test --memory`")
    _show_coverage(status)


def show_history(history: History) -> None:
    if not history.runs:
        kept = f"no run in this period, of {count(history.runs_kept, 'run')} kept; widen --since or --until"
        say(kept if history.runs_kept else _NO_RUN)
        return
    heads = ("run", "started", "kind", "ending", "took", "lines", "branches", "the suite after it")
    heading, *lines = _aligned([heads, *map(_run_row, history.runs)], right=(0, 4))
    say(heading)
    for run, line in zip(history.runs, lines, strict=True):
        say(line)
        if run.problem:
            say(f"     {_one_line(run.problem)}")


def _show_coverage(status: Picture) -> None:
    total = status.coverage
    if total is None:
        say("\ncoverage   not measured; run `testcarve test --coverage`")
        return
    heads = ("file", "lines", "branches", "missed lines")
    whole = ("all files", share(total.lines_covered, total.lines), share(total.branches_covered, total.branches), "")
    _section("coverage", [heads, *map(_file_row, status.files), whole], right=(1, 2))
    if older := sum(file.text != "current" for file in status.files):
        say(f"{count(older, 'file')} changed after being measured; run `testcarve test --coverage`")


def _file_row(file: FileHealth) -> tuple[str, ...]:
    more = len(file.missed) - _MOST_RANGES
    missed = ", ".join(file.missed[:_MOST_RANGES]) + (f" and {more} more" if more > 0 else "")
    shares = share(file.lines_covered, file.lines), share(file.branches_covered, file.branches)
    return file.path, *shares, missed if file.text == "current" else f"({TEXT_NOTES[file.text]})"


def _run_row(run: Snapshot) -> tuple[str, ...]:
    total = run.coverage
    return (
        *(str(run.id), moment(run.started), run.kind, run.ending, duration(run.seconds)),
        share(total.lines_covered, total.lines) + arrow(run.changes, "lines") if total else "-",
        share(total.branches_covered, total.branches) + arrow(run.changes, "branches") if total else "-",
        tally(run.totals.items()),
    )


def _section(title: str, rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    if rows:
        say(f"\n{title}")
        for line in _aligned(rows, right):
            say(f"  {line}")


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int]) -> list[str]:
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row)).rstrip()
        for row in cells
    ]


def _one_line(text: str) -> str:
    return text.replace("\n", r"\n")
