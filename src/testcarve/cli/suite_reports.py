"""What `test` and `affected` print, and the short way to the usual run."""

from __future__ import annotations

import gc
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from testcarve.cli.output import print_json, say, tell, tell_notices
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError
from testcarve.model.suite import FAILING, Result, Run
from testcarve.project.root import find_root

if TYPE_CHECKING:
    from testcarve.workflows.merging import Merged
    from testcarve.workflows.selecting import Affected
    from testcarve.workflows.testing import Tested

_EXIT_STATUSES = {"passed": 0, "failed": 1, "cancelled": 3, "broken": 3}
_MOST_CHANGES, _MOST_FAILURES = 5, 20


def run_if_plain(options: list[str], arguments: list[str]) -> None:
    """Runs and exits, unless the options need the parser. Importing that takes longer than a run with nothing to do."""
    report = None
    if options[-2:-1] == ["--junit-xml"]:
        *options, _, report = options
    if {"--affected", "--json"}.issuperset(options):
        gc.disable()  # it makes many records and no cycles
        from testcarve.workflows.selecting import Scope
        from testcarve.workflows.testing import Request, test

        scope, as_json = Scope() if "--affected" in options else None, "--json" in options
        request = Request(scope, arguments, junit_xml=None if report is None else Path(report), keep_stdout=as_json)
        status = report_run(test(find_root(Path.cwd()), request), as_json)
        gc.freeze()  # collecting on the way out would take a tenth of the time
        sys.exit(status)


def report_run(tested: Tested, as_json: bool) -> int:
    """Returns the exit status."""
    tell_notices(tested.notices)
    print_json(tested) if as_json else _show_run(tested)
    if tested.run.problem:
        tell(f"testcarve: {tested.run.problem}")
    return _EXIT_STATUSES[tested.run.ending]


def report_watched(event: Tested | TestcarveError) -> None:
    tell(f"testcarve: {event}") if isinstance(event, TestcarveError) else report_run(event, as_json=False)
    print("watching   for changes; Ctrl-C ends it", flush=True)


def _show_run(tested: Tested) -> None:
    _show_some("changed", tested.changes, _MOST_CHANGES)
    _show_results(tested.run, tested.results, bool(tested.coverage))


def show_merged(merged: Merged) -> None:
    recordings = f", with {count(merged.recordings, 'recording')}" if merged.recordings else ""
    say(f"merged     {count(merged.stores, 'store')}{recordings}")
    _show_results(merged.run, merged.failing, True) if merged.run else say("they hold no run that is new here")


def _show_results(run: Run, results: list[Result], with_coverage: bool) -> None:
    failing = [f"{r.id}: {r.error}" if r.error else r.id for r in results if r.status in FAILING]
    _show_some("failing", failing, _MOST_FAILURES)
    counts = ", ".join(f"{number:,} {status}" for status, number in run.counts.items() if number)
    say(f"tested     {counts or 'nothing'} in {run.seconds:.1f} s")
    if shard := run.shard:
        say(f"shard      {shard.number} of {shard.count}, in split {shard.split}; the others must show the same split")
    if with_coverage and (totals := run.coverage):
        lines, branches = count(totals.lines, "line"), count(totals.branches, "branch")
        say(f"covered    {totals.lines_covered:,} of {lines} and {totals.branches_covered:,} of {branches}")
    if (due := run.totals.get("due")) and shard:
        say(f"due        {count(due, 'test')}, left to the other shards; `testcarve merge` brings their results in")
    elif due:
        which = f"{count(due, 'test')} that other changes reach or that never ran"
        say(f"due        {which}; `testcarve test --affected` runs them")


def _show_some(heading: str, lines: list[str], most: int) -> None:
    shown = lines if len(lines) <= most + 1 else [*lines[:most], f"and {len(lines) - most:,} more"]
    for number, line in enumerate(shown):
        say(f"{'' if number else heading:<11}{line}")


def show_affected(found: Affected) -> None:
    """Tests with the same reasons are listed together."""
    groups = defaultdict(list)
    for test in found.tests:
        groups[tuple(test.reasons)].append(test.id)
    for reasons, tests in groups.items():
        say("\n".join(tests))
        for first, *steps in reasons:
            say("\n      → ".join([f"    {first}", *steps]))
    if found.known_tests:
        more = ", and any new ones" if found.may_find_more else ""
        say(f"{len(found.tests):,} of {count(found.known_tests, 'test')} would run{more}")
    else:
        is_all = found.may_find_more and not found.tests
        say("every test would run" if is_all else f"the tests of {count(len(found.tests), 'file')} would run")
