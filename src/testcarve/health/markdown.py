"""The report as GitHub-flavoured Markdown."""

from collections.abc import Iterator, Sequence

from testcarve.health.figures import arrow, duration, moment, share, size
from testcarve.health.files import TEXT_NOTES
from testcarve.health.history import Snapshot
from testcarve.health.markup import cell, code, table
from testcarve.health.overview import Overview
from testcarve.health.picture import FIRST_RUN, Picture, flakiness
from testcarve.health.protection import VERDICTS, Protection
from testcarve.model.suite import STANDINGS, Run


def markdown(overview: Overview, protection: Protection) -> str:
    status = overview.status
    blocks = [f"# Test health of {code(overview.project)}"]
    if status.latest_run is None:
        blocks.append(f"No run yet. Run `{FIRST_RUN}`.")
    else:
        blocks += _summary(status, status.latest_run, overview.history)
        blocks += [*_tests(status), *_coverage(status), *_protection(protection), *_history(overview.history)]
    return "\n\n".join(blocks) + "\n"


def _summary(status: Picture, run: Run, history: Sequence[Snapshot]) -> Iterator[str]:
    yield f"**{status.headline}.**"
    yield f"Run {run.id} ({run.kind}) started {moment(run.started)}, and took {duration(run.seconds)}."
    if run.problem:
        yield f"Problem: {code(run.problem)}"
    changes = history[-1].changes if history and history[-1].id == run.id else {}
    yield table(STANDINGS, [[f"{status.totals[name]:,}{arrow(changes, name)}" for name in STANDINGS]])
    if total := status.coverage:
        lines = share(total.lines_covered, total.lines) + arrow(changes, "lines")
        branches = share(total.branches_covered, total.branches) + arrow(changes, "branches")
        yield f"Line coverage is {lines}, and branch coverage {branches}."
    yield "▲ and ▼ mark a rise and a fall since the run before."


def _tests(status: Picture) -> Iterator[str]:
    yield from _section(
        "Failing tests",
        ("Test", "Outcome", "Error"),
        [(cell(test.id), test.standing, cell(test.error)) for test in status.failing],
    )
    yield from _section("Flaky tests", ("Test", "Seen"), [(cell(test.id), flakiness(test)) for test in status.flaky])
    yield from _section(
        "Slowest tests", ("Test", "Time"), [(cell(test.id), duration(test.seconds)) for test in status.slowest]
    )
    yield from _section(
        "Hungriest tests",
        ("Test", "Peak memory"),
        [(cell(test.id), size(test.peak_bytes or 0)) for test in status.hungriest],
        "Not measured. Run `testcarve test --memory`.",
    )


def _coverage(status: Picture) -> Iterator[str]:
    rows = [
        (
            cell(file.path) + (f" ({TEXT_NOTES[file.text]})" if file.text != "current" else ""),
            share(file.lines_covered, file.lines),
            share(file.branches_covered, file.branches),
            ", ".join(file.missed),
        )
        for file in status.files
    ]
    heads = ("File", "Lines", "Branches", "Missed lines")
    return _section("Coverage", heads, rows, "Not measured. Run `testcarve test --coverage`.")


def _protection(protection: Protection) -> Iterator[str]:
    if protection.problem:
        yield from ("## Protection", f"Unknown: {code(protection.problem)}")
        return
    files = [(cell(file.path), *(str(file.totals[name]) for name in VERDICTS)) for file in protection.files]
    yield from _section("Protection", ("File", *VERDICTS), files, "No function has a verdict yet.")
    gaps = [
        (cell(gap.symbol), f"{gap.calls:,}", gap.risk, cell(gap.reason), cell(gap.command)) for gap in protection.gaps
    ]
    heads = ("Function", "Calls", "Risk", "Why", "Close it with")
    yield from _section("Gaps", heads, gaps, "None known. Gaps come from runs made with `testcarve record -- CMD`.")


def _history(history: Sequence[Snapshot]) -> Iterator[str]:
    used = [name for name in STANDINGS if any(run.totals.get(name) or name in run.changes for run in history)]

    def row(run: Snapshot) -> list[str]:
        total = run.coverage
        return [
            *(str(run.id), moment(run.started), run.kind, f"{run.ending} {cell(run.problem)}".strip()),
            *(f"{run.totals.get(name, 0):,}{arrow(run.changes, name)}" for name in used),
            share(total.lines_covered, total.lines) + arrow(run.changes, "lines") if total else "-",
            share(total.branches_covered, total.branches) + arrow(run.changes, "branches") if total else "-",
        ]

    heads = ("Run", "Started", "Kind", "Ending", *used, "Lines", "Branches")
    return _section("History", heads, [row(run) for run in reversed(history)], "No run in this period.")


def _section(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]], empty: str = "None.") -> Iterator[str]:
    yield f"## {title}"
    yield table(heads, rows) if rows else empty
